"""A plan in words."""

import itertools
import math
from typing import List

from tfgpu_cli import console
from tfgpu_cli.choice.decision import Decision
from tfgpu_cli.choice.plan import Plan


def describe(decision: Decision) -> List[str]:
    plan, say = decision.plan, decision.table.say
    lines = [_target(plan, decision.origin), _download(plan), say(plan.evidence), *plan.notes]
    lines += [say("hours")] if plan.stack.build else []
    lines += console.section("Warning", decision.answer["warnings"]) + console.section(
        "Passed over", _passed_over(decision)
    )
    return lines + list(filter(None, [decision.answer["unlock"]]))


def _target(plan: Plan, origin: str) -> str:
    request = plan.request
    if not request.capabilities:
        return "For the CPU alone."
    parts = [f"For compute capability {', '.join(request.capabilities)} ({origin})"]
    parts += filter(
        None,
        [
            request.driver and f"driver {request.driver}",
            request.virtual and plan.table.say(request.virtual),
        ],
    )
    needs = (
        f" It needs driver {plan.oldest_driver} or newer."
        if plan.oldest_driver and not request.driver
        else ""
    )
    return f"{', '.join(parts)}.{needs}"


def _download(plan: Plan) -> str:
    size, more = (
        plan.stack.downloads[plan.request.edition][key] for key in ("bytes", "unmeasured")
    )
    amount = f"{size / 1e9:.2f} GB" if size >= 1e9 else f"{math.ceil(size / 1e6)} MB"
    amount += f", and {more} archive{'s' * (more > 1)} of unrecorded size" if more else ""
    cache = "Homebrew's cache" if plan.table.reader.has_homebrew else "the cache"
    return f"Download: {amount}, less what is in {cache}."


def _passed_over(decision: Decision) -> List[str]:
    """One line for each run of releases that share a reason. Of one release's stacks, the last got furthest."""
    keys = {stack.id: (stack.tensorflow, stack.route) for stack in decision.table.stacks}
    whys = {keys[entry["id"]]: entry["why"] for entry in decision.answer["passed_over"]}
    whys.pop(keys[decision.plan.stack.id], None)
    lines = []
    for (route, why), run in itertools.groupby(whys, lambda key: (key[1], whys[key])):
        newest, *older = [release for release, _ in run]
        span = (" and " if len(older) == 1 else " to ").join([*older[-1:], newest])
        lines.append(f"{span}{' from source' * (route == 'source')}: {why}")
    return lines
