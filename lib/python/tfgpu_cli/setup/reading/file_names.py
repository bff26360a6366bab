"""What the name of a file or a group says of its purpose. Names are relative to the project."""

import re

_GPU = re.compile(r"(?<!no)(?<!no.)(gpu|nvidia|cuda)")
_OPTIONAL = re.compile(
    r"""
    (?<![a-z])
    ( cpu|no.?gpu|rocm|amd|mac|macos|osx|apple|m1|arm|win|windows|directml|tpu|jetson|colab
    | docs?|dev|devel|develop|development|tests?|testing|lint|ci|build|benchmarks?|examples?|demos?
    | optional|additional|extras?|apt|system|jax|(py)?torch|openvino )
    (?![a-z])
    """,
    re.VERBOSE,
)
_USUAL = re.compile(
    r"""
    _?requirements?([-_./](base|common|core|default|install|main|prod|production|requirements
        |runtime))?\.txt
    | (pyproject|pixi|pylock)\.toml | pipfile | \w+\.lock | setup\.(cfg|py)
    | (environment[^/]*|env|conda)\.ya?ml
    """,
    re.VERBOSE,
)


def is_for_gpu(name: str) -> bool:
    return bool(_GPU.search(name.lower()))


def is_optional(name: str) -> bool:
    """Returns whether it is for another machine or framework, or not for running the project."""
    return bool(_OPTIONAL.search(name.lower()))


def is_usual(name: str) -> bool:
    """Returns whether it is named like a project's main list, unlike requirements_viewer.txt."""
    return bool(_USUAL.fullmatch(name.lower()))
