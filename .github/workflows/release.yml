# Builds the wheels and the sdist, and keeps them as artifacts. It publishes nothing.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    name: ${{ matrix.name }}
    runs-on: ${{ matrix.runner }}
    strategy:
      fail-fast: false
      # Each wheel is built on its own platform, so it can be run there. It serves Python 3.11 and up.
      matrix:
        include:
          - { name: linux-x86_64, runner: ubuntu-24.04 }
          - { name: linux-arm64, runner: ubuntu-24.04-arm }
          - { name: macos-x86_64, runner: macos-15-intel }
          - { name: macos-arm64, runner: macos-15 }
          - { name: windows-x86_64, runner: windows-2025 }
          - { name: windows-arm64, runner: windows-11-arm }
          - { name: sdist, runner: ubuntu-24.04 }
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - uses: PyO3/maturin-action@v1
        with:
          command: ${{ matrix.name == 'sdist' && 'sdist' || 'build' }}
          args: ${{ matrix.name != 'sdist' && '--release' || '' }} --out dist
          manylinux: auto
          rust-toolchain: stable
      - name: Install it
        run: python -m pip install dist/*
      - name: Run a fit from it
        run: python -I .github/check_installed.py
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.name }}
          path: dist
          if-no-files-found: error
