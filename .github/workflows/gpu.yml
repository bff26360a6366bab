name: Verify on a GPU

on:
  workflow_dispatch:
    inputs:
      formula:
        description: Formula, such as tensorflow-gpu@2.16 or libtensorflow
        default: tensorflow-gpu
      source:
        description: Build it from source, which takes hours
        type: boolean
        default: false

permissions:
  contents: read

jobs:
  verify:
    runs-on: [self-hosted, linux, gpu]
    timeout-minutes: 1440
    env:
      FORMULA: org/tfgpu/${{ inputs.formula }}
    steps:
      - uses: actions/checkout@v7
      - uses: ./.github/actions/tap
      - run: brew uninstall --force "$FORMULA"
      - if: ${{ !inputs.source }}
        run: brew install "$FORMULA"
      - if: ${{ inputs.source }}
        run: brew install --build-from-source "$FORMULA"
      - run: brew tfgpu verify "$FORMULA" --json > verify.json
      - if: ${{ always() }}
        uses: actions/upload-artifact@v7
        with:
          name: verify
          path: verify.json
