#!/bin/sh
# Install whichever of these Debian packages are missing. Elsewhere, say what is needed and fail.
set -eu
if ! command -v apt-get >/dev/null; then
    echo "Please install your system's equivalent of: $*" >&2
    exit 1
fi
missing=""
for package in "$@"; do
    dpkg-query -W -f='${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing="$missing $package"
done
[ -n "$missing" ] || exit 0
echo "Installing$missing" >&2
sudo=""
[ "$(id -u)" = 0 ] || sudo=sudo
$sudo apt-get update -qq
# shellcheck disable=SC2086
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing >/dev/null
