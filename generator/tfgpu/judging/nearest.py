"""What to offer in place of a refused request. lib/tfgpu/choice/nearest.rb is its twin."""

import itertools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from tfgpu.judging.plan import Plan
from tfgpu.judging.request import Request, numbers
from tfgpu.judging.sentences import say

_UNPINNED = {"cudnn": None, "cuda": None, "release": None, "source": False}

Search = Callable[[Request], list[Plan]]


def offers(request: Request, cards: list[str], search: Search) -> list[str]:
    """The least change that serves all the cards; failing that, one for each card."""
    if not cards and request.capabilities:
        return []
    together = _relaxed(request, tuple(cards), search)
    plans = [together] if together else [_relaxed(request, (card,), search) for card in cards]
    return [_offer(request, plan) for plan in plans if plan]


def _relaxed(request: Request, cards: tuple[str, ...], search: Search) -> Plan | None:
    pins = [pin for pin in _UNPINNED if getattr(request, pin)]
    subsets = [subset for count in range(len(pins) + 1) for subset in itertools.combinations(pins, count)]
    for driver, dropped in itertools.product((request.driver, None), subsets):
        changes: dict[str, Any] = {pin: _UNPINNED[pin] for pin in dropped}
        if plans := search(replace(request, capabilities=cards, driver=driver, **changes)):
            return _closest(str(request.release), plans) if "release" in dropped else plans[0]
    return None


def _closest(release: str, plans: list[Plan]) -> Plan:
    """Code that was written for one release runs best on the next: its series, a later one, else an earlier."""
    default, asked = plans[0], numbers(release)[:2]
    later = [
        plan for plan in plans if plan.stack.route == default.stack.route and numbers(plan.stack.series) >= asked
    ]
    plan = min(later, key=lambda each: numbers(each.stack.series), default=default)
    return plan if plan is default else replace(plan, request=replace(plan.request, release=plan.stack.series))


def _offer(request: Request, plan: Plan) -> str:
    driver = ""
    if request.driver != plan.request.driver:
        last = min(filter(None, (plan.table.cards[c].last_driver for c in plan.request.capabilities)), default=0)
        if plan.oldest_driver:
            driver = say("driver_range" if last else "driver_from", oldest=plan.oldest_driver, last=last)
        elif last:
            driver = say("driver_until", last=last)
    return say("nearest", stack=plan.title, driver=driver, command=plan.command)
