"""The stack that this Python is meant to have, from stack.json beside this file."""

import json
import os
import shlex
import shutil
from typing import Any, Dict, List, NamedTuple, Optional, Sequence

from . import MARK, PLAN, SITE

FORMAT = 1
DESCRIPTION = os.path.join(SITE, "tfgpu_stack", "stack.json")


class Stack(NamedTuple):
    """`package` is TensorFlow's name on the index, `libraries` what it opens, `nvidia` the packages with those.

    With a `keg`, CUDA comes from that keg's libexec/cuda, whatever packages the environment has.
    docs/verify.md describes the other keys.
    """

    id: str
    title: str
    package: str
    tensorflow: str
    cuda: str
    cudnn: str
    libraries: List[str]
    nvidia: Dict[str, str]
    keg: Optional[str] = None
    formula: Optional[str] = None
    source: Optional[str] = None
    adapted: bool = False
    rehearsed: Optional[str] = None
    constraints: Sequence[str] = ()
    made_by: Optional[str] = None
    cuda_folder: Optional[str] = None
    cuda_extra: bool = False
    serves: Optional[Dict[str, Any]] = None
    request: Optional[Dict[str, Any]] = None

    def command(self, *words: str) -> str:
        """A command of `tfgpu`, as someone who has this stack can run it."""
        program = os.environ.get("TFGPU_PROGRAM") or ("brew tfgpu" if self.keg else "tfgpu")
        if program == "tfgpu" and self.source and not shutil.which(program):
            runner = (
                "uvx --from"
                if shutil.which("uvx") or not shutil.which("pipx")
                else "pipx run --spec"
            )
            program = f"{runner} {self.source} tfgpu"
        return " ".join([program, *map(shlex.quote, words)])


def find() -> Optional[Stack]:
    """None if this copy of the code describes no stack. Raises ValueError if a file is damaged."""
    if not os.path.exists(DESCRIPTION):
        return None
    described = read(DESCRIPTION)
    try:
        if described["format"] != FORMAT:
            raise ValueError(
                f"{DESCRIPTION} has format {described['format']!r}, and this code reads {FORMAT}"
            )
        keys = [
            key for key in Stack._fields if key in described or key not in Stack._field_defaults
        ]
        stack = Stack(**{key: described[key] for key in keys})
        if os.path.exists(PLAN):
            return _in_keg(stack, os.path.dirname(PLAN), read(PLAN).get("formula"))
        mark = read(MARK) if os.path.exists(MARK) else {}
        # A project may have put an exported package of another stack into the environment.
        if mark.get("stack") == stack.id and "keg" in mark:
            return _in_keg(stack, mark["keg"], mark["formula"])
    except KeyError as error:
        raise ValueError(f"the stack's description lacks {error}") from error
    return stack


def _in_keg(stack: Stack, keg: str, formula: Optional[str]) -> Stack:
    """Whether the wheel was adapted depends on the cards, so only the keg's plan tells."""
    plan = os.path.join(keg, os.path.basename(PLAN))
    return stack._replace(
        keg=keg, formula=formula, adapted=os.path.exists(plan) and read(plan).get("adapted", False)
    )


def read(path: str) -> Dict[str, Any]:
    try:
        with open(path, encoding="utf-8-sig") as file:
            record = json.load(file)
    except (OSError, ValueError) as error:
        raise ValueError(f"{path} cannot be read ({error})") from error
    if not isinstance(record, dict):
        raise ValueError(f"{path} holds no JSON object")
    return record
