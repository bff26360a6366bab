"""Searches the table of verdicts.

Each test in turn narrows the stacks. One that would leave none adds a reason instead, so a refusal has them all.
"""

import itertools
from typing import Any, Dict, List, Optional

from tfgpu_cli.choice import patches
from tfgpu_cli.choice.plan import Plan
from tfgpu_cli.choice.request import Request
from tfgpu_cli.choice.table import Sentence, Stack, Table
from tfgpu_cli.releases import Specifier, sort_key
from tfgpu_cli.versions import numbers

_WARNINGS = ("reported", "virtual")
_TESTS = ("release", "source", "cards", "cuda", "cudnn", "avx", "driver", *_WARNINGS)
_LIBRARIES = {"cuda": "CUDA", "cudnn": "cuDNN"}
_UNPINNED: Dict[str, Any] = {"cudnn": None, "cuda": None, "release": None, "source": False}


class Choice:
    """`plan` is the answer, or None with the `reasons`. `fitting` is every stack that would do, the best first.

    Where the request names releases, a stack is there once for each of its patches among them.
    """

    def __init__(self, table: Table, request: Request) -> None:
        self._table, self._request, self._say = table, request, table.say
        self._cards = [
            card
            for card in request.capabilities
            if card in table.cards and not table.cards[card].instead
        ]
        self._wanted = Specifier(request.release) if request.release else None
        stacks = [s for s in table.stacks if s.os == request.os and request.edition in s.downloads]
        self._offered = pool = [
            each for stack in stacks for each in patches.with_patches(table, request, stack)
        ]
        self.reasons = list(filter(None, map(self._card_reason, request.capabilities)))
        if not pool:
            formula = request.formula + " without CUDA" * (not request.capabilities)
            self.reasons.append(table.say("no_stack", formula=formula, os=request.os))
        for test in _TESTS if pool else ():
            passing = [stack for stack in pool if not self._objection(test, stack)]
            # A range avoids a release that is reported to fail, but takes it, with a warning, where it has no other.
            self.reasons += (
                [] if passing or (self._wanted and test in _WARNINGS) else self._reasons(test, pool)
            )
            pool = passing or pool
        self.fitting = [] if self.reasons else pool
        self.plan = Plan(table, pool[0], request) if self.fitting else None

    def answer(self) -> Dict[str, Any]:
        """What `--json` prints."""
        if self.plan:
            return {
                **self.plan.facts(),
                "passed_over": self._passed_over(self.plan),
                "unlock": self._unlock(self.plan),
            }
        codes, offers = (
            [reason.code for reason in self.reasons],
            [self._offer(plan) for plan in self.nearest()],
        )
        return {
            "error": self._say("refusal"),
            "reasons": self.reasons,
            "codes": codes,
            "nearest": offers,
        }

    def nearest(self) -> List[Plan]:
        """For a refused request, the least change that serves all the cards; failing that, one for each card."""
        if not self._cards and self._request.capabilities:
            return []
        together = self._relaxed(self._cards)
        return (
            [together]
            if together
            else list(filter(None, (self._relaxed([card]) for card in self._cards)))
        )

    def _card_reason(self, card: str) -> Optional[Sentence]:
        facts, driver = self._table.cards.get(card), self._request.driver
        if facts is None:
            if card in self._table.cuda_releases or 9 <= numbers(card)[0] < 20:
                return self._say("is_cuda", card=card)
            served = [each for each, row in self._table.cards.items() if not row.instead]
            below = [each for each in served if numbers(each) < numbers(card)]
            return self._say(
                "unknown", card=card, near=" and ".join(below[-1:] + served[len(below) :][:1])
            )
        words = {"card": card, "architecture": facts.architecture}
        if facts.instead:
            return self._say("instead", instead=facts.instead, **words)
        if driver and facts.last_driver and numbers(driver)[0] > facts.last_driver:
            return self._say("dropped", driver=driver, last=facts.last_driver, **words)
        return None

    def _objection(self, test: str, stack: Stack) -> Optional[Sentence]:
        request, say = self._request, self._say
        if test in _WARNINGS and self._wanted and not self._wanted.is_range:
            return None
        if test == "release" and self._wanted and stack.tensorflow not in self._wanted:
            return say("other_release", release=request.release)
        if test == "source" and request.source and not stack.build:
            return say("not_source")
        if test == "cards":
            whys = stack.cells(self._cards, "why")
            return (
                Sentence("; ".join(whys.values()), str(stack.verdicts[next(iter(whys))].code))
                if whys
                else self._gap(stack)
            )
        if (
            test in _LIBRARIES
            and getattr(request, test)
            and not _matches(getattr(request, test), getattr(stack, test))
        ):
            return say(f"other_{test}", asked=getattr(request, test))
        if test == "avx" and stack.avx and not request.avx:
            return say("avx")
        if test == "driver" and request.driver and _older(request.driver, self._oldest(stack)):
            return say("old_driver", oldest=self._oldest(stack), driver=request.driver)
        if test == "reported":
            for card, warning in stack.cells(self._cards, "warning").items():
                return say(
                    "reported",
                    card=card,
                    warning=warning,
                    formula=request.formula,
                    series=stack.series,
                )
        if test == "virtual" and request.virtual in stack.virtual:
            return say(
                "virtual",
                failure=stack.virtual[request.virtual],
                formula=request.formula,
                series=stack.series,
            )
        return None

    def _gap(self, stack: Stack) -> Optional[Sentence]:
        """Mixed cards share one driver."""
        for card, last in self._table.last_drivers(self._cards).items():
            if numbers(self._oldest(stack))[0] > last:
                return self._say(
                    "no_common_driver", oldest=self._oldest(stack), card=card, last=last
                )
        return None

    def _title(self, stack: Stack) -> str:
        return stack.title_for(self._cards, self._request.edition)

    def _oldest(self, stack: Stack) -> str:
        return max(["0", *stack.cells(self._cards, "driver").values()], key=numbers)

    def _reasons(self, test: str, pool: List[Stack]) -> List[Sentence]:
        request, say = self._request, self._say
        if test == "release" and self._wanted:
            return self._no_release(self._wanted, pool)
        if test == "source":
            return [
                say(
                    "no_source",
                    formula=request.formula,
                    release=_listed(_best_patches(pool), "tensorflow"),
                )
            ]
        if test == "cards":
            return self._unserved(pool)
        if test in _LIBRARIES:
            words = {
                "what": _LIBRARIES[test],
                "asked": getattr(request, test),
                "have": _listed(pool, test),
            }
            whys = [
                self._objection("cards", stack)
                for stack in self._offered
                if not self._objection(test, stack)
            ]
            return [
                say("pin_declines", why=whys[0], **words)
                if whys and all(whys)
                else say("no_pin", **words)
            ]
        if test == "avx":
            return [say("no_avx", stack=self._title(pool[0]))]
        if test == "driver":
            stack = min(pool, key=lambda each: numbers(self._oldest(each)))
            return [
                say(
                    "no_driver",
                    driver=request.driver,
                    stack=self._title(stack),
                    oldest=self._oldest(stack),
                )
            ]
        return [
            say("no_default", stack=self._title(pool[0]), objection=self._objection(test, pool[0]))
        ]

    def _no_release(self, wanted: Specifier, pool: List[Stack]) -> List[Sentence]:
        """A request for a patch is shown the patches of that series, and any other the locked releases."""
        request = self._request
        others = {
            each.version: each
            for stack in pool
            for each in patches.others(self._table, request, stack)
        }
        left_out = [each for each in others.values() if each.version in wanted and each.left_out]
        if left_out:
            return [
                self._say("left_out", release=each.version, why=each.left_out) for each in left_out
            ]
        series = Specifier(".".join(wanted.anchor.split(".")[:2]))
        served = [stack.tensorflow for stack in pool] + [
            v for v, each in others.items() if not each.left_out
        ]
        near = (
            {version for version in served if version in series}
            if others and wanted.is_exact
            else set()
        )
        have = ", ".join(sorted(near or {stack.tensorflow for stack in pool}, key=sort_key))
        return [
            self._say(
                "no_release",
                formula=request.formula,
                release=request.release,
                os=request.os,
                have=have,
            )
        ]

    def _unserved(self, pool: List[Stack]) -> List[Sentence]:
        request, best = self._request, pool[0]
        scope = "source build" if request.source else "stack"
        scope += f" of {request.formula}" + (f" {request.release}" if request.release else "")
        cards = [card for card in self._cards if all(stack.verdicts[card].why for stack in pool)]
        reasons = [
            self._say(
                "no_card", scope=scope, card=c, stack=self._title(best), why=best.verdicts[c].why
            )
            for c in cards
        ]
        advice = dict.fromkeys(best.cells(cards, "advice").values() if request.release else ())
        reasons += [Sentence(text, "advice") for text in advice]
        return reasons or [self._say("no_mix", scope=scope, cards=" and ".join(self._cards))]

    def _passed_over(self, plan: Plan) -> List[Dict[str, str]]:
        """The stacks that would have been preferred, less those that the formula's name or the route rules out."""
        entries = []
        ahead = itertools.takewhile(lambda each: each is not plan.stack, self._offered)
        allowed = [
            each
            for each in ahead
            if not (self._objection("release", each) or self._objection("source", each))
        ]
        for stack in _best_patches(allowed):
            whys = list(filter(None, (self._objection(test, stack) for test in _TESTS)))
            entries.append(
                {
                    "stack": self._title(stack),
                    "id": stack.id,
                    "why": "; ".join(whys),
                    "code": whys[0].code,
                }
            )
        return entries

    def _unlock(self, plan: Plan) -> Optional[str]:
        better = Choice(self._table, self._request._replace(driver=None)).plan
        if better is None or better.stack == plan.stack:
            return None
        return self._say("unlock", oldest=better.oldest_driver, stack=better.title)

    def _relaxed(self, cards: List[str]) -> Optional[Plan]:
        pins = [pin for pin in _UNPINNED if getattr(self._request, pin)]
        subsets = [
            subset
            for count in range(len(pins) + 1)
            for subset in itertools.combinations(pins, count)
        ]
        for driver, dropped in itertools.product((self._request.driver, None), subsets):
            changes = {pin: _UNPINNED[pin] for pin in dropped}
            choice = Choice(
                self._table,
                self._request._replace(capabilities=tuple(cards), driver=driver, **changes),
            )
            if choice.plan:
                return (
                    self._closest(choice.plan, choice.fitting)
                    if "release" in dropped
                    else choice.plan
                )
        return None

    def _closest(self, default: Plan, stacks: List[Stack]) -> Plan:
        """Code that was written for one release runs best on the next: its series, a later one, else an earlier."""
        asked = numbers(Specifier(str(self._request.release)).anchor)[:2]
        later = [
            stack
            for stack in stacks
            if stack.route == default.stack.route and numbers(stack.series) >= asked
        ]
        stack = min(later, key=lambda each: numbers(each.series), default=default.stack)
        return (
            default
            if stack is default.stack
            else Plan(self._table, stack, default.request._replace(release=stack.series))
        )

    def _offer(self, plan: Plan) -> str:
        last = min(self._table.last_drivers(plan.request.capabilities).values(), default=None)
        key = (
            ("driver_range" if last else "driver_from")
            if plan.oldest_driver
            else ("driver_until" if last else None)
        )
        changed = self._request.driver != plan.request.driver
        driver = self._say(key, oldest=plan.oldest_driver, last=last) if key and changed else ""
        return self._say("nearest", stack=plan.title, driver=driver, command=plan.command)


