name: The newest Homebrew

# The tap overrides a few of Homebrew's methods, so a release of Homebrew can break it with no commit here.
on:
  schedule:
    - cron: "43 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    name: Tests through Homebrew, with its sandbox on
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    env:
      TFGPU_TEST_BREW: /home/linuxbrew/.linuxbrew/bin/brew
    steps:
      - uses: actions/checkout@v7
      - name: Update the runner's Homebrew
        run: |
          "$TFGPU_TEST_BREW" update
          "$TFGPU_TEST_BREW" config | tee config.txt
          sed 's/^/    /' config.txt >> "$GITHUB_STEP_SUMMARY"
          rm config.txt
      - run: make test
      - if: ${{ !cancelled() }}
        run: make test-install ARGS="tests/brew/test_bad_day.py tests/brew/test_whole_keg.py"
