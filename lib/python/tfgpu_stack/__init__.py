"""The code that runs beside TensorFlow in a keg, a venv or a project, on Python 3.6 and later.

hook.py waits for `import tensorflow`, and startup.py then prepares and checks the process.
probes/ holds what `verify` runs. All imports within this package are relative, because
`tfgpu verify` loads its own copy under another name, beside the one that is installed.
"""

import os
import sys

SITE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
PLAN_FILE = "tfgpu-plan.json"
# It exists in an environment that `brew tfgpu venv` made.
VENV_MARKER = os.path.join(sys.prefix, "tfgpu-venv.json")


def plan_above(site: str) -> str:
    """Returns the path that the plan file has if `site` is the site-packages of a keg."""
    return os.path.normpath(os.path.join(site, "../../../..", PLAN_FILE))
