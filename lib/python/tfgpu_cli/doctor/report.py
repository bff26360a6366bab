"""The causes behind some findings, root first, each with a fix that its reader can follow."""

import re
from typing import Any, Dict, List, NamedTuple, Optional, Sequence

from tfgpu_cli import data, reader
from tfgpu_cli.choice.plan import Plan
from tfgpu_cli.choice.request import Request
from tfgpu_cli.choice.search import Search
from tfgpu_cli.choice.table import Table

FORMULA = "tensorflow-gpu"
REINSTALL = r"(?:(?<=brew reinstall )|(?<=brew upgrade ))tensorflow-gpu(?![@\w])"


class Finding(NamedTuple):
    """A sign of the cause `id`. `formula` is the keg that it concerns. `fix` comes before the cause's own."""

    id: str
    evidence: Optional[str] = None
    formula: Optional[str] = None
    fix: Optional[str] = None


class Cause(NamedTuple):
    id: str
    title: str
    why: str
    fix: str
    evidence: List[str]


class Report(NamedTuple):
    """`readers` are keys of the table's readers, such as "windows". `request` has the machine's cards, if known.
    `failed` is a stack that has just failed there, and is not offered again."""

    findings: Sequence[Finding]
    notes: Sequence[str] = ()
    readers: Sequence[str] = ()
    request: Optional[Request] = None
    failed: Optional[str] = None

    @property
    def causes(self) -> List[Cause]:
        """Without those that another one explains."""
        table = data.load("diagnoses")["causes"]
        ids = {each.id for each in self.findings}
        ids -= {effect for name in ids for effect in table[name]["explains"]}
        return [self._cause(name, entry) for name, entry in table.items() if name in ids]

    def _cause(self, name: str, entry: Dict[str, Any]) -> Cause:
        findings = [each for each in self.findings if each.id == name]
        formulae = list(dict.fromkeys(each.formula for each in findings if each.formula))
        known = data.load("diagnoses")["readers"]
        homebrew = bool(formulae) or (
            reader.current().has_homebrew and "no_homebrew" not in self.readers
        )
        readers = [
            key for key in known if (not homebrew if key == "no_homebrew" else key in self.readers)
        ]
        fixes = [
            *(each.fix for each in findings),
            *map(entry["fix_for"].get, readers),
            entry["fix"],
        ]
        step = " ".join(
            self._next_stack(entry["virtual"], formula, homebrew)
            for formula in formulae or [FORMULA]
        )
        offered = [fix.replace("{stack}", step) for fix in fixes if fix]
        # The most particular fix that the reader can follow, or else what we tell every such reader.
        blocked = [
            [key for key in readers if any(lack in fix for lack in known[key]["lacks"])]
            for fix in offered
        ]
        fix = offered[blocked.index([])] if [] in blocked else known[blocked[-1][0]]["fix"]
        fix = re.sub(REINSTALL, " ".join(formulae or [FORMULA]), fix).replace("{stack}", step)
        evidence = dict.fromkeys(each.evidence for each in findings if each.evidence)
        return Cause(name, entry["title"], entry["why"], as_typed(fix).strip(), list(evidence))

    def _next_stack(self, virtual: Optional[str], formula: str, homebrew: bool) -> str:
        if not (self.request and self.request.capabilities):
            variable, option = (
                (f"HOMEBREW_TFGPU_VIRTUAL={virtual} ", f" --virtual={virtual}")
                if virtual
                else ("", "")
            )
            anywhere: str = data.load("diagnoses")["next_stack"][
                "homebrew" if homebrew else "no_homebrew"
            ]
            return anywhere.format(variable=variable, option=option)
        family, _, release = formula.partition("@")
        request = (
            self.request._replace(virtual=virtual, stated=("virtual",)) if virtual else self.request
        )
        same, newest = (
            Search(Table.default(), request._replace(formula=family, release=r))
            for r in (release or None, None)
        )
        plan, cards = same.plan or newest.plan, " and ".join(request.capabilities)
        if not plan:
            return " ".join(
                ["No stack serves this card with this driver.", *map(str, newest.reasons)]
            )
        advice = (
            f"The plan for compute capability {cards} is {plan.title}. {how_to_get(plan, homebrew)}"
        )
        return "" if plan.stack.id == self.failed else advice


def as_typed(advice: str) -> str:
    return advice.replace("`tfgpu ", f"`{reader.current().program} ")


def how_to_get(plan: Plan, homebrew: bool) -> str:
    """`brew reinstall` also installs a formula that is not there."""
    if homebrew or plan.needs_homebrew:
        run = "Run" if homebrew else "It takes Homebrew to install it: run"
        return f"{run} `{plan.brew_command.replace('brew install', 'brew reinstall')}`."
    options = " ".join(plan.options)
    setup = f"run `tfgpu setup {options}` in your project, which makes a new environment from its requirements."
    if data.load("packages")["stacks"][plan.stack.id].get("refusal"):
        return f"To get it, {setup}"
    return f"Run `tfgpu export tfgpu-stack {options}`, then `pip install ./tfgpu-stack` (or `uv add`). Or {setup}"
