#!/bin/sh
# Put private copies of Claude Code and Codex, with their Agent Client Protocol adapters, in
# .tools/canvas-agents. They stay off PATH: only the tests that name them run them.
set -eu
prefix=$PWD/.tools/canvas-agents
wanted="@agentclientprotocol/claude-agent-acp@0.101.0 @agentclientprotocol/codex-acp@2.13.0"
[ "$(cat "$prefix/installed" 2>/dev/null)" = "$wanted" ] && exit 0
mkdir -p "$prefix/node/bin"
if node -e 'process.exit(parseInt(process.versions.node) >= 22 ? 0 : 1)' 2>/dev/null; then
    ln -sf "$(node -p process.execPath)" "$prefix/node/bin/node"
elif command -v micromamba >/dev/null; then
    rm -r "$prefix/node"
    micromamba create --quiet --yes --prefix "$prefix/node" --channel conda-forge 'nodejs>=22'
else
    echo "Claude Code's adapter needs Node 22 or later; install it, or micromamba." >&2
    exit 1
fi
# shellcheck disable=SC2086
PATH="$prefix/node/bin:$PATH" npm install --prefix "$prefix" --ignore-scripts --no-package-lock \
    --no-audit --no-fund --loglevel error $wanted
echo "$wanted" >"$prefix/installed"
