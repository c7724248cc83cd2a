name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  tests:
    runs-on: ubuntu-latest
    container: python:3.11-bookworm # Debian packages Chromium and the Xtensa tools
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - run: bash .ci/run

  image:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        robot: [bala2, kit]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install ".[flash]"
      - name: Write the project, with the bundled controller
        if: matrix.robot == 'bala2'
        run: upright flash --project image
      - name: Write the project, with an LQR for a home-built board
        if: matrix.robot != 'bala2'
        run: |
          upright lqr --robot ${{ matrix.robot }} --out lqr
          upright flash lqr --project image
      - name: Compile and link for the ESP32
        run: pio run --project-dir image
      - uses: actions/upload-artifact@v4
        with:
          name: firmware-${{ matrix.robot }}
          path: image/.pio/build/upright/*.bin
          include-hidden-files: true
