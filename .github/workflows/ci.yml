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
