#!/bin/sh
# Check the canvas page's types and build it into gateway/apps/canvas/static, unless it is up to date.
set -eu
cd "$(dirname "$0")/.."
exec .venv/bin/python scripts/canvas_page.py
