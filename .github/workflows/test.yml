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
          tar -chzf /tmp/models.tar.gz -C "$TENURE_DEV" made models
      # The converters that make them are pinned for Linux.
      - uses: actions/upload-artifact@v4
        with:
          name: models
          path: /tmp/models.tar.gz
          compression-level: 0
          retention-days: 1
      - run: .ci/run
      - name: Gather what was built for Windows
        if: ${{ !cancelled() }}
        run: |
          mkdir -p /tmp/windows/{packages,suite}
          cp build/dist/packages/{*.zip,*win_amd64.whl,*.tgz,*.nupkg} /tmp/windows/packages
          cp build/windows/tenure-worker.exe /tmp/windows/suite
          find build/windows/tests -name 'suite_*.exe' -exec cp -t /tmp/windows/suite {} +
          . scripts/env
          scripts/windows/cc -shared -I"$TENURE_DEV/maven/tensorflow-lite/headers" \
            tests/engines/tflite/plugin/plugin.c -o /tmp/windows/plugin.dll
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: windows
          path: /tmp/windows
          retention-days: 1

  windows:
    needs: linux
    if: ${{ !cancelled() }}
    runs-on: windows-2025
    timeout-minutes: 45
    env:
      TENURE_CACHE: "0"
      ORT_DISABLE_TELEMETRY: "1"
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: ${{ runner.temp }}
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - uses: actions/setup-dotnet@v4
        with:
          dotnet-version: 10.0.x
      - name: Install the engines
        id: install
        run: |
          temp=$(cygpath -m "$RUNNER_TEMP")
          python -m tarfile -e "$temp/models/models.tar.gz" "$temp/dev"
          pip install --no-deps -r scripts/windows/requirements.txt
          site=$(cygpath -m "$pythonLocation")/Lib/site-packages
          cat >>"$GITHUB_ENV" <<END
          BUILT=$temp/windows
          MODEL=$temp/dev/models/ocr_cls.onnx
          TENURE_DEV=$temp/dev
          TENURE_ROOT=$GITHUB_WORKSPACE
          TENURE_ONNXRUNTIME=$site/onnxruntime/capi
          TENURE_TFLITE=$site/litert_lm/litert-lm.dll
          END
      - name: The shared suite
        run: |
          export TENURE_WORKER=$BUILT/suite/tenure-worker.exe
          status=0
          for program in "$BUILT"/suite/suite_*.exe; do
            for engine in onnx tflite; do
              "$program" "$engine" || status=1
              TENURE_SUITE_ISOLATE=1 "$program" "$engine" || status=1
            done
          done
          exit $status
      - name: Memory
        if: ${{ !cancelled() && steps.install.outcome == 'success' }}
        run: |
          python -m zipfile -e "$BUILT"/packages/*.zip "$BUILT"
          for model in big.onnx big.tflite; do
            "$BUILT"/tenure-*/bin/tenure.exe memory "$TENURE_DEV/made/$model" --random
          done
      # Each app runs a model plain, prepared and isolated.
      - name: Python
        if: ${{ !cancelled() && steps.install.outcome == 'success' }}
        run: |
          pip install "$BUILT"/packages/*.whl
          python tests/dist/apps/app.py "$MODEL" | grep '^True True'
      - name: Node
        if: ${{ !cancelled() && steps.install.outcome == 'success' }}
        run: |
          npm install --prefix "$BUILT/node" "$BUILT"/packages/*.tgz
          cp tests/dist/apps/app.mjs "$BUILT/node"
          node "$BUILT/node/app.mjs" "$MODEL" | grep '^true true'
      - name: .NET's tests
        if: ${{ !cancelled() && steps.install.outcome == 'success' }}
        run: |
          mkdir "$BUILT/dotnet"
          bindings/dotnet/build-for-windows "$BUILT/packages" "$BUILT/dotnet"
          cp "$BUILT/plugin.dll" "$BUILT/dotnet/tests"
          dotnet "$BUILT/dotnet/tests/Tests.dll"
      - name: .NET from source, with MinGW-w64
        if: ${{ !cancelled() && steps.install.outcome == 'success' }}
        shell: cmd # CMake's makefiles for MinGW do not work from bash
        run: dotnet run --project examples/dotnet -- "%TENURE_DEV%/made/batch.onnx" --isolate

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
