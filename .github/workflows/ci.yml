name: CI

on: [push, pull_request]

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    strategy:
      matrix:
        python: ["3.11", "3.13"]
    # The sites that the tests crawl are packages of this Debian release.
    container: python:${{ matrix.python }}-bookworm
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run

  systems:
    runs-on: ${{ matrix.os }}
    strategy:
      fail-fast: false
      matrix:
        os: [windows-latest, macos-latest]
        python: ["3.11", "3.13"]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      # As a user would, with no compiler.
      - run: python -m pip install --only-binary ":all:" .
      - run: python -m pip install -c constraints.txt -e ".[dev]"
      # The tests use these as other hosts, and macOS answers only on 127.0.0.1.
      - if: runner.os == 'macOS'
        run: for n in $(seq 2 254); do sudo ifconfig lo0 alias 127.0.0.$n up; done
      - run: python -m pytest -q -n 3
        env:
          PYTHONUTF8: "1"
