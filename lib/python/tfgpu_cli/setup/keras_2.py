"""Tells when a project that was written for Keras 2 gets a TensorFlow that has Keras 3.

Few such programs run on Keras 3, so they keep Keras 2. tfgpu_stack/keras_2.py does that.
"""

import functools
from collections.abc import Iterable

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from tfgpu_cli.releases import Release, Specifier
from tfgpu_cli.setup.reading.listing import ProjectRequirement
from tfgpu_cli.versions import numbers

PACKAGE = "tf-keras"
NOTE = (
    "This TensorFlow has Keras 3, and the project is for Keras 2. So `tf.keras` and `import keras` "
    f"both give Keras 2, from the package {PACKAGE}. TF_USE_LEGACY_KERAS=0 gives Keras 3."
)

_KERAS_2 = SpecifierSet("<3")
_KERAS_3 = SpecifierSet(">=3")


def is_kept(
    release: Release,
    releases: Iterable[Release],
    ranges: Iterable[str],
    lines: Iterable[ProjectRequirement],
    code_wants_it: bool,
) -> bool:
    """Returns whether Keras 2 is to be kept beside `release`.

    `ranges` are the releases of TensorFlow that were asked for, and `lines` the project's
    requirements. What those say of Keras itself counts first.
    """
    if not has_keras_3(release):
        return False
    for line in lines:
        if line.name == "keras" and _excludes(line.requirement, _KERAS_3):
            return True
        if line.name == "keras" and _excludes(line.requirement, _KERAS_2):
            return False
    if code_wants_it:
        return True
    with_keras_3 = [other.version for other in releases if has_keras_3(other)]
    return any(_ends_before(Specifier(text), with_keras_3) for text in ranges if text)


def has_keras_3(release: Release) -> bool:
    return _needs_keras_3(tuple(release.requires))


@functools.cache
def _needs_keras_3(requires: tuple[str, ...]) -> bool:
    needs = [Requirement(text) for text in requires if text.startswith("keras")]
    return any(need.name == "keras" and _excludes(need, _KERAS_2) for need in needs)


def _excludes(requirement: Requirement, versions: SpecifierSet) -> bool:
    return (requirement.specifier & versions).is_unsatisfiable()


def _ends_before(asked: Specifier, oldest_first: list[str]) -> bool:
    allows_one = any(version in asked for version in oldest_first)
    return not allows_one and numbers(asked.anchor) < numbers(oldest_first[0])
