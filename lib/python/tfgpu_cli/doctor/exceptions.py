"""Reads the exceptions whose fix depends on a name, a version or a file in their message."""

import re
from typing import List, Match, Optional, Pattern

from tfgpu_cli import bounds
from tfgpu_cli.bounds import Removal
from tfgpu_cli.doctor.report import Finding
from tfgpu_cli.doctor.search import Text
from tfgpu_cli.versions import numbers

_NAME = rb"[\w.]{1,100}"
# Each pattern starts with plain text, for which `re` searches quickly.
_MISSING_NAME = re.compile(
    rb"Error: (?:No module named '(?P<module>%b)'"
    rb"|module '(?P<owner>%b)' has no attribute '(?P<attribute>\w{1,60})'"
    rb"|cannot import name '(?P<imported>\w{1,60})'(?: from '(?P<source>%b)')?"
    rb"|`np\.(?P<of_numpy>\w{1,60})` was removed)" % (_NAME, _NAME, _NAME)
)
_IMPORT = re.compile(rb"from (%b) import " % _NAME)
_GENERATED_CODE = re.compile(
    rb"Gencode/Runtime [a-z ]{0,20}when loading (?P<file>[\w./-]{1,200}): "
    rb"gencode (?P<generated>\d{1,3}\.\d{1,3}\.\d{1,3})\S{0,10} runtime (?P<runtime>\d{1,3})\."
)
_STATIC_TLS = re.compile(
    rb"Error: (?P<file>/[\w./+-]{1,400}): cannot allocate memory in static TLS"
)
# How far before its exception the last line of source code can stand.
_REACH = 300


def findings(text: Text) -> List[Finding]:
    found = [_removed_name(text), _generated_code(text), _static_tls(text)]
    return [finding for finding in found if finding]


def _removed_name(text: Text) -> Optional[Finding]:
    finding = None
    for match in _MISSING_NAME.finditer(text.flat):
        name = _dotted_name(match)
        removal = bounds.removal_of(name)
        # If pkg_resources.x is missing, the module itself is there, and the cause is another.
        if removal and name in removal.uses:
            finding = Finding("removed-name", text.quote(match.start()), bounds=[removal])
    return finding


def _dotted_name(match: Match[bytes]) -> str:
    if match["module"]:
        parts = [match["module"]]
    elif match["owner"]:
        parts = [match["owner"], match["attribute"]]
    elif match["of_numpy"]:
        parts = [b"numpy", match["of_numpy"]]
    else:
        parts = [match["source"] or _module_imported_from(match), match["imported"]]
    return b".".join(parts).decode()


def _module_imported_from(match: Match[bytes]) -> bytes:
    """Python 3.6 leaves the module out of the message, so it is taken from the line above."""
    modules: List[bytes] = _IMPORT.findall(
        match.string, max(match.start() - _REACH, 0), match.start()
    )
    return next(reversed(modules), b"")


def _generated_code(text: Text) -> Optional[Finding]:
    """Returns the finding for code from a protoc that does not fit the installed protobuf."""
    match = _last(_GENERATED_CODE, text)
    if not match:
        return None
    file = match["file"].decode()
    generated = match["generated"].decode()
    requirement = f"protobuf>={generated}"
    major = numbers(generated)[0]
    if int(match["runtime"]) > major:
        requirement += f",<{major + 1}"
    runtime = Removal((), (requirement,), None, f"The code for {file} needs protobuf {generated}")

    evidence = text.quote(match.start())
    package = file.partition("/")[0].replace("_", "-")
    known = bounds.upper_bound_on(package)
    if known:
        return Finding("protobuf-version", evidence, bounds=[known, runtime])
    fix = "Or install a release of the package with that file which is as old as your TensorFlow."
    return Finding("protobuf-version", evidence, fix=fix, bounds=[runtime])


def _static_tls(text: Text) -> Optional[Finding]:
    match = _last(_STATIC_TLS, text)
    if not match:
        return None
    fix = f"Run `export LD_PRELOAD={match['file'].decode()}` before Python starts."
    return Finding("static-tls", text.quote(match.start()), fix=fix)


def _last(pattern: Pattern[bytes], text: Text) -> Optional[Match[bytes]]:
    return next(reversed(list(pattern.finditer(text.flat))), None)
