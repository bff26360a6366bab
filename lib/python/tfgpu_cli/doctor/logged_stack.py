"""The release, the CUDA, the cards and the driver that a log shows, held against the table of verdicts."""

import re
from typing import Callable, Dict, List, NamedTuple, Optional, Sequence

from tfgpu_cli.choice.request import Request
from tfgpu_cli.choice.table import Cell, Stack, Table
from tfgpu_cli.machine.detection import Detection
from tfgpu_cli.versions import numbers

CUDA_CAUSES = {"cuda_too_old": "card-newer-than-cuda", "cuda_too_new": "capability-too-old"}
CAUSES = {
    **CUDA_CAUSES,
    **dict.fromkeys(("cudnn_too_new", "past_last_driver"), "capability-too-old"),
    "no_kernels": "no-kernel-image",
    "rehearsal_failed": "ptx-jit-failed",
}
# Nightly builds and NVIDIA's own are not the official wheels.
SERIES = r"v?([0-2]\.\d\d?)(?!\d|[\d.]{0,3}(?:[.-]?dev|\+nv))"
NAME = r"(?<![\w-])(?i:tensorflow(?:[-_]gpu|\[and-cuda\])?|tf)"
# The first that finds anything counts. A warning about "TensorFlow 2.0" says nothing of what runs.
RELEASE = [
    "(?i)" + NAME + r"""[ ._]{1,3}version(?:__| \(.{0,30}\))?[\s:=*'")]{1,12}(?:tf ?)?""" + SERIES,
    NAME + r"(?:==?|@|-|: ?| {2,40})" + SERIES,
    r"(?i)(?=t)(?<!in |to |of )(?<!for )(?<!from |than )(?<!since |after )"
    + NAME
    + r" ?(?!2\.0(?!\.\d))"
    + SERIES,
]
# The names that TensorFlow asks the loader for, and its own record of its build.
LOADED_CUDA = r"(?:(?:library\s'?|ImportError:\s)(?:libcu(?:dart|blas)\.so\.|cudart64_)|cuda_version\W{1,6})(1\d|[789])"
# nvidia-smi's "CUDA Version" is the driver's limit, and does not count.
STATED_CUDA = r"\b(?:CUDA/cuDNN version\W{1,8}|CUDA |cuda(?:toolkit)?[ =]{0,2})(1\d|[789])\.\d"
# TensorFlow says all this as it starts.
HEAD = 1_000_000


class Verdict(NamedTuple):
    cause: str
    sentence: str
    basis: str  # What it rests on: "loaded CUDA", "release", "stated CUDA" or "driver".


class LoggedStack:
    def __init__(self, text: str) -> None:
        self.text = text[:HEAD]
        self.detection = found = Detection.of_text(self.text)
        self.request = Request(
            tuple(found.capabilities), driver=found.driver, virtual=found.virtual
        )
        self.stacks = Table.default().stacks

    def verdict(self) -> Optional[Verdict]:
        """Why the stack in the log serves none of the cards in it."""
        if not (self.detection.capabilities or self.detection.driver):
            return None
        loaded = self._only(LOADED_CUDA)
        release = next(
            (self._only(pattern) for pattern in RELEASE if re.search(pattern, self.text)), None
        )
        if not (loaded or release):
            return self._by_cuda(self._only(STATED_CUDA), "stated CUDA")
        return self._by_cuda(loaded, "loaded CUDA") or self._by_release(release, loaded)

    def _only(self, pattern: str) -> Optional[str]:
        values = set(re.findall(pattern, self.text))
        return str(values.pop()) if len(values) == 1 else None

    def _by_cuda(self, major: Optional[str], basis: str) -> Optional[Verdict]:
        stacks = _around(major, self.stacks, lambda stack: stack.cuda.partition(".")[0])
        return self._refusal(stacks, CUDA_CAUSES, f"CUDA {major}", basis)

    def _by_release(self, series: Optional[str], loaded: Optional[str]) -> Optional[Verdict]:
        wheels = [stack for stack in self.stacks if (stack.route, stack.os) == ("wheel", "linux")]
        stacks, name = (
            _around(series, wheels, lambda stack: stack.series),
            f"the official TensorFlow {series}",
        )
        # With another CUDA than the wheel's, it is somebody's own build.
        if ".dylib" in self.text or (
            loaded and all(stack.cuda.partition(".")[0] != loaded for stack in stacks)
        ):
            return None
        needed = [
            cell.driver for stack in stacks for cell in stack.verdicts.values() if cell.driver
        ]
        driver, oldest = self.detection.driver, min(needed, key=numbers, default="0")
        too_old = Verdict(
            "driver-too-old",
            f"The driver is {driver}, and {name} needs {oldest} or later.",
            "driver",
        )
        refusal = self._refusal(stacks, CAUSES, name, "release")
        return refusal or (too_old if driver and numbers(driver) < numbers(oldest) else None)

    def _refusal(
        self, stacks: List[Stack], causes: Dict[str, str], name: str, basis: str
    ) -> Optional[Verdict]:
        cards, newest_first = (
            self.detection.capabilities,
            sorted(stacks, key=lambda stack: numbers(stack.cuda))[::-1],
        )
        cells = [stack.verdicts.get(card, Cell()) for card in cards for stack in newest_first]
        if not cells or any(cell.code not in causes for cell in cells):
            return None
        gpu = next(gpu for gpu in self.detection.gpus if cards[0] in gpu.capabilities)
        sentence = f"The {gpu.name} has compute capability {cards[0]}, which {name} does not serve: {cells[0].why}."
        return Verdict(causes[str(cells[0].code)], sentence, basis)


def _around(
    version: Optional[str], stacks: Sequence[Stack], key: Callable[[Stack], str]
) -> List[Stack]:
    """The stacks of a version. For one that the tap lacks, those on both sides of it."""
    known, wanted = [numbers(key(stack)) for stack in stacks], numbers(version or "0")
    below, above = (
        [each for each in known if each <= wanted],
        [each for each in known if each >= wanted],
    )
    return (
        [s for s in stacks if numbers(key(s)) in (max(below), min(above))]
        if below and above
        else []
    )
