name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    name: Lint, drift check and tests
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
      - name: The committed tap is what the matrix gives
        run: make formulae && git diff --exit-code && test -z "$(git status --porcelain)"
      - run: make lint test
        env:
          TFGPU_TEST_BREW: /home/linuxbrew/.linuxbrew/bin/brew

  homebrew:
    name: brew style and brew audit
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
      - uses: ./.github/actions/tap
      - run: brew readall --os=all --arch=all org/tfgpu
      # lib/ keeps to Ruby 2.6, which Homebrew's own cops would modernise. `make lint` checks it.
      - run: brew style "$(brew --repository org/tfgpu)"/{Formula,Casks}
      - run: brew audit --tap org/tfgpu
