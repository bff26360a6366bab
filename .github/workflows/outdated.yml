name: Newer TensorFlow releases

on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  outdated:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
      - run: make formulae
      - name: Fail when there is a release to add
        shell: bash
        run: |
          .venv/bin/tfgpu outdated | tee outdated.txt
          sed 's/^/    /' outdated.txt >> "$GITHUB_STEP_SUMMARY"
          if grep -q '^TensorFlow ' outdated.txt; then exit 1; fi

  newest-packages:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
      - name: Fail when a new NumPy or Keras breaks an export
        run: make test-install ARGS='-k test_an_export_works_with_the_newest_packages'
