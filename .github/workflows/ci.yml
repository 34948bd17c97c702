name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  RUSTUP_TOOLCHAIN: "1.95"
  DOTNET_CLI_TELEMETRY_OPTOUT: "1"

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-dotnet@v5
        with:
          dotnet-version: 10.0.x
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile default
      - run: cargo fmt --all --check
      - run: cargo clippy --locked --workspace --all-targets -- -D warnings
      - run: cargo doc --locked --workspace --no-deps
        env:
          RUSTDOCFLAGS: -D warnings
      - run: cargo test --locked --workspace
      - run: cargo test --locked --workspace --test end-to-end -- --ignored "dotnet::"

  package:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-dotnet@v5
        with:
          dotnet-version: 10.0.x
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile default
      - run: cargo install --locked cargo-deny
      - run: cargo deny check licenses
      - run: .ci/release

  binary:
    strategy:
      matrix:
        include:
          - { os: ubuntu-latest, target: x86_64-unknown-linux-musl }
          - { os: windows-latest, target: x86_64-pc-windows-msvc }
          - { os: macos-latest, target: aarch64-apple-darwin }
    runs-on: ${{ matrix.os }}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install -y musl-tools
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target "$TARGET"
      - run: |
          cargo install --locked --path cli --target "$TARGET" --root dist --no-track
          dist/bin/testrig generate man dist/man/man1
          for shell in bash fish powershell zsh; do
            dist/bin/testrig generate completions "$shell" > "dist/testrig.$shell"
          done
          cp README.md LICENSE-* dist
          tar -czf "testrig-$TARGET.tar.gz" -C dist .
      - uses: actions/upload-artifact@v4
        with:
          name: testrig-${{ matrix.target }}
          path: testrig-${{ matrix.target }}.tar.gz
