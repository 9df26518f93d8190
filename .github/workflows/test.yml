name: Test

on:
  push:
  pull_request:
  schedule:
    - cron: "17 5 3 * *" # monthly, to catch what changes around the course

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.13"]
        include:
          - { os: ubuntu-22.04, python: "3.11.0" } # the oldest that the README allows
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
          cache: pip
      - run: python course.py test
