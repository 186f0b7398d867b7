#!/bin/sh
# Put an ntfy server, 2.16 or later, at .tools/bin/ntfy: the system's, or else conda-forge's.
set -eu
mkdir -p .tools/bin

serves() {
    "$1" serve --help >/dev/null 2>&1 &&
        "$1" --help 2>&1 | grep -Eq '^ntfy v?(2\.(1[6-9]|[2-9][0-9])|[3-9]\.)'
}

found=$(command -v "${NTFY:-ntfy}" || true)
if [ -z "$found" ] || [ "$found" = "$PWD/.tools/bin/ntfy" ] || ! serves "$found"; then
    prefix=$PWD/.tools/ntfy
    found=$prefix/bin/ntfy
    conda=$(command -v micromamba || command -v mamba || command -v conda || true)
    if [ -n "$conda" ]; then
        "$conda" create --quiet --yes --prefix "$prefix" --override-channels -c conda-forge 'ntfy>=2.16' >/dev/null
    else  # conda's own installer library, which needs nothing but Python
        .venv/bin/uv run --quiet --no-project --python .venv --with py-rattler python - "$prefix" <<'PYTHON'
import asyncio, sys, rattler

async def main():
    here = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], ["ntfy>=2.16"], virtual_packages=here)
    await rattler.install(records, sys.argv[1], show_progress=False)

asyncio.run(main())
PYTHON
    fi
fi
serves "$found" || { echo "No ntfy server was found; install one, or name it with NTFY=." >&2; exit 1; }
ln -sf "$found" .tools/bin/ntfy
