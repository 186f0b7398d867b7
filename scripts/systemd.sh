#!/bin/sh
# Provide systemd-analyze, which the tests check the unit with. Where the system has none, Debian's
# is unpacked under .tools and not installed: that would add users and may replace the init system.
set -eu
if [ "${1:-}" != unpack ] && { [ "$(uname)" != Linux ] || command -v systemd-analyze >/dev/null; }; then
    exit 0
fi
root="$PWD/.tools/systemd"
mkdir -p "$root/debs" .tools/bin
sudo=""
[ "$(id -u)" = 0 ] || sudo=sudo
$sudo apt-get update -qq
needed=$(apt-get install -s --no-install-recommends systemd | awk '/^Inst/ { print $2 }')
# shellcheck disable=SC2046,SC2086
(cd "$root/debs" && apt-get download -qq $(printf '%s\n' systemd libsystemd-shared $needed | sort -u))
for package in "$root"/debs/*.deb; do
    dpkg-deb -x "$package" "$root"
done
rm -r "$root/debs"
libraries=$(find "$root" -name '*.so*' -exec dirname {} + | sort -u | paste -sd:)
cat > .tools/bin/systemd-analyze <<WRAPPER
#!/bin/sh
export LD_LIBRARY_PATH="$libraries" SYSTEMD_UNIT_PATH="$root/usr/lib/systemd/user"
exec "$root/usr/bin/systemd-analyze" "\$@"
WRAPPER
chmod +x .tools/bin/systemd-analyze
