#!/usr/bin/env bash
# Usage: try-deb.sh FILE.deb
# Lints, installs, upgrades and purges the package. Run it as root, on a machine that can spare that.
set -euo pipefail
deb=$(realpath "$1")
fixtures=$(realpath "$(dirname "$0")/../fixtures")
if dpkg --status tokledger &>/dev/null; then
    echo "tokledger is installed here, and this trial would remove it. Use another machine." >&2
    exit 2
fi

scratch=$(mktemp -d)
trap 'dpkg --purge tokledger 2>/dev/null; rm -rf "$scratch"' EXIT
cd "$scratch"
tokledger() { env --ignore-environment HOME="$scratch/home" /usr/bin/tokledger "$@"; }
totals() { tokledger monthly --json | jq --exit-status '.totals | select(.observations > 0)'; }

lintian --allow-root --fail-on error "$deb"
dpkg --install "$deb"
tokledger fixture accept "$fixtures"

mkdir home
cp -r "$fixtures"/claude-code/*/home/.claude home
totals >before.json
rm -r home/.claude

dpkg-deb --raw-extract "$deb" next
sed -i 's/^Version: .*/&+next/' next/DEBIAN/control
dpkg-deb -Znone --build next next.deb
dpkg --install next.deb
totals | diff before.json -

dpkg --purge tokledger
test ! -e /usr/bin/tokledger
dpkg --install "$deb"
totals | diff before.json -
echo "The ledger outlived an upgrade and a purge."
