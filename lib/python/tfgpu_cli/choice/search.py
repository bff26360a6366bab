"""Searches the table of verdicts for the stacks that fit a request."""

import itertools
from typing import Any, Dict, Iterator, List, Optional

from tfgpu_cli.choice import patches
from tfgpu_cli.choice.conditions import Conditions
from tfgpu_cli.choice.plan import Plan
from tfgpu_cli.choice.refusal import Refusal
from tfgpu_cli.choice.request import Request
from tfgpu_cli.choice.table import Sentence, Stack, Table
from tfgpu_cli.releases import Specifier
from tfgpu_cli.versions import numbers

# Each pin of a request with its value when it is not set, in the order in which they are relaxed.
_UNPINNED: Dict[str, Any] = {
    "major": None,
    "cudnn": None,
    "cuda": None,
    "release": None,
    "source": False,
}
# An unknown capability with one of these major numbers is more likely a CUDA version.
_CUDA_LIKE_MAJORS = range(9, 20)


class Search:
    """Finds `plan`, which is None if there are `reasons` to refuse the request.

    `fitting` is every stack that would do, the best first. Where the request names releases, a
    stack is there once for each of its patches among them. Those that need forward compatibility
    come last, so that it never changes the plan for a request that has one without it.
    """

    def __init__(self, table: Table, request: Request) -> None:
        self._table = table
        self._request = request
        self._cards = table.served(request.capabilities)
        offered: List[Stack] = []
        for stack in table.stacks:
            if stack.os == request.os and request.edition in stack.downloads:
                offered += patches.with_patches(table, request, stack)
        self._choose_among(offered)

        # The C library has no import at which it could prove its values.
        if not request.forward_compatible or request.formula != "tensorflow-gpu":
            return
        forward = [stack.forward_to(self._cards) for stack in offered]
        if self.plan is None:
            self._choose_among(forward)
            return
        for stack in forward:
            is_further = stack.cells(self._cards, "forward_compatible")
            if is_further and not self._conditions.objections(stack):
                self.fitting.append(stack)

    def _choose_among(self, offered: List[Stack]) -> None:
        table = self._table
        request = self._request
        self._offered = offered
        self._conditions = Conditions(table, request, offered)
        card_reasons = [self._card_reason(card) for card in request.capabilities]
        self.reasons = [reason for reason in card_reasons if reason]
        remaining = self._narrow()

        self.fitting: List[Stack] = []
        self.plan: Optional[Plan] = None
        if not self.reasons:
            self.fitting = list(remaining)
            self.plan = Plan(table, remaining[0], request)

    def to_json(self) -> Dict[str, Any]:
        """Returns what `--json` prints, for a plan or for a refusal."""
        if self.plan is None:
            return self.refusal().to_json()
        return {
            **self.plan.facts(),
            "passed_over": self._passed_over(self.plan),
            "unlock": self._gain_from_newer_driver(self.plan),
        }

    def refusal(self) -> Refusal:
        """Returns the error to raise when there is no plan."""
        on_request = self._nearest_on_request()
        reasons = self.reasons + [plan.condition for plan in on_request]
        offers = [self._offer(plan) for plan in on_request + self.nearest()]
        return Refusal(self._table.say("refusal"), reasons, offers)

    def nearest(self) -> List[Plan]:
        """Returns the plan that serves all the cards with the least change, or one for each."""
        cards = self._cards
        if self._request.capabilities and not cards:
            return []
        together = self._relaxed_plan(cards)
        if together:
            return [together]
        separate = [self._relaxed_plan([card]) for card in cards]
        return [plan for plan in separate if plan]

    def _nearest_on_request(self) -> List[Plan]:
        """Returns the plans that would be the nearest with forward compatibility."""
        could_help = any(stack.cells(self._cards, "on_request") for stack in self._offered)
        if self._request.forward_compatible or not could_help:
            return []
        search = Search(self._table, self._request._replace(forward_compatible=True))
        return [plan for plan in search.nearest() if plan.forward_compatible]

    def _narrow(self) -> List[Stack]:
        """Applies the conditions in turn, and returns the stacks that are left.

        A condition that would leave none adds its reasons instead, so that a refusal has them all.
        """
        request = self._request
        if not self._offered:
            formula = request.formula
            if not request.capabilities:
                formula += " without CUDA"
            self.reasons.append(self._table.say("no_stack", formula=formula, os=request.os))
            return []

        remaining = self._offered
        for condition in self._conditions.in_order:
            passing = [stack for stack in remaining if not condition.objection(stack)]
            if passing:
                remaining = passing
            else:
                self.reasons += condition.reasons(remaining)
        return remaining

    def _card_reason(self, card: str) -> Optional[Sentence]:
        """Says why a card is refused whatever the stack, if it is."""
        facts = self._table.cards.get(card)
        if facts is None:
            return self._unknown_card(card)
        words = {"card": card, "architecture": facts.architecture}
        if facts.instead:
            return self._table.say("instead", instead=facts.instead, **words)
        driver = self._request.driver
        if facts.is_dropped_by(driver):
            return self._table.say("dropped", driver=driver, last=facts.last_driver, **words)
        return None

    def _unknown_card(self, card: str) -> Sentence:
        if card in self._table.cuda_releases or numbers(card)[0] in _CUDA_LIKE_MAJORS:
            return self._table.say("is_cuda", card=card)
        served = self._table.served(self._table.cards)
        below = [other for other in served if numbers(other) < numbers(card)]
        above = served[len(below) :]
        return self._table.say("unknown", card=card, near=" and ".join(below[-1:] + above[:1]))

    def _passed_over(self, plan: Plan) -> List[Dict[str, str]]:
        """Lists the preferred stacks that did not fit, of the release and route that were asked."""
        preferred = itertools.takewhile(lambda stack: stack is not plan.stack, self._offered)
        asked_for = [stack for stack in preferred if self._conditions.is_asked_for(stack)]
        entries = []
        for stack in patches.best_of_each_stack(asked_for):
            objections = self._conditions.objections(stack)
            entries.append(
                {
                    "stack": self._conditions.title(stack),
                    "id": stack.id,
                    "why": "; ".join(objections),
                    "code": objections[0].code,
                }
            )
        return entries

    def _gain_from_newer_driver(self, plan: Plan) -> Optional[str]:
        better = Search(self._table, self._request._replace(driver=None)).plan
        if better is None or better.stack == plan.stack:
            return None
        return self._table.say("unlock", oldest=better.oldest_driver, stack=better.title)

    def _relaxed_plan(self, cards: List[str]) -> Optional[Plan]:
        """Returns the plan for these cards that changes the request least."""
        for request in _relaxations(self._request._replace(capabilities=tuple(cards))):
            search = Search(self._table, request)
            if search.plan is None:
                continue
            if self._request.release and not request.release:
                return _closest_release(self._request.release, search.plan, search.fitting)
            return search.plan
        return None

    def _offer(self, plan: Plan) -> str:
        drivers = ""
        if plan.request.driver != self._request.driver:
            drivers = self._driver_range(plan)
        key = "nearest_on_request" if plan.forward_compatible else "nearest"
        return self._table.say(key, stack=plan.title, driver=drivers, command=plan.command)

    def _driver_range(self, plan: Plan) -> str:
        oldest = plan.oldest_driver
        last = min(self._table.last_drivers(plan.request.capabilities).values(), default=None)
        if oldest and last:
            return self._table.say("driver_range", oldest=oldest, last=last)
        if oldest:
            return self._table.say("driver_from", oldest=oldest)
        if last:
            return self._table.say("driver_until", last=last)
        return ""


