#!/bin/sh
# Put the npm packages of examples/vercel-ai in .tools/vercel-ai.
set -eu
wanted=examples/vercel-ai/package.json
prefix=.tools/vercel-ai
cmp -s "$wanted" "$prefix/installed.json" && exit 0
if ! command -v npm >/dev/null; then
    echo "The Vercel AI SDK example needs Node 18 or later, with npm." >&2
    exit 1
fi
mkdir -p "$prefix"
cp "$wanted" "$prefix/"
npm install --prefix "$prefix" --ignore-scripts --no-package-lock --no-audit --no-fund --loglevel error
cp "$wanted" "$prefix/installed.json"
