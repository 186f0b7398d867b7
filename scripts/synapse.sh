#!/bin/sh
# Put the Synapse homeserver at .tools/bin/synapse. It is AGPL and only tests run it, so it has an
# environment of its own, and nothing of it reaches .venv.
set -eu
mkdir -p .tools/bin
prefix=$PWD/.tools/synapse

if ! "$prefix/bin/python" -c 'import synapse' 2>/dev/null; then
    .venv/bin/uv venv --quiet --clear --python .venv/bin/python "$prefix"
    .venv/bin/uv pip install --quiet --compile-bytecode --python "$prefix" 'matrix-synapse==1.163.2'
fi
ln -sf "$prefix/bin/synapse_homeserver" .tools/bin/synapse