def held_to_major(table: Table, request: Request, installed: str) -> Request:
    """Returns a keg's request, held to the major version of its release if it would leave that.

    Programs for one major version do not run on the next, so the user has to ask for that step.
    """
    major = numbers(installed)[0]
    plan = Search(table, request).plan
    if plan and numbers(plan.stack.tensorflow)[0] > major:
        return request._replace(major=major)
    return request


def after(table: Table, request: Request, failed: str) -> Optional[Plan]:
    """Returns the plan to try once the stack with the id `failed` has failed for this request.

    The plan's request has as few pins as will choose its stack.
    """
    failed_stack = table.stack(failed)
    if not failed_stack:
        return None
    ids = [stack.id for stack in table.stacks]
    less_preferred = ids[ids.index(failed_stack.id) + 1 :]

    unpinned = request._replace(**_UNPINNED)
    for stack in Search(table, unpinned).fitting:
        if stack.id not in less_preferred:
            continue
        by_series = unpinned._replace(release=stack.series, source=bool(stack.build))
        by_cuda = by_series._replace(cuda=stack.cuda)
        by_cudnn = by_cuda._replace(cudnn=stack.cudnn)
        for pinned in (by_series, by_cuda, by_cudnn):
            plan = Search(table, pinned).plan
            if plan and plan.stack.id == stack.id:
                return plan
    return None


def _relaxations(request: Request) -> Iterator[Request]:
    """Yields the request with more and more pins dropped, and then the same with any driver."""
    pins = [pin for pin, unset in _UNPINNED.items() if getattr(request, pin) is not unset]
    for driver in (request.driver, None):
        for count in range(len(pins) + 1):
            for dropped in itertools.combinations(pins, count):
                yield request._replace(driver=driver, **{pin: _UNPINNED[pin] for pin in dropped})


def _closest_release(release: str, default: Plan, fitting: List[Stack]) -> Plan:
    """Returns the plan with the first series from `release` on, or else the default plan.

    Code that was written for one release runs best on the next one.
    """
    asked = numbers(Specifier(release).anchor)[:2]
    same_route = [stack for stack in fitting if stack.route == default.stack.route]
    later = [stack for stack in same_route if numbers(stack.series) >= asked]
    closest = min(later, key=lambda stack: numbers(stack.series), default=default.stack)
    if closest is default.stack:
        return default
    return Plan(default.table, closest, default.request._replace(release=closest.series))
