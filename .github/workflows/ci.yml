name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    # .ci/run wants root on Debian, and starts a Docker engine whose files cannot be on an overlay.
    container:
      image: python:3.11-bookworm
      options: --privileged --init --shm-size=2g
      volumes: [/tmp]
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: make test-data
      - run: .ci/run
