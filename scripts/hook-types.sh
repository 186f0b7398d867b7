#!/bin/sh
# Put Claude Code's published hook types, and a compiler to check against them, in .tools/hook-types.
# The agent's own program, an optional dependency, is left out.
set -eu
prefix=$PWD/.tools/hook-types
[ -f "$prefix/installed" ] && exit 0
if ! command -v npm >/dev/null; then
    echo "No npm was found; install Node.js." >&2
    exit 1
fi
mkdir -p "$prefix"
npm install --prefix "$prefix" --silent --no-audit --no-fund --ignore-scripts --omit=optional \
    --legacy-peer-deps @anthropic-ai/claude-agent-sdk@0.3.358 typescript@5.9
touch "$prefix/installed"
