"""A plan: the stack chosen for a request. lib/tfgpu/choice/plan.rb is its twin."""

import dataclasses
from dataclasses import dataclass

from tfgpu.judging.request import Request, numbers
from tfgpu.judging.sentences import say
from tfgpu.judging.verdicts import Row, Table
from tfgpu.model import recipe


def title(stack: Row) -> str:
    return next(iter(stack.titles.values()))


@dataclass(frozen=True)
class Plan:
    table: Table
    stack: Row
    request: Request

    @property
    def title(self) -> str:
        return self.stack.titles[self.request.edition]

    @property
    def evidence(self) -> str:
        levels = (self.stack.verdicts[card].evidence for card in self.request.capabilities)
        return min(filter(None, levels), key=self.table.levels.index, default=self.stack.evidence)

    @property
    def notes(self) -> list[str]:
        cards = [card for card in self.request.capabilities if self.stack.verdicts[card].compiles]
        return [say("first_use", cards=" and ".join(cards))] if cards else []

    @property
    def oldest_driver(self) -> str | None:
        drivers = (self.stack.verdicts[card].driver for card in self.request.capabilities)
        return max(filter(None, drivers), key=numbers, default=None)

    @property
    def warnings(self) -> list[str]:
        cells = {card: self.stack.verdicts[card] for card in self.request.capabilities}
        found = [say("warning", stack=self.title, card=k, warning=c.warning) for k, c in cells.items() if c.warning]
        if failure := self.stack.virtual.get(self.request.virtual or ""):
            found.append(say("virtual_warning", stack=self.title, failure=failure))
        return [*found, *filter(None, [self.stack.caution])]

    @property
    def command(self) -> str:
        request = self.request
        name = f"{request.formula}@{self.stack.series}" if request.release else request.formula
        options = [
            f"--with-cc={','.join(request.capabilities)}" if request.capabilities else "--without-cuda",
            request.cuda and f"--with-cuda={self.stack.cuda}",
            request.cudnn and f"--with-cudnn={self.stack.cudnn}",
            "--build-from-source" if self.stack.build else None,
        ]
        return " ".join(["brew install", f"{self.table.tap}/{name}", *filter(None, options)])

    def facts(self) -> dict[str, object]:
        stack, request = self.stack, self.request
        download = stack.downloads[request.edition]
        facts: dict[str, object] = {
            "stack": stack.id,
            "title": self.title,
            "tensorflow": stack.tensorflow,
            "route": stack.route,
            "os": stack.os,
            "cuda": stack.cuda if request.capabilities else None,
            "cudnn": stack.cudnn if request.capabilities else None,
            "python": stack.python,
            "capabilities": list(request.capabilities),
            "evidence": self.evidence,
            "oldest_driver": self.oldest_driver,
            "download": dataclasses.asdict(download),
            "warnings": self.warnings,
            "notes": self.notes,
            "command": self.command,
        }
        if stack.build:
            facts |= recipe.settings(vars(stack), request.formula, request.capabilities)
        return facts
