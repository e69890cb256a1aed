#!/usr/bin/env bash
# Usage: try-deb.sh FILE.deb
# Lints, installs, upgrades and purges the package. Run it as root, on a machine that can spare that.
# Needs lintian, jq, man-db, bash-completion, fish and zsh.
# shellcheck source=packaging/try-common.sh
source "$(dirname "$0")/try-common.sh"
deb=$(realpath "$1")
if dpkg --status tokledger &>/dev/null; then
    echo "tokledger is installed here, and this trial would remove it. Use another machine." >&2
    exit 2
fi
trap 'dpkg --purge tokledger 2>/dev/null; rm -rf "$scratch"' EXIT
cd "$scratch"
# Slim images tell dpkg to leave out man pages.
install_package() { dpkg --path-include='*' --install "$1"; }

lintian --allow-root --fail-on error "$deb"
glibc=$(dpkg-deb --field "$deb" Depends | tr -dc "0-9. " | awk '{ print $NF }')
expect "Debian 11's glibc is enough" 0 "$(dpkg --compare-versions "$glibc" le 2.31; echo $?)"
install_package "$deb"
try_program
try_manual_and_completions ''

dpkg-deb --raw-extract "$deb" next
sed -i 's/^Version: .*/&+next/' next/DEBIAN/control
dpkg-deb -Znone --build next next.deb
install_package next.deb
expect 'the ledger outlives an upgrade' "$saved" "$(reported_tokens)"

dpkg --purge tokledger
test ! -e /usr/bin/tokledger
install_package "$deb"
expect 'the ledger outlives a purge' "$saved" "$(reported_tokens)"
