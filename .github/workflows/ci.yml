name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    # Debian for its Chromium and Slurm packages; the test cluster needs a network namespace.
    container:
      image: python:3.11-bookworm
      options: --cap-add SYS_ADMIN --cap-add NET_ADMIN --init
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - name: Add the newest supported Python
        run: pip install uv && UV_PYTHON_BIN_DIR=/usr/local/bin uv python install 3.13
      - run: bash .ci/run
