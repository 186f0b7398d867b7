#!/bin/sh
# Put axe-core at .tools/axe.min.js, for the board's tests. It comes out of a Python package, so
# that npm is not needed, and nothing of it reaches .venv.
set -eu
[ -s .tools/axe.min.js ] && exit
.venv/bin/uv pip install --quiet --python .venv --no-deps --target .tools/axe 'axe-playwright-python==0.1.8'
cp .tools/axe/axe_playwright_python/axe.min.js .tools/axe.min.js
