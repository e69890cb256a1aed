# A tag such as v0.1.0 builds the packages, tries them, and drafts a release with their checksums.
# A run by hand stops before the release. The variable MAINTAINER ("Name <address>") is for the .deb.
# The test suite runs on Linux alone; on macOS and Windows the program must accept the fixtures.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  linux:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    # Debian 12, so that the program asks for no newer C library than it has.
    container: rust:1.95-bookworm
    steps:
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: apt-get update && apt-get install --yes --no-install-recommends bash-completion fish jq lintian man-db zsh
      - name: The tag must be the version
        if: github.ref_type == 'tag'
        run: test "$GITHUB_REF_NAME" = "v$(cargo pkgid -p tokledger | sed 's/.*[#@]//')"
      - run: cargo test --locked
      - run: packaging/tarball.sh
      - run: packaging/deb.sh
        env:
          MAINTAINER: ${{ vars.MAINTAINER }}
      - run: packaging/try-tarball.sh dist/*.tar.gz
      - run: packaging/try-deb.sh dist/*.deb
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: dist

  macos:
    strategy:
      matrix:
        runner: [macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup default 1.95
      - run: TAR=gtar packaging/tarball.sh
      - name: Try the tarball
        run: |
          tar -xzf dist/*.tar.gz -C "$RUNNER_TEMP" --strip-components=1
          "$RUNNER_TEMP/bin/tokledger" fixture accept fixtures
          plutil -lint "$RUNNER_TEMP/share/doc/tokledger/tokledger.scan.plist"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: dist

  windows:
    runs-on: ubuntu-24.04
    container: rust:1.95-bookworm
    steps:
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - name: Install the tools
        run: |
          apt-get update
          apt-get install --yes --no-install-recommends gcc-mingw-w64-x86-64 jq nsis unzip wine wine64 zip
          rustup target add x86_64-pc-windows-gnu
      - run: packaging/windows.sh
      - run: packaging/try-wine.sh dist/*.zip dist/*-setup.exe
      - uses: actions/upload-artifact@v4
        with:
          name: windows
          path: dist

  try-on-windows:
    needs: windows
    runs-on: windows-2025
    steps:
      - run: git config --global core.longpaths true
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: windows
          path: dist
      - name: Install, and accept the fixtures
        shell: pwsh
        run: |
          Start-Process (Get-Item dist/*-setup.exe).FullName /S -Wait
          & "$env:LOCALAPPDATA\Programs\tokledger\tokledger.exe" fixture accept fixtures

  release:
    if: github.ref_type == 'tag'
    needs: [linux, macos, try-on-windows]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum tokledger* > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes SHA256SUMS tokledger*
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
