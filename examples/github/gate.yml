# Fails a pull request that makes an xApp worse. Copy it to .github/workflows/, and change the lines under `env`.
name: gate

on: pull_request

permissions:
  contents: read

env:
  SCENARIO: campus-high-mobility # A bundled name, or a file in your repository.
  XAPP: strongest.py # Or the folder that holds its xapp.yaml.
  SEEDS: 10

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          path: new
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: old
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      # Your requirements.txt names riclab, and whatever else the xApp needs.
      - run: python -m pip install --requirement new/requirements.txt

      # Both run on one machine with the same libraries, so only the pull request can make a difference.
      - name: Run the base branch
        working-directory: old
        run: riclab compare "$SCENARIO" --arm "$XAPP" --seeds "$SEEDS" --out ../results/old
      - name: Check the pull request against it
        working-directory: new
        run: >-
          riclab compare "$SCENARIO" --arm "$XAPP" --seeds "$SEEDS" --out ../results/new
          --baseline ../results/old --fail-if-worse outage_pct=0.1 --fail-if-worse goodput_mean_mbps=1%

      - name: Show the summary
        if: ${{ !cancelled() && hashFiles('results/new/gate.md') != '' }}
        run: cat results/new/gate.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: results
          path: results
