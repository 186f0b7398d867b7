#!/bin/sh
# Put a private copy of Codex, from its makers' npm package, in .tools/codex. Its program holds the
# published hook schemas. The tests run it with an empty home, against a stand-in for the model.
set -eu
prefix=$PWD/.tools/codex
[ -f "$prefix/installed" ] && exit 0
if ! command -v npm >/dev/null; then
    echo "No npm was found; install Node.js." >&2
    exit 1
fi
mkdir -p "$prefix"
npm install --prefix "$prefix" --silent --no-audit --no-fund --ignore-scripts @openai/codex@0.177.3
touch "$prefix/installed"
