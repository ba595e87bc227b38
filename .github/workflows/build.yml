name: Test and bundle

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

env:
  OMP_NUM_THREADS: 1
  PYTHONUTF8: 1  # for the tests' own files; tests/conftest.py keeps it from the kvis that they start

jobs:
  build:
    name: ${{ matrix.work }} on ${{ matrix.os }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        # A Linux bundle needs the glibc that it was built with, so it is built on an old one.
        os: [ubuntu-22.04, windows-latest, macos-latest]
        work: [test, bundle]
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"

      - name: Install on Linux, with PyTorch's CPU build
        if: runner.os == 'Linux'
        run: |
          python -m venv .venv
          .venv/bin/pip install --no-deps -c packaging/constraints.txt \
            --index-url https://download.pytorch.org/whl/cpu torch
          sh packaging/setup.sh desktop
          echo "$PWD/.venv/bin" >>"$GITHUB_PATH"
      - name: Install
        if: runner.os != 'Linux'
        run: python -m pip install -c packaging/constraints.txt -e ".[dev]"

      - name: Test
        if: matrix.work == 'test'
        # Elsewhere the windows share one screen, and would take each other's keys.
        run: python -m pytest -n ${{ runner.os == 'Linux' && 2 || 0 }} --dist loadfile
      - name: Lint
        if: matrix.work == 'test' && runner.os == 'Linux'
        run: make lint

      - name: Bundle
        if: matrix.work == 'bundle'
        run: |
          python -m pip install -c packaging/constraints.txt pyinstaller
          python -m PyInstaller --noconfirm packaging/bundle/kvis.spec
          python -m pytest -v tests/installing/check_bundle.py
      - name: Pack, keeping links and modes
        if: matrix.work == 'bundle'
        run: tar -czf "kvis-$RUNNER_OS.tar.gz" -C dist ${{ runner.os == 'macOS' && 'kvis.app' || 'kvis' }}
      - uses: actions/upload-artifact@v4
        if: matrix.work == 'bundle'
        with:
          name: kvis-${{ runner.os }}
          path: kvis-*.tar.gz
          compression-level: 0
      - uses: actions/upload-artifact@v4
        if: matrix.work == 'bundle' && runner.os == 'Linux' && !cancelled()
        with:
          name: screenshots
          path: build/screenshots
