"""Kept for programs that import it. A refused Choice has the same offers in its answer."""

from collections.abc import Callable
from dataclasses import replace

from tfgpu.judging.choice import Choice
from tfgpu.judging.plan import Plan
from tfgpu.judging.request import Request

Search = Callable[[Request], list[Plan]]


def offers(request: Request, cards: list[str], search: Search) -> list[str]:
    loosest = [
        Request(capabilities=(card,), formula=request.formula, os=request.os) for card in cards
    ]
    plans = [
        plan
        for each in loosest or [replace(request, release=None, source=False)]
        for plan in search(each)
    ]
    return list(Choice(plans[0].table, request).answer().get("nearest", [])) if plans else []
