"""Runs one probe in this Python: `python lib/python/tfgpu_stack/probes PROBE [ARGUMENTS]`."""

import importlib
import sys

if __name__ == "__main__":
    sys.exit(importlib.import_module(sys.argv.pop(1)).main())
