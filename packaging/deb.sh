#!/usr/bin/env bash
# Builds a .deb for this machine. Needs dpkg-dev.
# MAINTAINER is "Name <address>"; by default, the author of the last commit.
# shellcheck source=packaging/common.sh
source "$(dirname "$0")/common.sh"

# In Debian's order, 1.0.0~rc.1 comes before 1.0.0.
version=$(field version | tr - '~')
maintainer=${MAINTAINER:-$(git log -1 --format='%an <%ae>')}
root=$scratch/debian/tokledger
doc=$root/usr/share/doc/tokledger

stage_prefix "$root/usr"
stage_timer "$root/usr/lib/systemd/user"
strip --remove-section=.comment "$root/usr/bin/tokledger"
mv "$root/usr/share/zsh/site-functions" "$root/usr/share/zsh/vendor-completions"
mv "$doc/LICENSE" "$doc/copyright"
printf '\nThe licences of the libraries in the program are in THIRD-PARTY-LICENSES.gz.\n' >>"$doc/copyright"

cat >"$scratch/debian/changelog" <<EOF
tokledger ($version) unstable; urgency=medium

  * Built from commit $(git rev-parse --short HEAD).

 -- $maintainer  $(git log -1 --format=%cD)
EOF
cp "$scratch/debian/changelog" "$doc"
gzip -9n "$doc"/{changelog,THIRD-PARTY-LICENSES} "$root"/usr/share/man/man1/*
cp packaging/debian/control "$scratch/debian"

cd "$scratch"
mkdir "$root/DEBIAN"
dpkg-gencontrol -P"$root" -DMaintainer="$maintainer"
(cd "$root" && find usr -type f -exec md5sum {} + >DEBIAN/md5sums)
deb=$packages/tokledger_${version}_$(dpkg --print-architecture).deb
dpkg-deb --root-owner-group -Zxz --build "$root" "$deb" >&2
echo "$deb"
