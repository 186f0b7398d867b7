#!/bin/sh
# Put Home Assistant's core in .tools/homeassistant, for the tests marked `full`. It needs Python 3.14,
# so it has an environment of its own: on the system's Python, or else on conda-forge's.
set -eu
prefix=$PWD/.tools/homeassistant
uv=.venv/bin/uv

fits() { "$1" -c 'import sys; sys.exit(sys.version_info < (3, 14, 2))' 2>/dev/null; }

if [ ! -x "$prefix/bin/python" ]; then
    python=python3.14
    conda=$(command -v micromamba || command -v mamba || command -v conda || true)
    if ! fits $python && [ -n "$conda" ]; then
        "$conda" create --quiet --yes --prefix "$prefix-python" --override-channels -c conda-forge \
            'python>=3.14.2,<3.15' >/dev/null
        python=$prefix-python/bin/python
    fi
    fits "$python" || python='>=3.14.2,<3.15'  # uv fetches one
    $uv venv --quiet --clear --python "$python" "$prefix"
fi
# The other two are what its tts integration would otherwise install on starting.
$uv pip install --quiet --python "$prefix" \
    'homeassistant==2026.12.2' 'mutagen==1.48.1' 'ha-ffmpeg==3.2.2'