def after(table: Table, request: Request, failed: str) -> Optional[Plan]:
    """The plan to try when that stack has failed on the machine of this request, with a command that chooses it."""
    free = request._replace(**_UNPINNED)
    later = [
        stack.id for stack in itertools.dropwhile(lambda stack: stack.id != failed, table.stacks)
    ][1:]
    for stack in (stack for stack in Choice(table, free).fitting if stack.id in later):
        named = free._replace(release=stack.series, source=bool(stack.build))
        for each in (
            named,
            named._replace(cuda=stack.cuda),
            named._replace(cuda=stack.cuda, cudnn=stack.cudnn),
        ):
            plan = Choice(table, each).plan
            if plan and plan.stack.id == stack.id:
                return plan
    return None


def _matches(asked: str, version: str) -> bool:
    """12 and 12.5.82 both match 12.5."""
    return all(
        a == b
        for a, b in zip(numbers(asked), numbers(version if "." in version else f"{version}.0"))
    )


def _older(driver: str, oldest: str) -> bool:
    """A bare branch, such as 525, stands for its latest release."""
    return numbers(driver) < numbers(oldest)[: len(numbers(driver))]


def _best_patches(stacks: List[Stack]) -> List[Stack]:
    return [next(same) for _, same in itertools.groupby(stacks, lambda stack: stack.id)]


def _listed(stacks: List[Stack], key: str) -> str:
    return ", ".join(sorted({getattr(stack, key) for stack in stacks}, key=sort_key))
