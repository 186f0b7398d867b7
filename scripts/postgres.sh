#!/bin/sh
# Link .tools/postgres to a folder of PostgreSQL's programs, 14 or later: the system's, or else
# Debian's or conda-forge's. Debian's is only unpacked, since installing it would start a service.
# With the argument `unpack` or `conda`, take that one whatever the system has.
set -eu
link=$PWD/.tools/postgres
mkdir -p .tools

serves() {
    [ -x "$1/initdb" ] && [ -x "$1/pg_dump" ] &&
        "$1/postgres" --version 2>/dev/null | grep -Eq '\) (1[4-9]|[2-9][0-9])'
}
take() {
    serves "$1" || return 0
    ln -sfn "$1" "$link"
    exit 0
}

if [ $# = 0 ]; then
    serves "$link" && exit 0
    on_path=$(command -v initdb || true)
    for folder in "${POSTGRES_BIN:-}" "${on_path%/*}" /usr/lib/postgresql/*/bin /usr/pgsql-*/bin; do
        [ -z "$folder" ] || take "$folder"
    done
fi

# PostgreSQL will not run as root, and the user who runs it instead may not see into this checkout.
prefix=$PWD/.tools/postgres-files
[ "$(id -u)" != 0 ] || prefix=/opt/fold-postgres
prefix=${POSTGRES_PREFIX:-$prefix}
umask 022
[ $# != 0 ] || take "$prefix/debian/bin"

download() {
    server=$(apt-cache depends postgresql 2>/dev/null | grep -Eo 'postgresql-[0-9]+' | head -1)
    [ -n "$server" ] || return 1
    libraries=$(apt-get install -s --no-install-recommends "$server" | awk '/^Inst lib/ { print $2 }')
    # LLVM is large, and only compiles queries, which is switched off.
    libraries=$(echo "$libraries" | grep -Ev '^lib(llvm|z3|.*-perl)' || true)
    # shellcheck disable=SC2086
    (cd "$1" && apt-get download -qq "$server" "postgresql-client-${server#*-}" $libraries 2>/dev/null)
}

if [ "${1:-unpack}" = unpack ] && command -v apt-get >/dev/null; then
    root=$prefix/debian
    sudo=""
    [ "$(id -u)" = 0 ] || sudo=sudo
    mkdir -p "$root/debs" "$root/bin"
    if download "$root/debs" || { $sudo apt-get update -qq && download "$root/debs"; }; then
        for package in "$root"/debs/*.deb; do
            dpkg-deb --extract "$package" "$root"
        done
        path=$(find "$root" -name 'lib*.so.*' -exec dirname {} + | sort -u | paste -sd:)
        for program in "$root"/usr/lib/postgresql/*/bin/*; do
            printf '#!/bin/sh\n%s exec "%s" "$@"\n' "${path:+LD_LIBRARY_PATH=\"$path\"}" "$program" \
                >"$root/bin/${program##*/}"
        done
        chmod +x "$root"/bin/*
    fi
    rm -r "$root/debs"
    take "$root/bin"
fi

conda=$(command -v micromamba || command -v mamba || command -v conda || true)
if [ -n "$conda" ]; then
    "$conda" create --quiet --yes --prefix "$prefix/conda" --override-channels -c conda-forge \
        'postgresql>=14' >/dev/null
    take "$prefix/conda/bin"
fi
echo "No PostgreSQL 14 or later was found; install one, or name its folder with POSTGRES_BIN=." >&2
exit 1
