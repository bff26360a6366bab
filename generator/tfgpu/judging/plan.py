"""A plan: the stack chosen for a request. lib/tfgpu/choice/plan.rb is its twin."""

import dataclasses
from dataclasses import dataclass

from tfgpu.judging.request import Request, numbers
from tfgpu.judging.sentences import say
from tfgpu.judging.verdicts import Row, Table
from tfgpu.model import recipe


def title(stack: Row) -> str:
    route = "built from source" if stack.build else "official wheel"
    return say("stack", tensorflow=stack.tensorflow, cuda=stack.cuda, cudnn=stack.cudnn, route=route)


@dataclass(frozen=True)
class Plan:
    table: Table
    stack: Row
    request: Request

    @property
    def oldest_driver(self) -> str | None:
        drivers = (self.stack.verdicts[card].driver for card in self.request.capabilities)
        return max(filter(None, drivers), key=numbers, default=None)

    @property
    def warnings(self) -> list[str]:
        cells = {card: self.stack.verdicts[card] for card in self.request.capabilities}
        name = title(self.stack)
        reported = [say("warning", stack=name, card=k, warning=c.warning) for k, c in cells.items() if c.warning]
        return reported + ([self.stack.caution] if self.stack.caution else [])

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
            "tensorflow": stack.tensorflow,
            "route": stack.route,
            "os": stack.os,
            "cuda": stack.cuda if request.capabilities else None,
            "cudnn": stack.cudnn if request.capabilities else None,
            "python": stack.python,
            "capabilities": list(request.capabilities),
            "evidence": stack.evidence,
            "oldest_driver": self.oldest_driver,
            "download": dataclasses.asdict(download),
            "warnings": self.warnings,
            "command": self.command,
        }
        if stack.build:
            facts |= recipe.settings(vars(stack), request.formula, request.capabilities)
        return facts
