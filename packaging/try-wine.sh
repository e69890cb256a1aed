#!/usr/bin/env bash
# Usage: try-wine.sh FILE.zip FILE-setup.exe
# Tries the Windows packages in a new Wine prefix. Needs wine, wine64, unzip, jq and the MinGW compiler.
# shellcheck source=packaging/try-common.sh
source "$(dirname "$0")/try-common.sh"
zip=$(realpath "$1")
setup=$(realpath "$2")

# No Mono and no Gecko, which Wine would offer to download.
export HOME=$scratch WINEPREFIX=$scratch/prefix WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml=' LC_ALL=C.UTF-8
trap 'wineserver --kill || true; rm -rf "$scratch"' EXIT
mkdir "$WINEPREFIX"
wineserver --persistent
wine wineboot --init
cd "$WINEPREFIX/drive_c"
profile=$PWD/users/$(id -un)
folder="C:\\users\\$(id -un)\\AppData\\Local\\Programs\\tokledger"
installed=$profile/AppData/Local/Programs/tokledger

# Wine 8 lacks this library, which Rust's standard library imports.
x86_64-w64-mingw32-gcc -shared -x c -o windows/system32/bcryptprimitives.dll - <<'EOF'
#include <windows.h>
#include <ntsecapi.h>
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE data, SIZE_T size) { return RtlGenRandom(data, size); }
EOF

# The value's type and text, or nothing.
user_path() {
    wine reg query 'HKCU\Environment' | tr -d '\r' | sed -n 's/^    Path    //Ip'
}

run_uninstaller() {
    # From a copy, with _?=, it works in the foreground instead of in a process of its own.
    cp "$installed/uninstall-tokledger.exe" .
    wine uninstall-tokledger.exe /S "_?=$folder"
}

# With the PATH as it is now, installing twice must give $2, and uninstalling must undo that.
try_installer() {
    local before
    before=$(user_path)
    wine "$setup" /S
    wine "$setup" /S
    expect "$1, installed" "$2" "$(user_path)"
    run_uninstaller
    expect "$1, uninstalled" "$before" "$(user_path)"
    test ! -e "$installed"
}

set_path() { wine reg add 'HKCU\Environment' /v Path /t "$1" /d "$2" /f >/dev/null; }

unzip -q "$zip" -d 'from zip'
cp -r "$fixtures" fixtures
tokledger() { wine 'from zip/tokledger.exe' "$@"; }
tokledger fixture accept fixtures

# Copies a fixture's store to its place on Windows, where a scan with no flags must find all of it.
try_store() {
    local fixture=$1 from=$2 to=$3 expected
    mkdir -p "$(dirname "$profile/$to")"
    cp -r "fixtures/$fixture/home/$from" "$profile/$to"
    expected=$(tokens_of "$fixture")
    expect "$to" "$expected" "$(tokledger monthly --agent "${fixture%/*}" --json | jq .totals.tokens.input)"
}
try_store cline/basic .cline .cline
try_store roo/native-tools .config/Code AppData/Roaming/Code
try_store claude-code/basic .claude .claude
try_store codex/basic .codex .codex
try_store goose/basic .local/share/goose AppData/Roaming/Block/goose/data
try_store hermes/basic .hermes AppData/Local/hermes
totals=$(tokledger monthly --json | jq --exit-status .totals)
tokledger backup copy.db
tokledger --ledger merged.db merge copy.db
expect 'a backup merges whole' "$totals" "$(tokledger --ledger merged.db monthly --no-scan --json | jq .totals)"
test -s "$profile/AppData/Local/tokledger/data/ledger.db"

mkdir -p "$profile/AppData/Roaming/tokledger/config"
printf '[[budgets]]\r\nperiod = "turn"\r\ntokens = 1000\r\n' >"$profile/AppData/Roaming/tokledger/config/config.toml"
for kind in plugin file editor; do tokledger hook install --kind "$kind"; done
expect 'each hook runs, and finds the config' '[[false,1],[false,1],[false,1]]' \
    "$(tokledger hook status --json | jq --compact-output '[.hooks[] | [.edited, .budgets]]')"
tokledger hook uninstall
rm -r "$profile"/{.cline,.claude,.codex}

try_installer 'no PATH' "REG_EXPAND_SZ    $folder"
long="$(printf '%%USERPROFILE%%\\tool %s;' {1..400})$folder-old"
set_path REG_EXPAND_SZ "$long"
try_installer "a PATH of ${#long} characters" "REG_EXPAND_SZ    $long;$folder"
set_path REG_SZ "C:\\a;$folder;C:\\b"
try_installer "the user's own entry" "REG_SZ    C:\\a;$folder;C:\\b"

set_path REG_EXPAND_SZ 'C:\a'
wine "$setup" /S
set_path REG_EXPAND_SZ "C:\\a;$folder;$long"
expect 'the ledger outlives uninstalling' "$totals" \
    "$(wine "$installed/tokledger.exe" monthly --json | jq .totals)"
run_uninstaller
expect 'entries added after ours stay' "REG_EXPAND_SZ    C:\\a;$long" "$(user_path)"
