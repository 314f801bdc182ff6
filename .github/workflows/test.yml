name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

# Every job fetches the whole history, because tests/release takes release 0.1 from it.
jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.15"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
          cache: pip
      # What `make test-all` does. Windows has no make.
      - run: python -m pip install --editable ".[test]"
      - run: python -m pytest --numprocesses 2 --dist loadgroup

  lowest:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: make test-lowest

  # The runner comes with Docker, kind, kubectl and Helm.
  kubernetes:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      - run: python -m pip install --editable ".[test,kubernetes]"
      - run: kind create cluster --wait 2m
      - run: python -m pytest tests/cluster
        env:
          RICLAB_KUBE_LOAD: kind load docker-image
          RICLAB_NO_SKIPS: "1"

  lint:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: make .venv/bin/python
      - run: .venv/bin/python -m pip install torch --index-url https://download.pytorch.org/whl/cpu
      - run: make lint
      - run: .venv/bin/python -m pip install --editable ".[test]"
      - run: .venv/bin/pytest tests/release -k protos
        env:
          RICLAB_NO_SKIPS: "1"
      - run: go run github.com/rhysd/actionlint/cmd/actionlint@v1.7.7
