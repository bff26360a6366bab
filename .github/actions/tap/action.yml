name: Tap this checkout
description: Makes the checkout the trusted tap org/tfgpu, in the runner's Homebrew.

runs:
  using: composite
  steps:
    - shell: bash
      run: |
        export PATH="/home/linuxbrew/.linuxbrew/bin:$PATH"
        echo /home/linuxbrew/.linuxbrew/bin >> "$GITHUB_PATH"
        git checkout -B under-test
        tap="$(brew --repository org/tfgpu)"
        if [[ -d "$tap" ]]; then
          # A self-hosted machine may have kegs of the tap, which untapping would uninstall.
          git -C "$tap" fetch --update-shallow "$GITHUB_WORKSPACE" under-test
          git -C "$tap" checkout --detach FETCH_HEAD
        else
          brew tap org/tfgpu "$GITHUB_WORKSPACE"
        fi
        if brew command trust >/dev/null 2>&1; then brew trust org/tfgpu; fi
