"""The Ruby interpreters that lib/ is tested on. `make test` names a current one and 2.6."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
RUBIES = [path for path in os.environ.get("TFGPU_TEST_RUBIES", "").split(os.pathsep) if path]
NO_RUBY = pytest.param(
    None, marks=pytest.mark.skip(reason="TFGPU_TEST_RUBIES names no Ruby; run `make test`")
)

on_every_ruby = pytest.mark.parametrize(
    "ruby", RUBIES or [NO_RUBY], ids=lambda r: r and Path(r).parts[-3]
)
