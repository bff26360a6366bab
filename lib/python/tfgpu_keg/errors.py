"""The installer's error, and the advice that goes with a failed download."""

import re

DISK_FULL = "The disk is full. Make room"

_DISK_FULL_PATTERN = r"No space left|quota exceeded"
_CHECK_MIRROR = "Check your mirror or proxy"
# The first pattern that matches a client's output decides.
_ADVICE = (
    (_DISK_FULL_PATTERN, DISK_FULL),
    (
        r"hash mismatch|hash.* (does not|doesn't) match",
        f"A download does not match the lock's checksum. {_CHECK_MIRROR}",
    ),
    (
        r"certificate|UnknownIssuer",
        "A certificate is not trusted. Name your company's in {certificates_variable}",
    ),
    (r"timeout|timed out", "A download stalled. Check the network"),
    (r"end of file before|connection reset", "A download was cut off. Check the network"),
    (
        r"invalid (package format|zip file)",
        f"A download is no package: perhaps a web page. {_CHECK_MIRROR}",
    ),
    (r"\b50[0-4]\b", "The server is failing. Wait a while"),
    (
        r"\b40[134]\b|No solution",
        f"The server refuses, or lacks, a file of the lock. {_CHECK_MIRROR}",
    ),
)
_GENERAL_ADVICE = "If a download failed, check the network and any proxy"


class InstallError(Exception):
    """A failure whose message is meant for the user: it names the cause and the fix."""


def advice(output: str, certificates_variable: str) -> str:
    """Return what the user should do about a client that failed with this output.

    The sentence has no full stop, so that the caller can add the command to run next.
    """
    for pattern, sentence in _ADVICE:
        if re.search(pattern, output, re.IGNORECASE):
            return sentence.format(certificates_variable=certificates_variable)
    return _GENERAL_ADVICE
