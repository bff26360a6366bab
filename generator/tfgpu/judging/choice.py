"""Searches the table of verdicts. lib/tfgpu/choice/choice.rb is its twin, and a test holds the two together.

Each test in turn narrows the stacks. One that would leave none adds a reason instead, so a refusal has them all.
"""

from dataclasses import replace
from typing import Any

from tfgpu.judging import nearest
from tfgpu.judging.plan import Plan, title
from tfgpu.judging.request import Request, numbers
from tfgpu.judging.sentences import Sentence, say
from tfgpu.judging.verdicts import Row, Table

_TESTS = ("release", "source", "cards", "cuda", "cudnn", "avx", "driver", "reported", "virtual")
_LIBRARIES = {"cuda": "CUDA", "cudnn": "cuDNN"}


class Choice:
    """`plan` is the answer, or None with the `reasons`. `fitting` is every stack that would do, the best first."""

    def __init__(self, table: Table, request: Request) -> None:
        self._table, self._request = table, request
        self._cards = [card for card in request.capabilities if card in table.cards and not table.cards[card].instead]
        self._offered = [s for s in table.stacks if s.os == request.os and request.edition in s.downloads]
        self.reasons = [reason for card in request.capabilities if (reason := self._card_reason(card))]
        pool = self._offered
        if not pool:
            self.reasons.append(
                say("no_stack", formula=request.formula + " without CUDA" * (not request.capabilities), os=request.os)
            )
        for test in _TESTS if pool else ():
            if passing := [stack for stack in pool if not self._objection(test, stack)]:
                pool = passing
            else:
                self.reasons += self._reasons(test, pool)
        self.fitting = [] if self.reasons else pool
        self.plan = Plan(table, pool[0], request) if self.fitting else None

    def answer(self) -> dict[str, Any]:
        """What `--json` prints."""
        if not self.plan:
            codes = [reason.code for reason in self.reasons]
            offers = nearest.offers(self._request, self._cards, self._plans)
            return {"error": say("refusal"), "reasons": self.reasons, "codes": codes, "nearest": offers}
        return {**self.plan.facts(), "passed_over": self._passed_over(self.plan), "unlock": self._unlock(self.plan)}

    def _plans(self, request: Request) -> list[Plan]:
        return [Plan(self._table, stack, request) for stack in Choice(self._table, request).fitting]

    def _card_reason(self, card: str) -> Sentence | None:
        facts, driver = self._table.cards.get(card), self._request.driver
        if facts is None:
            if card in self._table.cuda_releases or 9 <= numbers(card)[0] < 20:
                return say("is_cuda", card=card)
            served = [each for each, row in self._table.cards.items() if not row.instead]
            below = [each for each in served if numbers(each) < numbers(card)]
            return say("unknown", card=card, near=" and ".join(below[-1:] + served[len(below) :][:1]))
        if facts.instead:
            return say("instead", card=card, architecture=facts.architecture, instead=facts.instead)
        if driver and facts.last_driver and numbers(driver)[0] > facts.last_driver:
            return say("dropped", driver=driver, card=card, architecture=facts.architecture, last=facts.last_driver)
        return None

    def _objection(self, test: str, stack: Row) -> Sentence | None:
        request = self._request
        match test:
            case "release" if request.release and not _matches(request.release, stack.tensorflow):
                return say("other_release", release=request.release)
            case "source" if request.source and not stack.build:
                return say("not_source")
            case "cards":
                cells = [stack.verdicts[card] for card in self._cards if stack.verdicts[card].why]
                why = "; ".join(str(cell.why) for cell in cells)
                return Sentence(why, str(cells[0].code)) if cells else self._gap(stack)
            case "cuda" | "cudnn" if (asked := getattr(request, test)) and not _matches(asked, getattr(stack, test)):
                return say(f"other_{test}", asked=asked)
            case "avx" if stack.avx and not request.avx:
                return say("avx")
            case "driver" if request.driver and _older(request.driver, oldest := self._oldest(stack)):
                return say("old_driver", oldest=oldest, driver=request.driver)
            case "reported" if not request.release and (
                warned := [c for c in self._cards if stack.verdicts[c].warning]
            ):
                warning = stack.verdicts[warned[0]].warning
                return say("reported", card=warned[0], warning=warning, formula=request.formula, series=stack.series)
            case "virtual" if not request.release and (failure := stack.virtual.get(request.virtual or "")):
                return say("virtual", failure=failure, formula=request.formula, series=stack.series)
        return None

    def _gap(self, stack: Row) -> Sentence | None:
        """Mixed cards share one driver."""
        oldest = self._oldest(stack)
        for card in self._cards:
            if (last := self._table.cards[card].last_driver) and numbers(oldest)[0] > last:
                return say("no_common_driver", oldest=oldest, card=card, last=last)
        return None

    def _oldest(self, stack: Row) -> str:
        return max(["0", *(stack.verdicts[card].driver or "0" for card in self._cards)], key=numbers)

    def _reasons(self, test: str, pool: list[Row]) -> list[Sentence]:
        request = self._request
        match test:
            case "release":
                have = _listed(pool, "tensorflow")
                return [say("no_release", formula=request.formula, release=request.release, os=request.os, have=have)]
            case "source":
                return [say("no_source", formula=request.formula, release=_listed(pool, "tensorflow"))]
            case "cards":
                return self._unserved(pool)
            case "cuda" | "cudnn":
                asked = getattr(request, test)
                words = {"what": _LIBRARIES[test], "asked": asked, "have": _listed(pool, test)}
                whys = [
                    self._objection("cards", stack) for stack in self._offered if not self._objection(test, stack)
                ]
                return [say("pin_declines", why=whys[0], **words) if whys and all(whys) else say("no_pin", **words)]
            case "avx":
                return [say("no_avx", stack=title(pool[0]))]
            case "driver":
                stack = min(pool, key=lambda each: numbers(self._oldest(each)))
                return [say("no_driver", driver=request.driver, stack=title(stack), oldest=self._oldest(stack))]
        return [say("no_default", stack=title(pool[0]), objection=self._objection(test, pool[0]))]

    def _unserved(self, pool: list[Row]) -> list[Sentence]:
        request = self._request
        scope = "source build" if request.source else "stack"
        scope += f" of {request.formula}" + (f" {request.release}" if request.release else "")
        cells = {c: pool[0].verdicts[c] for c in self._cards if all(stack.verdicts[c].why for stack in pool)}
        advice = {Sentence(cell.advice, "advice"): None for cell in cells.values() if cell.advice and request.release}
        reasons = [say("no_card", scope=scope, card=c, stack=title(pool[0]), why=cells[c].why) for c in cells]
        return [*reasons, *advice] or [say("no_mix", scope=scope, cards=" and ".join(self._cards))]

    def _passed_over(self, plan: Plan) -> list[dict[str, str]]:
        """The stacks that would have been preferred, less those that the formula's name or the route rules out."""
        ahead = self._offered[: self._offered.index(plan.stack)]
        entries = []
        for stack in ahead:
            if not self._objection("release", stack) and not self._objection("source", stack):
                whys = [why for test in _TESTS if (why := self._objection(test, stack))]
                name = stack.titles[self._request.edition]
                entries.append({"stack": name, "id": stack.id, "why": "; ".join(whys), "code": whys[0].code})
        return entries

    def _unlock(self, plan: Plan) -> str | None:
        better = Choice(self._table, replace(self._request, driver=None)).plan
        if better is None or better.stack is plan.stack:
            return None
        return say("unlock", oldest=better.oldest_driver, stack=better.title)


def _matches(asked: str, version: str) -> bool:
    """12 and 12.5.82 both match 12.5."""
    have = numbers(version if "." in version else f"{version}.0")
    return all(a == b for a, b in zip(numbers(asked), have, strict=False))


def _older(driver: str, oldest: str) -> bool:
    """A bare branch, such as 525, stands for its latest release."""
    return numbers(driver) < numbers(oldest)[: len(numbers(driver))]


def _listed(stacks: list[Row], key: str) -> str:
    return ", ".join(sorted({getattr(stack, key) for stack in stacks}, key=numbers))
