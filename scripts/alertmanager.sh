#!/bin/sh
# Put Alertmanager at .tools/bin/alertmanager: the system's, or else Debian's. The package is only
# unpacked, since installing it would start a service.
set -eu
link=$PWD/.tools/bin/alertmanager
"$link" --version >/dev/null 2>&1 && exit 0
mkdir -p .tools/bin
rm -f "$link"

found=$(command -v "${ALERTMANAGER:-alertmanager}" || command -v prometheus-alertmanager || true)
if [ -z "$found" ]; then
    if ! command -v apt-get >/dev/null; then
        echo "No Alertmanager was found; install one, or name it with ALERTMANAGER=." >&2
        exit 1
    fi
    sudo=""
    [ "$(id -u)" = 0 ] || sudo=sudo
    prefix=$PWD/.tools/alertmanager
    found=$prefix/usr/bin/prometheus-alertmanager
    rm -rf "$prefix"
    mkdir -p "$prefix"
    cd "$prefix"
    if ! apt-get download -qq prometheus-alertmanager 2>/dev/null; then
        $sudo apt-get update -qq
        apt-get download -qq prometheus-alertmanager
    fi
    dpkg-deb --extract prometheus-alertmanager_*.deb .
    rm prometheus-alertmanager_*.deb
    # Debian's build reads its two templates from this fixed place, and will not start without.
    templates=usr/share/prometheus/alertmanager
    if [ ! -f "/$templates/default.tmpl" ]; then
        $sudo install -D -m 644 -t "/$templates" "$templates"/*.tmpl
    fi
fi
"$found" --version >/dev/null 2>&1
ln -s "$found" "$link"
