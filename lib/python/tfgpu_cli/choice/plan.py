"""A plan: the stack chosen for a request."""

import re
from pathlib import Path
from typing import Any, Dict, List, Mapping, NamedTuple, Optional, Sequence

from tfgpu_cli import data
from tfgpu_cli.choice.request import Request
from tfgpu_cli.choice.table import Sentence, Stack, Table
from tfgpu_cli.releases import Specifier


class Plan(NamedTuple):
    table: Table
    stack: Stack
    request: Request

    @property
    def title(self) -> str:
        return self.stack.title_for(self.request.capabilities, self.request.edition)

    @property
    def adapted(self) -> bool:
        return bool(self.cells("adapted"))

    @property
    def has_one_python(self) -> bool:
        """Only the wheel for the stack's own Python can be adapted, or has its runtime locked."""
        return self.adapted or bool(self.stack.runtime)

    @property
    def forward_compatible(self) -> bool:
        """Whether it serves one of the cards only because the user has accepted that."""
        return bool(self.cells("forward_compatible"))

    @property
    def condition(self) -> Sentence:
        """Tells a user who has not asked for a forward-compatible plan how to, and at what risk."""
        return self._about_forward_compatibility("on_request")

    @property
    def runtime(self) -> str:
        """The release whose kernels and compiled libraries do the work."""
        return self.stack.runtime or self.stack.tensorflow

    @property
    def stands_in(self) -> bool:
        """Whether it takes the place of another patch, which has no form that runs on the cards."""
        release = self.request.release
        return release is not None and self.stack.tensorflow not in Specifier(release)

    @property
    def is_other_patch(self) -> bool:
        """Whether its release is not the one that the stack locks, so that no keg can hold it."""
        return self.stack.tensorflow != self.stack.locked

    @property
    def lock_path(self) -> Path:
        return data.ROOT / "matrix/locks" / f"{self.stack.id}.json"

    @property
    def evidence(self) -> str:
        """The weakest level of evidence among the cards."""
        levels: List[str] = list(self.cells("evidence").values())
        return min(levels, key=self.table.levels.index, default=self.stack.evidence)

    @property
    def evidence_release(self) -> str:
        """The patch that earned that level. One with other kernels has to earn its own."""
        if self.stack.other_kernels:
            return self.stack.tensorflow
        return self.stack.locked

    @property
    def oldest_driver(self) -> Optional[str]:
        return self.stack.oldest_driver(self.request.capabilities)

    @property
    def notes(self) -> List[str]:
        say = self.table.say
        notes: List[str] = []
        if self.is_other_patch:
            key = "other_kernels" if self.stack.other_kernels else "same_kernels"
            notes.append(say(key, locked=self.stack.locked, release=self.stack.tensorflow))
        if self.stack.runtime:
            notes += self._notes_on_runtime()
        from_ptx = list(self.cells("from_ptx"))
        if from_ptx:
            key = "library_from_ptx" if self.request.formula == "libtensorflow" else "from_ptx"
            notes.append(say(key, runtime=self.runtime, cards=" and ".join(from_ptx)))
        adapted = list(self.cells("adapted"))
        if adapted:
            notes.append(say("adapted", cards=" and ".join(adapted)))
            notes.append(say("first_use_adapted", cards=" and ".join(adapted)))
        compiled = [card for card in self.cells("compiles") if card not in adapted + from_ptx]
        if compiled:
            notes.append(say("first_use", cards=" and ".join(compiled)))
        return notes

    @property
    def warnings(self) -> List[str]:
        warnings: List[str] = [
            self.table.say("warning", stack=self.title, card=card, warning=text)
            for card, text in self.cells("warning").items()
        ]
        failure = self.stack.virtual.get(self.request.virtual or "")
        if failure:
            warnings.append(self.table.say("virtual_warning", stack=self.title, failure=failure))
        if self.forward_compatible:
            warnings.append(self._about_forward_compatibility("forward_compatible"))
        if self.stack.caution:
            warnings.append(self.stack.caution)
        return warnings

    @property
    def needs_homebrew(self) -> bool:
        """Whether it needs a compile, NVIDIA's archives, the C library or a Mac."""
        stack = self.stack
        return bool(
            stack.build
            or stack.archives
            or stack.os != "linux"
            or self.request.formula != "tensorflow-gpu"
        )

    @property
    def command(self) -> str:
        """The command with which the table's reader can install this plan."""
        reader = self.table.reader
        if (reader.has_homebrew or self.needs_homebrew) and not self.is_other_patch:
            return self.brew_command
        return reader.command("setup", *self.options)

    @property
    def brew_command(self) -> str:
        variables = [
            f"HOMEBREW_TFGPU_{key.upper()}={value}" for key, value in self._stated().items()
        ]
        if self.forward_compatible:
            variables.append("HOMEBREW_TFGPU_FORWARD_COMPATIBLE=1")
        name = self.request.formula
        # No variable says that a CPU lacks AVX, so there the release is named.
        if self._names_series or "avx" in self.request.stated:
            name += f"@{self.stack.series}"
        return " ".join([*variables, "brew install", f"{self.table.tap}/{name}", *self._flags()])

    @property
    def options(self) -> List[str]:
        """The options that ask any of our commands for this plan again."""
        request = self.request
        words = []
        if request.formula != "tensorflow-gpu":
            words.append(f"--formula={request.formula}")
        if self.is_other_patch:
            words.append(f"--tensorflow={self.stack.tensorflow}")
        elif self._names_series:
            words.append(f"--tensorflow={self.stack.series}")
        words += self._flags()
        if self.forward_compatible:
            words.append("--forward-compatible")
        words += [f"--{key}={value}" for key, value in self._stated().items()]
        if "os" in request.stated:
            words.append(f"--os={request.os}")
        if "avx" in request.stated:
            words.append("--no-avx")
        return words

    def cells(self, part: str) -> Dict[str, Any]:
        """Maps each of the request's cards to one member of its verdict, where that is set."""
        return self.stack.cells(self.request.capabilities, part)

    def facts(self) -> Dict[str, Any]:
        """Returns the plan as `plan --json` prints it, less what the search adds."""
        stack = self.stack
        cards = self.request.capabilities
        facts: Dict[str, Any] = {
            "stack": stack.id,
            "title": self.title,
            "adapted": self.adapted,
            "forward_compatible": self.forward_compatible,
            "tensorflow": stack.tensorflow,
            "runtime": self.runtime,
            "route": stack.route,
            "os": stack.os,
            "cuda": stack.cuda if cards else None,
            "cudnn": stack.cudnn if cards else None,
            "python": stack.python,
            "capabilities": list(cards),
            "evidence": self.evidence,
            "oldest_driver": self.oldest_driver,
            "warnings": self.warnings,
            "notes": self.notes,
            "command": self.command,
            "download": stack.downloads[self.request.edition],
        }
        if self.is_other_patch:
            facts["evidence_release"] = self.evidence_release
        if stack.build:
            facts.update(settings(stack.build, self.request.formula, cards))
        return facts

    @property
    def _names_series(self) -> bool:
        """Whether a command has to name the series, to get this plan and no newer one."""
        return bool(self.request.release) or self.request.major is not None

    def _about_forward_compatibility(self, key: str) -> Sentence:
        cards = " and ".join(self.cells("forward_compatible"))
        stack = self.stack
        return self.table.say(key, tensorflow=stack.tensorflow, cudnn=stack.cudnn, cards=cards)

    def _notes_on_runtime(self) -> List[str]:
        say = self.table.say
        words = {
            "tensorflow": self.stack.tensorflow,
            "cards": " and ".join(self.request.capabilities),
        }
        notes: List[str] = [say("runtime", runtime=self.runtime, **words)]
        if self.stands_in:
            notes.append(say("stands_in", asked=self.request.release, **words))
        return notes

    def _stated(self) -> Dict[str, str]:
        """Returns the driver and the kind of machine, where the user has stated them."""
        stated = {}
        if "driver" in self.request.stated and self.request.driver:
            stated["driver"] = self.request.driver
        if "virtual" in self.request.stated:
            stated["virtual"] = self.request.virtual or "none"
        return stated

    def _flags(self) -> List[str]:
        if self.request.capabilities:
            flags = [f"--with-cc={','.join(self.request.capabilities)}"]
        else:
            flags = ["--without-cuda"]
        if self.request.cuda:
            flags.append(f"--with-cuda={self.stack.cuda}")
        if self.request.cudnn:
            flags.append(f"--with-cudnn={self.stack.cudnn}")
        if self.stack.build:
            flags.append("--build-from-source")
        return flags


