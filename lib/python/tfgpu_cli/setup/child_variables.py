"""The folder and the variables that setup's programs start with. This file runs on Python 3.6."""

import os
import re
from typing import Dict, Mapping

# uv reads the settings of its folder and of all above it, and Python imports from its folder.
# Only root can put anything here.
NEUTRAL_FOLDER = "/"

_DROPPED = (
    # These would point a client, or a Python that it starts, at another environment or project.
    "PYTHONPATH",
    "PYTHONHOME",
    "VIRTUAL_ENV",
    "CONDA_PREFIX",
    "UV_SYSTEM_PYTHON",
    "UV_CONSTRAINT",
    "UV_WORKING_DIR",
    "UV_PROJECT",
    # These would turn off the checks of hashes, and the ties of packages to their indexes.
    "UV_NO_VERIFY_HASHES",
    "UV_NO_SOURCES",
    "UV_NO_SOURCES_PACKAGE",
)
_ONE_PATH = re.compile(r"UV_\w+_(DIR|FILE)|SSL_CERT_FILE|SSL_CLIENT_CERT|NETRC|TMPDIR")
# The variables that list paths or URLs, each with its separator.
_PATH_LISTS = {
    "UV_FIND_LINKS": ",",
    "UV_INDEX": " ",
    "UV_DEFAULT_INDEX": " ",
    "UV_INDEX_URL": " ",
    "UV_EXTRA_INDEX_URL": " ",
    "UV_OVERRIDE": " ",
    "UV_EXCLUDE": " ",
    "UV_BUILD_CONSTRAINT": " ",
}


def inherited() -> Dict[str, str]:
    """Returns the user's variables, less those that would mislead a program of ours."""
    return {name: value for name, value in os.environ.items() if name not in _DROPPED}


def with_absolute_paths(variables: Mapping[str, str]) -> Dict[str, str]:
    """Returns variables whose paths mean the same in NEUTRAL_FOLDER as they do here."""
    result = dict(variables)
    for name, value in variables.items():
        if value and _ONE_PATH.fullmatch(name):
            result[name] = os.path.abspath(os.path.expanduser(value))
        elif name in _PATH_LISTS:
            separator = _PATH_LISTS[name]
            result[name] = separator.join(map(_absolute_if_local, value.split(separator)))
    return result


def _absolute_if_local(item: str) -> str:
    if os.path.exists(item):
        return os.path.abspath(item)
    return item
