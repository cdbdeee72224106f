name: test

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    container:
      image: node:20-bookworm
      # The tests leave orphans to be reaped, and the sanitizers and strace need more than a container's default.
      options: --init --shm-size 1g --cap-add SYS_PTRACE --security-opt seccomp=unconfined
    env:
      TENURE_DEV: /opt/tenure-dev
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
          generate-run-shell: false
      - name: Set up
        run: |
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
          apt-get -qq update
          apt-get -qq install -y cmake python3-dev python3-venv
          scripts/setup
          tar -chzf /tmp/models.tar.gz -C "$TENURE_DEV" made models/ocr_cls.onnx
      # The converters that make them are pinned for Linux.
      - uses: actions/upload-artifact@v4
        with:
          name: models
          path: /tmp/models.tar.gz
          compression-level: 0
          retention-days: 1
      - run: .ci/run

  macos:
    needs: linux
    if: ${{ !cancelled() }}
    runs-on: macos-15
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: models
          path: ${{ runner.temp }}
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - uses: ruby/setup-ruby@v1
        with:
          ruby-version: "3.3"
      - uses: actions/setup-dotnet@v4
        with:
          dotnet-version: 10.0.x
      - name: Build, and install the engines
        id: build
        run: |
          brew install cmocka ninja
          mkdir "$RUNNER_TEMP/dev"
          tar -xzf "$RUNNER_TEMP/models.tar.gz" -C "$RUNNER_TEMP/dev"
          echo "TENURE_DEV=$RUNNER_TEMP/dev" >>"$GITHUB_ENV"
          echo "MODEL=$RUNNER_TEMP/dev/models/ocr_cls.onnx" >>"$GITHUB_ENV"
          make JOBS=3
          for engine in onnx tflite tensorflow; do
            build/tenure engines install "$engine"
          done
      - name: The shared suite
        # Homebrew's cmocka may be newer than Debian's, and warn of what the tests use.
        run: TENURE_CACHE=0 CFLAGS="-w -I$(brew --prefix)/include" CMAKE_PREFIX_PATH=$(brew --prefix) tests/os/ports mac
      - name: Memory
        if: ${{ !cancelled() && steps.build.outcome == 'success' }}
        run: |
          for model in big.onnx big.tflite; do
            build/tenure memory "$TENURE_DEV/made/$model" --random
          done
      # Each app runs a model plain, prepared and isolated.
      - name: Python
        if: ${{ !cancelled() && steps.build.outcome == 'success' }}
        run: |
          pip install .
          python tests/dist/apps/app.py "$MODEL" | grep '^True True'
      - name: Node
        if: ${{ !cancelled() && steps.build.outcome == 'success' }}
        run: |
          node bindings/node/install.js
          node tests/dist/apps/app.mjs "$MODEL" | grep '^true true'
      - name: Ruby
        if: ${{ !cancelled() && steps.build.outcome == 'success' }}
        run: |
          gem build tenure.gemspec --output "$RUNNER_TEMP/tenure.gem"
          gem install --local "$RUNNER_TEMP/tenure.gem"
          ruby tests/dist/apps/app.rb "$MODEL" | grep '^true true'
      - name: .NET
        if: ${{ !cancelled() && steps.build.outcome == 'success' }}
        run: dotnet run --project examples/dotnet -- "$TENURE_DEV/made/batch.onnx" --isolate
