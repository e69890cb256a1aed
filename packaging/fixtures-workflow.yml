# Copy this file to .github/workflows/session-fixtures.yml, and set two repository variables:
#   TOKLEDGER_GIT   the Git URL of tokledger's source
#   TOKLEDGER_REV   the commit to build
# It expects the cases below fixtures/. See docs/fixtures.md.
name: Session fixtures

on:
  push:
  pull_request:

permissions:
  contents: read

jobs:
  accept:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4

      - id: cache
        uses: actions/cache@v4
        with:
          path: ~/.cargo/bin/tokledger
          key: tokledger-${{ runner.os }}-${{ vars.TOKLEDGER_REV }}

      - name: Install tokledger
        if: steps.cache.outputs.cache-hit != 'true'
        env:
          SOURCE: ${{ vars.TOKLEDGER_GIT }}
          REVISION: ${{ vars.TOKLEDGER_REV }}
        run: cargo install --locked --git "${SOURCE:?set TOKLEDGER_GIT}" --rev "${REVISION:?set TOKLEDGER_REV}" tokledger

      - name: Accept the fixtures
        run: tokledger fixture accept fixtures --junit fixtures-junit.xml

      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: fixtures-junit
          path: fixtures-junit.xml
