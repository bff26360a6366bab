"""Removes secrets and control characters from text, before it is printed or stored.

Projects' files, users' settings and other programs' messages all reach our output. This is the one
place that makes them safe to show. Every step takes time in proportion to the length of the text.
URLs are not parsed with urllib, because the lines that end up in errors are the malformed ones.
"""

import re
from typing import Any, Mapping, Match, Optional

HIDDEN = "****"

_CONTROL = re.compile(
    # A sequence that sets a colour, moves the cursor or clears the screen.
    r"(?:\x1b\[|\x9b)[0-?]{0,64}[ -/]{0,4}[@-~]"
    # A sequence with a text in it, such as a window's title or a link.
    r"|(?:\x1b[\]PX^_]|[\x90\x98\x9d-\x9f])[^\x00-\x1f\x7f-\x9f]*(?:\x07|\x1b\\|\x9c)"
    # C0 except tab and line feed; DEL; C1; and C1 as the raw bytes of a file's name.
    r"|[\x00-\x08\x0b-\x1f\x7f-\x9f\udc80-\udc9f]"
    # The marks that reorder text, and Unicode's own line ends.
    r"|[\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]"
)
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_UNPRINTABLE_SURROGATE = re.compile(r"[\ud800-\udc7f\udd00-\udfff]")

# What follows a scheme, up to a space or the next URL. A mistyped http(s):// counts too.
_URL = re.compile(r"(://|\bhttps?(?::/(?!/)|//|:\\\\))((?:(?!://)[^\s\x1b])*)", re.IGNORECASE)
_HOST = r"(?:(?:[\w-]+\.)+[a-z]{2,}|\d+(?:\.\d+){3}|localhost|\[[0-9a-f:]+\])"
_AT_HOST = re.compile(rf"@(?![^/@]*@){_HOST}(?![\w-])", re.IGNORECASE)
_HOST_THEN_PATH = re.compile(rf"{_HOST}[/?#]|/", re.IGNORECASE)
# A user's name, a colon, and something that cannot be a port.
_NAME_THEN_PASSWORD = re.compile(r"[^/:@?\[]*:(?!\d+(?:\W|$)|\W*$)")
_PASSWORD_WITH_SPACES = re.compile(r"(?<=://)[^\s/:@\[]+:(?!\d+\b|\s)[^@/\n\x1b]{1,200}@")
_PASSWORD_WITHOUT_SCHEME = re.compile(
    rf"(?<![\w.%+~-])[\w.%+~-]+:[^\s/:@\x1b]+(?=@{_HOST}(?![\w-]))", re.IGNORECASE
)
_CONDA_TOKEN = re.compile(r"(?<=/t/)[\w.~%+=-]+")
# HTTP clients report a request's path without its scheme, and often without its host.
_CONDA_TOKEN_WITHOUT_SCHEME = re.compile(
    rf"(?<![^\s'\"(=])((?:{_HOST}(?::\d+)?)?/t/)[\w.~%+=-]+", re.IGNORECASE
)
_QUERY = re.compile(r"(?<=[\w/@*])\?([\w%][^\s#\"'<>\\\x1b]*)")
_CLOSING_PUNCTUATION = ".,:;)]}`"


def clean(text: str, allowed: Optional[Mapping[str, str]] = None) -> str:
    """Returns the text with no secret, and no control character but tabs and line feeds.

    `allowed` maps the escape sequences that the caller wrote itself to what should be printed.
    """
    # Control characters go first, since one inside a URL would keep it from being recognised.
    return _without_secrets(_without_controls(text, allowed or {}))


def clean_json(value: Any) -> Any:
    """Returns a copy of a value for `json.dumps`, with every string and key in it cleaned."""
    if isinstance(value, str):
        return clean(value)
    if isinstance(value, dict):
        return {clean_json(key): clean_json(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [clean_json(item) for item in value]
    return value


def _without_controls(text: str, allowed: Mapping[str, str]) -> str:
    if _SURROGATE.search(text):
        # Python holds the bytes of a name that it could not decode as surrogates. A terminal will
        # read them as UTF-8, so they are judged as that.
        raw = _UNPRINTABLE_SURROGATE.sub("", text).encode("utf-8", "surrogateescape")
        text = raw.decode("utf-8", "surrogateescape")
    return _CONTROL.sub(lambda match: allowed.get(match.group(), ""), text)


def _without_secrets(text: str) -> str:
    if "@" in text:
        text = _PASSWORD_WITH_SPACES.sub(f"{HIDDEN}@", text)
    text = _URL.sub(_clean_url, text)
    if "@" in text:
        text = _PASSWORD_WITHOUT_SCHEME.sub(HIDDEN, text)
    if "/t/" in text:
        text = _CONDA_TOKEN_WITHOUT_SCHEME.sub(rf"\1{HIDDEN}", text)
    return _QUERY.sub(_clean_query, text)


def _clean_url(match: Match[str]) -> str:
    separator, rest = match.groups()
    if rest.startswith("/") and "@" not in rest.lstrip("/").partition("/")[0]:
        # A file: URL, whose folders may be called anything.
        return match.group()
    return separator + _CONDA_TOKEN.sub(HIDDEN, _without_credentials(rest))


def _without_credentials(rest: str) -> str:
    """Hides the user's name and password in what follows a URL's scheme.

    The name goes too, since many servers take a token in its place. People leave "/" and "@"
    unescaped in both, and an "@" may also stand before a Git revision.
    """
    if rest.startswith("git@") or _HOST_THEN_PATH.match(rest.lstrip("/")):
        return rest
    at_host = _AT_HOST.search(rest)
    if at_host:
        return HIDDEN + rest[at_host.start() :]
    has_password = _NAME_THEN_PASSWORD.match(rest)
    if "@" in rest.partition("/")[0] or (has_password and "@" in rest):
        return HIDDEN + rest[rest.rindex("@") :]
    if has_password:
        # The line was cut short before the host.
        return HIDDEN + rest[len(rest.rstrip(_CLOSING_PUNCTUATION + "\"'")) :]
    return rest


def _clean_query(match: Match[str]) -> str:
    """Hides every value in a query string, since each server has its own name for the secret."""
    query = match.group(1).rstrip(_CLOSING_PUNCTUATION)
    punctuation = match.group(1)[len(query) :]
    parameters = []
    for parameter in query.split("&"):
        name, _, value = parameter.partition("=")
        if value.strip("="):
            parameters.append(f"{name}={HIDDEN}")
        else:
            # A token by itself, perhaps with the padding of base64.
            parameters.append(HIDDEN)
    return "?" + "&".join(parameters) + punctuation
