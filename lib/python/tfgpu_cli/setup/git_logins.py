"""Moves the password of a Git URL into a variable.

uv puts such a URL on git's command line, which every user of the machine can read.
"""

import base64
import os
import re
from collections import defaultdict
from collections.abc import Iterable
from urllib.parse import unquote

_URL_WITH_LOGIN = re.compile(
    r"git\+(?P<scheme>https?://)(?P<login>[^/\s]+)@(?P<host>[^/@\s]+)(?P<path>[^@#?\s]*)"
)
# The variable in which git hands the settings of `-c` on to its own programs.
_SETTINGS = "GIT_CONFIG_PARAMETERS"


def without_login(line: str) -> str:
    return _URL_WITH_LOGIN.sub(r"git+\g<scheme>\g<host>\g<path>", line)


def variables_for(urls: Iterable[str]) -> dict[str, str]:
    """Returns the variable that makes git send the logins of these URLs, if any has one."""
    logins_by_server: dict[str, dict[str, str]] = defaultdict(dict)
    for match in filter(None, map(_URL_WITH_LOGIN.match, urls)):
        logins_by_server[match["scheme"] + match["host"]][match["path"]] = match["login"]

    settings = []
    for server, logins in logins_by_server.items():
        # A server's only login also has to serve the submodules on it.
        if len(set(logins.values())) == 1:
            logins = {"/": next(iter(logins.values()))}
        for path, login in logins.items():
            name, _, password = login.partition(":")
            encoded = base64.b64encode(unquote(f"{name}:{password}").encode()).decode()
            # A quote or an equals sign in the URL would let it add settings of its own.
            scope = (server + path).replace("'", "%27").replace("=", "%3D")
            settings.append(f"'http.{scope}.extraHeader=Authorization: Basic {encoded}'")
    if not settings:
        return {}
    return {_SETTINGS: " ".join([os.environ.get(_SETTINGS, ""), *settings]).strip()}
