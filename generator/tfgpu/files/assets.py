"""Where matrix/, templates/, lib/ and cmd/ are: in the installed package, or else the checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]

IS_PACKAGED = (_PACKAGE / "tap").is_dir()
ROOT = _PACKAGE / "tap" if IS_PACKAGED else _PACKAGE.parent.parent
