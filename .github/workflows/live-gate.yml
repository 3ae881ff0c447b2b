# Compares the chosen ref with a base on a live model. It spends money, so it starts only by hand.
name: Live gate

on:
  workflow_dispatch:
    inputs:
      base:
        description: The release or commit to compare with
        default: main
      model:
        description: PROVIDER/MODEL; its key must be a secret of the repository
        default: openai/gpt-5.6-sol
      budget:
        description: Dollars for each of the two runs
        default: "60"
      repeats:
        description: Times to run each task
        default: "1"

permissions:
  contents: read

concurrency: live-gate

jobs:
  compare:
    runs-on: ubuntu-24.04
    timeout-minutes: 350
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ inputs.base }}
          path: base
          persist-credentials: false
      - uses: actions/checkout@v4
        with:
          path: head
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install, before any key is present
        run: make -C base install && make -C head install
      - name: Run both
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          MODEL: ${{ inputs.model }}
          BUDGET: ${{ inputs.budget }}
          REPEATS: ${{ inputs.repeats }}
        # Status 3 is an incomplete run; whether it has enough to go on is for the comparison to say.
        run: |
          for side in base head; do
            "$side/.venv/bin/pcbench" run --arms context --model "$MODEL" --budget-usd "$BUDGET" \
              --repeats "$REPEATS" --out "runs/$side" || [ $? -eq 3 ]
          done
      - name: Compare
        shell: bash
        run: head/.venv/bin/pcbench compare runs/base runs/head | tee -a "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: runs
          path: runs
