"""The generator of the tfgpu Homebrew tap."""

import sys

from tfgpu import aliases

sys.meta_path.insert(0, aliases.Finder())