def settings(build: Mapping[str, Any], family: str, cards: Sequence[str]) -> Dict[str, object]:
    """Returns a source plan's `configure` and `bazel_flags`.

    What only the build knows stays as <name>.
    """
    edition = build["editions"][family if cards else "without-cuda"]
    omitted = edition["omit"]
    values = {**build["values"], "capabilities": _capability_list(cards, build["syntax"])}

    def fill(text: str) -> str:
        return re.sub(r"<(\w+)>", lambda name: values.get(name[1], name[0]), text)

    variables = {name: value for name, value in build["configure"].items() if name not in omitted}
    variables.update(edition["set"])
    flags = [*build["flags"], *build["target_flags"][family]]
    return {
        "configure": {name: fill(value) for name, value in variables.items()},
        "bazel_flags": [fill(flag) for flag in flags if flag not in omitted],
    }


def _capability_list(cards: Sequence[str], syntax: str) -> str:
    """Returns the value of TF_CUDA_COMPUTE_CAPABILITIES."""
    if syntax == "dotted":
        return ",".join(cards)
    digits = [card.replace(".", "") for card in cards]
    # `compute_` asks for PTX as well as machine code, so that later cards can run the result.
    machine_code = [f"sm_{card}" for card in digits[:-1]]
    with_ptx = [f"compute_{card}" for card in digits[-1:]]
    return ",".join(machine_code + with_ptx)
