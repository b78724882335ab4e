name: Test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

env:
  GOGC: "400" # Kubernetes' programs take much of the time, and collect less garbage with this.

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.13"]
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0 # The tests of an upgrade run an earlier commit's controller.
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: ${{ matrix.python }}
      - name: Remove the runner's Helm, so that the tests fetch the project's version
        run: sudo rm -f "$(command -v helm)"
      - run: make test

  # The built-in cluster of `.ci/run` needs Debian 12, so this uses the runner's kind.
  e2e:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0 # The tests of an upgrade install an earlier commit's packages.
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.13"
      - name: Remove the runner's Helm, so that the tests fetch the project's version
        run: sudo rm -f "$(command -v helm)"
      - name: Start a cluster of three workers that has the images
        run: |
          kind create cluster --name kudo-e2e --config tests/e2e/kind.yaml \
            --kubeconfig "$RUNNER_TEMP/kubeconfig" --wait 5m
          docker build --tag kudo-py:e2e .
          docker build --tag greeter-bundle:1.0.0 tests/e2e/packages/greeter
          kind load docker-image --name kudo-e2e kudo-py:e2e greeter-bundle:1.0.0
      - run: make e2e KUBECONFIG_FILE="$RUNNER_TEMP/kubeconfig" IMAGE=kudo-py:e2e
