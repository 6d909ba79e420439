# Builds and tests the packages on each system, and keeps them as the run's artifacts. It publishes nothing.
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
  packages:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15, target: aarch64-apple-darwin }
    name: ${{ matrix.target }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    env:
      RUSTUP_TOOLCHAIN: "1.95"
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: scripts/setup
      - run: scripts/release
      - run: scripts/test-packages target/dist/*.whl target/dist/*.tar.gz
      - name: Test the packaged binary
        env:
          TRAWL_BINARY: ${{ github.workspace }}/target/dist/build/${{ matrix.target }}/release/trawl
        run: 'cargo test --locked --test trawl -- specs:: packed:: formats:: resume::'
      - name: Test the code that differs between systems
        run: cargo test --locked -p trawl-budget -p trawl-process -p trawl-storage -p trawl-eval --lib
      - name: Run on the oldest glibc that the wheel promises
        if: runner.os == 'Linux'
        run: |
          docker run --rm -v "$PWD:/trawl:ro" "quay.io/pypa/manylinux2014_$(uname -m)" sh -c \
            'PATH=/opt/python/cp312-cp312/bin:$PATH /trawl/scripts/test-packages /trawl/target/dist/*.whl /trawl/target/dist/*.tar.gz'
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: |
            target/dist/*.whl*
            target/dist/*.tar.gz*
          if-no-files-found: error

  extension:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - run: npm ci && npm run lint && npm run types && npm run package
        working-directory: editors/vscode
      - uses: actions/upload-artifact@v4
        with:
          name: vscode
          path: editors/vscode/trawl.vsix
          if-no-files-found: error
