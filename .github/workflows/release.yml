name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  DOTNET_CLI_TELEMETRY_OPTOUT: "1"

jobs:
  build:
    strategy:
      matrix:
        include:
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { os: macos-15-intel, target: x86_64-apple-darwin }
          - { os: macos-15, target: aarch64-apple-darwin }
          - { os: windows-2025, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.os }}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
      - name: The tag is the version
        run: test "$GITHUB_REF_NAME" = "v$(packaging/version)"
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      # On Linux it builds in a container with glibc 2.28, so that the binary runs on older systems.
      - uses: PyO3/maturin-action@v1
        with:
          rust-toolchain: "1.95"
          target: ${{ matrix.target }}
          manylinux: 2_28
          args: --release --manifest-path cli/Cargo.toml --out wheels
      - run: |
          packaging/archive wheels/*.whl "$TARGET" dist
          cp wheels/*.whl dist
      - name: The wheel installs and runs tests
        run: |
          pip install dist/*.whl
          testrig run examples/par-calc
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist

  release:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-dotnet@v5
        with:
          dotnet-version: 10.0.x
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - run: packaging/bundle dist
      - env:
          GH_TOKEN: ${{ github.token }}
        run: |
          pin=$(sha256sum <dist/SHA256SUMS | cut -d' ' -f1)
          gh release create "$GITHUB_REF_NAME" dist/* --verify-tag \
            --notes "CHANGELOG.md has the changes. The action's \`sha256\` for this release is \`$pin\`."
