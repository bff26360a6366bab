"""Describes a plan in words."""

import itertools
import math
from typing import Dict, List, Tuple

from tfgpu_cli import console
from tfgpu_cli.choice.plan import Plan
from tfgpu_cli.choice.planner import Planner


def how_to_install(plan: Plan) -> List[str]:
    """Returns the plan's title, and the commands with which this user can install it."""
    reader = plan.table.reader
    title = f"{console.paint(plan.title, 'bold')}, with Python {plan.stack.python}."
    command = f"  {plan.command}"
    if reader.has_homebrew and not plan.is_other_patch:
        return [f"{title} To install it:", command]
    if plan.needs_homebrew:
        return [f"{title} Only Homebrew (https://brew.sh) can install it:", command]

    lines = [f"{title} To install it for the project in this folder:", command]
    if plan.stack.libraries == "pip" and not plan.stack.runtime:
        export = reader.command("export", "tfgpu-stack", *plan.options)
        lines += ["Or, as a package for uv, pip or Poetry:", f"  {export}"]
    return lines


def describe(planner: Planner, plan: Plan) -> List[str]:
    """Returns the lines that say what the plan is for, what it costs, and why it was chosen."""
    facts = planner.to_json(plan)
    lines = [_target(plan, planner.origin), _download(plan), plan.table.say(plan.evidence)]
    lines += plan.notes
    if plan.stack.build:
        lines.append(plan.table.say("hours"))
    lines += console.section("Warning", facts["warnings"])
    lines += console.section("Passed over", _passed_over(plan, facts["passed_over"]))
    if facts["unlock"]:
        lines.append(facts["unlock"])
    return lines


def _target(plan: Plan, origin: str) -> str:
    request = plan.request
    if not request.capabilities:
        return "For the CPU alone."
    text = f"For compute capability {', '.join(request.capabilities)} ({origin})"
    if request.driver:
        text += f", driver {request.driver}"
    if request.virtual:
        text += f", {plan.table.say(request.virtual)}"
    text += "."
    if plan.oldest_driver and not request.driver:
        text += f" It needs driver {plan.oldest_driver} or newer."
    return text


def _download(plan: Plan) -> str:
    download = plan.stack.downloads[plan.request.edition]
    if download["bytes"] >= 1e9:
        amount = f"{download['bytes'] / 1e9:.2f} GB"
    else:
        amount = f"{math.ceil(download['bytes'] / 1e6)} MB"

    if download["unmeasured"] == 1:
        amount += ", and 1 archive of unrecorded size"
    elif download["unmeasured"]:
        amount += f", and {download['unmeasured']} archives of unrecorded size"

    if plan.table.reader.has_homebrew:
        return f"Download: {amount}, less what is in Homebrew's cache."
    return f"Download: {amount}, less what is in the cache."


def _passed_over(plan: Plan, entries: List[Dict[str, str]]) -> List[str]:
    """Returns one line for each run of releases that share a reason."""
    stacks = {stack.id: stack for stack in plan.table.stacks}
    # Of one release's stacks, the last came closest to fitting, so its reason is the one to show.
    reasons: Dict[Tuple[str, str], str] = {}
    for entry in entries:
        stack = stacks[entry["id"]]
        reasons[stack.tensorflow, stack.route] = entry["why"]
    reasons.pop((plan.stack.locked, plan.stack.route), None)

    def route_and_reason(release_and_route: Tuple[str, str]) -> Tuple[str, str]:
        return release_and_route[1], reasons[release_and_route]

    lines = []
    for (route, reason), run in itertools.groupby(reasons, route_and_reason):
        span = _span([release for release, _ in run])
        if route == "source":
            span += " from source"
        lines.append(f"{span}: {reason}")
    return lines


def _span(newest_first: List[str]) -> str:
    if len(newest_first) == 1:
        return newest_first[0]
    if len(newest_first) == 2:
        return f"{newest_first[1]} and {newest_first[0]}"
    return f"{newest_first[-1]} to {newest_first[0]}"
