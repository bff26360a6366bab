"""conda's spelling of a requirement, such as `conda-forge::numpy=1.17=py37_0`."""

import re

from packaging.requirements import InvalidRequirement, Requirement

from tfgpu_cli.setup import names
from tfgpu_cli.setup.reading.listing import Change, Listing, Place, Wanted

_SPEC = r"(?:\S+::)?(?P<name>[\w.-]+)\s*(?P<version>(?:[<>=!~]*\s*\d[\w.*+]*|=?\*)(?:\s*[,|]\s*[<>=!~]*\s*[\w.*+]+)*)?"
_BUILD = r"(?:[=\s]+(?P<build>[\w*.]+))?"


def add(text: str, place: Place, listing: Listing) -> None:
    match = re.fullmatch(_SPEC + _BUILD, text.strip())
    if not match:
        listing.skip(text, place, "setup cannot read this spelling of a conda package")
        return
    *others, version = re.sub(r"\s", "", match["version"] or "").split("|")
    specifier = ",".join(filter(None, map(_clause, version.split(","))))
    name = names.from_conda(match["name"].lower())
    if name == "python":
        listing.add_python(specifier, place)
    # A build of a Python package has the Python in its name.
    elif not name or (
        re.fullmatch(r"(h[0-9a-f]{7}_)\d+", match["build"] or "") and not _is_ours(name)
    ):
        listing.skip(
            text,
            place,
            "it is no Python package; if the project needs it, install it on the system",
        )
    elif name != "pip":
        try:
            listing.wanted.append(Wanted(Requirement(name + specifier), place, from_conda=True))
        except InvalidRequirement:
            listing.wanted.append(Wanted(Requirement(name), place, from_conda=True))
            listing.untranslated.append(
                Change(text, place, "the Python index has no such version", name)
            )
        if others:
            listing.untranslated.append(Change(text, place, "pip has no `or`", name + specifier))


def _is_ours(name: str) -> bool:
    return name in names.TENSORFLOWS or names.is_cuda(name)


def _clause(text: str) -> str:
    """`=1.17` is every 1.17.x, and `=1.17.3` is one release."""
    operator, version = text[: len(text) - len(text.lstrip("<>=!~"))], text.lstrip("<>=!~")
    number = version.rstrip(".*")
    if not number:
        return ""
    if operator in ("", "=", "==", "!="):
        loose = version.endswith("*") or (operator in ("", "=") and number.count(".") < 2)
        return f"{'!=' if operator == '!=' else '=='}{number}{'.*' * loose}"
    return operator + number
