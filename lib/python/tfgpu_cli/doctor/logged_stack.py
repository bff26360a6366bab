"""Holds the release, the CUDA, the cards and the driver in a log against the table of verdicts."""

import enum
import re
from typing import Callable, Dict, List, NamedTuple, Optional, Sequence

from tfgpu_cli.choice.request import Request
from tfgpu_cli.choice.table import Cell, Stack, Table
from tfgpu_cli.machine.detection import Detection
from tfgpu_cli.versions import numbers

# How many characters of a log are read. TensorFlow says all this as it starts.
HEAD = 1_000_000

# The doctor's cause for each code of a verdict.
_CUDA_CAUSES = {"cuda_too_old": "card-newer-than-cuda", "cuda_too_new": "capability-too-old"}
_RELEASE_CAUSES = {
    **_CUDA_CAUSES,
    "cudnn_too_new": "capability-too-old",
    "past_last_driver": "capability-too-old",
    "no_kernels": "no-kernel-image",
    "rehearsal_failed": "ptx-jit-failed",
}

# Nightly builds and NVIDIA's own are not the official wheels.
_SERIES = r"v?([0-2]\.\d\d?)(?!\d|[\d.]{0,3}(?:[.-]?dev|\+nv))"
_NAME = r"(?<![\w-])(?i:tensorflow(?:[-_]gpu|\[and-cuda\])?|tf)"
_VERSION_LABEL = r"""[ ._]{1,3}version(?:__| \(.{0,30}\))?[\s:=*'")]{1,12}(?:tf ?)?"""
# A warning about "TensorFlow 2.0", or what changed "in TF 2.4", says nothing of what runs.
_NOT_IN_PROSE = r"(?=t)(?<!in |to |of )(?<!for )(?<!from |than )(?<!since |after )"
# The first of these that finds anything counts.
_RELEASE_PATTERNS = [
    "(?i)" + _NAME + _VERSION_LABEL + _SERIES,
    _NAME + r"(?:==?|@|-|: ?| {2,40})" + _SERIES,
    "(?i)" + _NOT_IN_PROSE + _NAME + r" ?(?!2\.0(?!\.\d))" + _SERIES,
]
# The names that TensorFlow asks the loader for, and its own record of its build.
_LOADED_CUDA = (
    r"(?:(?:library\s'?|ImportError:\s)(?:libcu(?:dart|blas)\.so\.|cudart64_)|cuda_version\W{1,6})"
    r"(1\d|[789])"
)
# nvidia-smi's "CUDA Version" is the driver's limit, and does not count.
_STATED_CUDA = r"\b(?:CUDA/cuDNN version\W{1,8}|CUDA |cuda(?:toolkit)?[ =]{0,2})(1\d|[789])\.\d"


class Basis(enum.Enum):
    """What a verdict rests on."""

    LOADED_CUDA = enum.auto()
    RELEASE = enum.auto()
    STATED_CUDA = enum.auto()
    DRIVER = enum.auto()


class Verdict(NamedTuple):
    cause: str
    sentence: str
    basis: Basis


class LoggedStack:
    """`request` is for the machine that the log comes from."""

    def __init__(self, text: str) -> None:
        self._text = text[:HEAD]
        self._detection = Detection.of_text(self._text)
        # A log is held against the official wheels. One with a runtime shows by its later CUDA.
        self._stacks = [stack for stack in Table.default().stacks if not stack.runtime]
        self.request = Request(
            tuple(self._detection.capabilities),
            driver=self._detection.driver,
            virtual=self._detection.virtual,
        )

    def verdict(self) -> Optional[Verdict]:
        """Returns why the stack in the log serves none of the cards in it, if that is so."""
        if not self._detection.capabilities and not self._detection.driver:
            return None
        loaded_cuda = self._only(_LOADED_CUDA)
        series = self.series()
        if not loaded_cuda and not series:
            return self._by_cuda(self._only(_STATED_CUDA), Basis.STATED_CUDA)
        by_cuda = self._by_cuda(loaded_cuda, Basis.LOADED_CUDA)
        return by_cuda or self._by_release(series, loaded_cuda)

    def series(self) -> Optional[str]:
        """Returns the series of the TensorFlow that the log names, if it names just one."""
        for pattern in _RELEASE_PATTERNS:
            if re.search(pattern, self._text):
                return self._only(pattern)
        return None

    def _only(self, pattern: str) -> Optional[str]:
        """Returns what the pattern captures, if that is the same everywhere in the log."""
        values = set(re.findall(pattern, self._text))
        if len(values) != 1:
            return None
        return str(values.pop())

    def _by_cuda(self, major: Optional[str], basis: Basis) -> Optional[Verdict]:
        stacks = _nearest(major, self._stacks, _cuda_major)
        return self._refusal(stacks, _CUDA_CAUSES, f"CUDA {major}", basis)

    def _by_release(self, series: Optional[str], loaded_cuda: Optional[str]) -> Optional[Verdict]:
        wheels = [stack for stack in self._stacks if stack.route == "wheel" and stack.os == "linux"]
        stacks = _nearest(series, wheels, lambda stack: stack.series)
        is_on_macos = ".dylib" in self._text
        # With another CUDA than the wheel's, it is somebody's own build.
        is_own_build = loaded_cuda and all(_cuda_major(stack) != loaded_cuda for stack in stacks)
        if is_on_macos or is_own_build:
            return None
        name = f"the official TensorFlow {series}"
        refusal = self._refusal(stacks, _RELEASE_CAUSES, name, Basis.RELEASE)
        return refusal or self._by_driver(stacks, name)

    def _by_driver(self, stacks: List[Stack], name: str) -> Optional[Verdict]:
        driver = self._detection.driver
        needed = [cell.driver for stack in stacks for cell in stack.verdicts.values()]
        oldest = min(filter(None, needed), key=numbers, default="0")
        if not driver or numbers(driver) >= numbers(oldest):
            return None
        sentence = f"The driver is {driver}, and {name} needs {oldest} or later."
        return Verdict("driver-too-old", sentence, Basis.DRIVER)

    def _refusal(
        self, stacks: List[Stack], causes: Dict[str, str], name: str, basis: Basis
    ) -> Optional[Verdict]:
        """Returns a verdict if each of the stacks refuses each card, for one of these causes."""
        cards = self._detection.capabilities
        newest_first = sorted(stacks, key=lambda stack: numbers(stack.cuda))[::-1]
        cells = [stack.verdicts.get(card, Cell()) for card in cards for stack in newest_first]
        if not cells or any(cell.code not in causes for cell in cells):
            return None
        gpu = next(gpu for gpu in self._detection.gpus if cards[0] in gpu.capabilities)
        sentence = (
            f"The {gpu.name} has compute capability {cards[0]}, "
            f"which {name} does not serve: {cells[0].why}."
        )
        return Verdict(causes[str(cells[0].code)], sentence, basis)


def _cuda_major(stack: Stack) -> str:
    return stack.cuda.partition(".")[0]


def _nearest(
    version: Optional[str], stacks: Sequence[Stack], version_of: Callable[[Stack], str]
) -> List[Stack]:
    """Returns the stacks of a version or, if the table has none, those on both sides of it."""
    if not version:
        return []
    wanted = numbers(version)
    known = [numbers(version_of(stack)) for stack in stacks]
    below = [candidate for candidate in known if candidate <= wanted]
    above = [candidate for candidate in known if candidate >= wanted]
    if not below or not above:
        return []
    neighbours = (max(below), min(above))
    return [stack for stack in stacks if numbers(version_of(stack)) in neighbours]
