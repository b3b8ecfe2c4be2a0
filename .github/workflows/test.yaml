name: Test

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
  kind:
    strategy:
      fail-fast: false
      matrix:
        target: [test, demo]
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    env:
      DEV_ROUTE: kind
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # the upgrade tests build earlier releases
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Make room for Ray's images, which each node stores again
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet
      - name: Raise the inotify limits, which kind's nodes share
        run: sudo sysctl fs.inotify.max_user_watches=524288 fs.inotify.max_user_instances=512
      - run: make ${{ matrix.target }}
