#!/bin/sh
# Make a virtual environment in $1 from Python 3.11 or later, with uv inside it.
set -eu
venv=$1
for python in ${PYTHON:-} python3 python3.14 python3.13 python3.12 python3.11; do
    if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
        if ! "$python" -c 'import ensurepip' 2>/dev/null; then  # Debian packages it apart
            sh "$(dirname "$0")/system.sh" python3-venv || continue
        fi
        "$python" -m venv "$venv"
        exec "$venv/bin/python" -m pip install --quiet --disable-pip-version-check uv
    fi
done
if command -v uv >/dev/null; then
    uv venv --python '>=3.11' "$venv"
    exec uv pip install --quiet --python "$venv" uv
fi
echo "Fold needs Python 3.11 or later. Install it (or uv), or name one with PYTHON=." >&2
exit 1
