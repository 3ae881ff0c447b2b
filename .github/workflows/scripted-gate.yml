# Runs the scripted benchmark on a pull request's base and head, and fails on a regression. It needs no key.
name: Scripted gate

on: pull_request

permissions:
  contents: read

jobs:
  compare:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: base
          persist-credentials: false
      - uses: actions/checkout@v4
        with:
          path: head
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Run both
        run: |
          for side in base head; do
            make -C "$side" bench ARGS="--arms context --out ../runs/$side"
          done
      - name: Compare
        # With an explicit shell, a pipeline fails when its first command does.
        shell: bash
        run: head/.venv/bin/pcbench compare runs/base runs/head | tee -a "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: runs
          path: runs
