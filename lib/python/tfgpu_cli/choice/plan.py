"""A plan: the stack chosen for a request."""

import re
from pathlib import Path
from typing import Any, Dict, List, Mapping, NamedTuple, Optional, Sequence

from tfgpu_cli import data
from tfgpu_cli.choice.request import Request
from tfgpu_cli.choice.table import Stack, Table
from tfgpu_cli.versions import numbers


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
    def is_other_patch(self) -> bool:
        """Whether its release is another than the stack locks, so that no keg can hold it."""
        return self.stack.tensorflow != self.stack.locked

    @property
    def lock_path(self) -> Path:
        return data.ROOT / "matrix/locks" / f"{self.stack.id}.json"

    @property
    def evidence(self) -> str:
        """The weakest level among the cards."""
        return str(
            min(
                self.cells("evidence").values(),
                key=self.table.levels.index,
                default=self.stack.evidence,
            )
        )

    @property
    def evidence_release(self) -> str:
        """The patch that earned that level. One whose kernels differ from the locked one's earns its own."""
        stack = self.stack
        return stack.tensorflow if stack.other_kernels else stack.locked

    @property
    def oldest_driver(self) -> Optional[str]:
        return max(self.cells("driver").values(), key=numbers, default=None)

    @property
    def notes(self) -> List[str]:
        adapted = list(self.cells("adapted"))
        others = [card for card in self.cells("compiles") if card not in adapted]
        subjects = {"adapted": adapted, "first_use_adapted": adapted, "first_use": others}
        notes = [
            self.table.say(key, cards=" and ".join(cards))
            for key, cards in subjects.items()
            if cards
        ]
        if self.is_other_patch:
            key = "same_kernels" if self.evidence_release == self.stack.locked else "other_kernels"
            notes.insert(
                0, self.table.say(key, locked=self.stack.locked, release=self.stack.tensorflow)
            )
        return list(notes)

    @property
    def warnings(self) -> List[str]:
        say, failure = self.table.say, self.stack.virtual.get(self.request.virtual or "")
        found = [
            say("warning", stack=self.title, card=card, warning=text)
            for card, text in self.cells("warning").items()
        ]
        found += [say("virtual_warning", stack=self.title, failure=failure)] if failure else []
        return [*found, *filter(None, [self.stack.caution])]

    @property
    def needs_homebrew(self) -> bool:
        """Only a formula compiles, makes the C library, unpacks NVIDIA's own archives or serves a Mac."""
        stack = self.stack
        return bool(
            stack.build
            or stack.archives
            or stack.os != "linux"
            or self.request.formula != "tensorflow-gpu"
        )

    @property
    def command(self) -> str:
        """What installs this plan, for the table's reader."""
        reader = self.table.reader
        by_homebrew = (reader.has_homebrew or self.needs_homebrew) and not self.is_other_patch
        return self.brew_command if by_homebrew else reader.command("setup", *self.options)

    @property
    def brew_command(self) -> str:
        variables = [
            f"HOMEBREW_TFGPU_{key.upper()}={value}" for key, value in self._stated().items()
        ]
        # No variable says that a CPU lacks AVX, so there the release is named.
        named = self.request.release or "avx" in self.request.stated
        name = self.request.formula + (f"@{self.stack.series}" if named else "")
        return " ".join([*variables, "brew install", f"{self.table.tap}/{name}", *self._flags()])

    @property
    def options(self) -> List[str]:
        """What asks any of our commands for this plan again."""
        request = self.request
        release = self.stack.tensorflow if self.is_other_patch else self.stack.series
        words = [f"--formula={request.formula}"] if request.formula != "tensorflow-gpu" else []
        words += [f"--tensorflow={release}"] if request.release else []
        words += self._flags() + [f"--{key}={value}" for key, value in self._stated().items()]
        words += [f"--os={request.os}"] if "os" in request.stated else []
        return words + (["--no-avx"] if "avx" in request.stated else [])

    def cells(self, part: str) -> Dict[str, Any]:
        return self.stack.cells(self.request.capabilities, part)

    def facts(self) -> Dict[str, Any]:
        stack, cards = self.stack, self.request.capabilities
        return {
            "stack": stack.id,
            "title": self.title,
            "adapted": self.adapted,
            **{key: getattr(stack, key) for key in ("tensorflow", "route", "os")},
            "cuda": stack.cuda if cards else None,
            "cudnn": stack.cudnn if cards else None,
            "python": stack.python,
            "capabilities": list(cards),
            **{
                key: getattr(self, key)
                for key in ("evidence", "oldest_driver", "warnings", "notes", "command")
            },
            **({"evidence_release": self.evidence_release} if self.is_other_patch else {}),
            "download": stack.downloads[self.request.edition],
            **(settings(stack.build, self.request.formula, cards) if stack.build else {}),
        }

    def _stated(self) -> Dict[str, str]:
        values = {"driver": self.request.driver, "virtual": self.request.virtual or "none"}
        return {key: value for key, value in values.items() if value and key in self.request.stated}

    def _flags(self) -> List[str]:
        request, stack = self.request, self.stack
        flags = [
            f"--with-cc={','.join(request.capabilities)}"
            if request.capabilities
            else "--without-cuda"
        ]
        flags += [
            f"--with-{key}={getattr(stack, key)}"
            for key in ("cuda", "cudnn")
            if getattr(request, key)
        ]
        return flags + (["--build-from-source"] if stack.build else [])


def settings(build: Mapping[str, Any], family: str, cards: Sequence[str]) -> Dict[str, object]:
    """A source plan's `configure` and `bazel_flags`. What only the build knows stays as <name>."""
    edition = build["editions"][family if cards else "without-cuda"]
    # `compute_` asks for PTX as well as machine code, so that cards after the newest can run the result.
    prefixed = [
        ("compute_" if card == cards[-1] else "sm_") + card.replace(".", "") for card in cards
    ]
    values = {
        **build["values"],
        "capabilities": ",".join(cards if build["syntax"] == "dotted" else prefixed),
    }

    def fill(text: str) -> str:
        return re.sub(r"<(\w+)>", lambda found: values.get(found[1], found[0]), text)

    kept = {
        name: value for name, value in build["configure"].items() if name not in edition["omit"]
    }
    flags = [
        flag
        for flag in (*build["flags"], *build["target_flags"][family])
        if flag not in edition["omit"]
    ]
    configure = {name: fill(value) for name, value in {**kept, **edition["set"]}.items()}
    return {"configure": configure, "bazel_flags": [fill(flag) for flag in flags]}
