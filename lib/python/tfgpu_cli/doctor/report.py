"""Turns findings into causes, root first, each with a fix that its reader can follow."""

import re
from typing import Any, Dict, List, NamedTuple, Optional, Sequence

from tfgpu_cli import data, reader
from tfgpu_cli.bounds import Removal
from tfgpu_cli.choice.plan import Plan
from tfgpu_cli.choice.request import Request
from tfgpu_cli.choice.search import Search
from tfgpu_cli.choice.table import Table
from tfgpu_cli.doctor import remedy
from tfgpu_cli.doctor.environment import Environment

_DEFAULT_FORMULA = "tensorflow-gpu"
# The fixes in the table name the default formula, where the user may have another.
_FORMULA_IN_FIX = re.compile(r"(?:(?<=brew reinstall )|(?<=brew upgrade ))tensorflow-gpu(?![@\w])")


class Finding(NamedTuple):
    """A sign of the cause `id`.

    `formula` is that of the keg that it concerns. `fix` is offered before the cause's own.
    `bounds` are alternatives that would each cure it, and how to meet them is told ahead of `fix`.
    """

    id: str
    evidence: Optional[str] = None
    formula: Optional[str] = None
    fix: Optional[str] = None
    bounds: Sequence[Removal] = ()


class Cause(NamedTuple):
    id: str
    title: str
    why: str
    fix: str
    evidence: List[str]


class Report(NamedTuple):
    """What an examination or a log has shown.

    `readers` are the kinds of user that the table knows and this one is, such as "windows".
    `request` has the machine's cards, if they are known. `failed` is a stack that has just failed
    there, and is not offered again. `environment` is the one in which the failure happened.
    """

    findings: Sequence[Finding]
    notes: Sequence[str] = ()
    readers: Sequence[str] = ()
    request: Optional[Request] = None
    failed: Optional[str] = None
    environment: Environment = Environment()

    @property
    def causes(self) -> List[Cause]:
        """The causes that were found, in the table's order, less those that another explains."""
        table = data.load("diagnoses")["causes"]
        found = {finding.id for finding in self.findings}
        explained = {effect for name in found for effect in table[name]["explains"]}
        roots = found - explained
        return [self._cause(name, entry) for name, entry in table.items() if name in roots]

    def _cause(self, name: str, entry: Dict[str, Any]) -> Cause:
        findings = [finding for finding in self.findings if finding.id == name]
        evidence = _distinct([finding.evidence for finding in findings])
        return Cause(name, entry["title"], entry["why"], self._fix(entry, findings), evidence)

    def _fix(self, entry: Dict[str, Any], findings: List[Finding]) -> str:
        installed = _distinct([finding.formula for finding in findings])
        formulae = installed or [_DEFAULT_FORMULA]
        keeps_off_homebrew = "no_homebrew" in self.readers or self.environment.is_setups
        could_use_homebrew = reader.current().has_homebrew and not keeps_off_homebrew
        uses_homebrew = bool(installed) or could_use_homebrew
        readers = self._readers(uses_homebrew)

        most_particular_first = [
            *(self._own_fix(finding) for finding in findings),
            *(entry["fix_for"].get(kind) for kind in readers),
            entry["fix"],
        ]
        next_stack = " ".join(
            self._next_stack(entry["virtual"], formula, uses_homebrew) for formula in formulae
        )
        fixes = [fix.replace("{stack}", next_stack) for fix in _distinct(most_particular_first)]
        fix = _first_to_follow(fixes, readers)
        fix = _FORMULA_IN_FIX.sub(" ".join(formulae), fix)
        return as_typed(fix.replace("{stack}", next_stack), self.environment).strip()

    def _own_fix(self, finding: Finding) -> Optional[str]:
        if not finding.bounds:
            return finding.fix
        return f"{remedy.advice(finding.bounds, self.environment)} {finding.fix or ''}"

    def _readers(self, uses_homebrew: bool) -> List[str]:
        """Returns the kinds of user that this one is, in the table's order."""
        kinds = set(self.readers) - {"no_homebrew"}
        if not uses_homebrew:
            kinds.add("no_homebrew")
        if self.environment.is_setups:
            kinds.add("setup")
        return [kind for kind in data.load("diagnoses")["readers"] if kind in kinds]

    def _next_stack(self, virtual: Optional[str], formula: str, uses_homebrew: bool) -> str:
        """Returns what {stack} stands for in a fix: which stack to install, and how."""
        request = self.request
        if not request or not request.capabilities:
            return _stack_for_unknown_card(virtual, uses_homebrew, self.environment)
        if virtual:
            request = request._replace(virtual=virtual, stated=("virtual",))
        family, _, series = formula.partition("@")
        newest = Search(Table.default(), request._replace(formula=family, release=None))
        plan = newest.plan
        if series:
            same_series = request._replace(formula=family, release=series)
            plan = Search(Table.default(), same_series).plan or plan
        if not plan:
            reasons = [str(reason) for reason in newest.reasons]
            return " ".join(["No stack serves this card with this driver.", *reasons])
        failed = Table.default().stack(self.failed or "")
        if failed and plan.stack.id == failed.id:
            return ""
        cards = " and ".join(request.capabilities)
        return (
            f"The plan for compute capability {cards} is {plan.title}. "
            f"{how_to_get(plan, uses_homebrew, self.environment)}"
        )


def as_typed(advice: str, environment: Environment) -> str:
    """Returns the advice with each `tfgpu` command as this user types it for this environment."""
    advice = advice.replace("`tfgpu setup", f"`{environment.setup}")
    return advice.replace("`tfgpu ", f"`{reader.current().program} ")


def how_to_get(plan: Plan, uses_homebrew: bool, environment: Environment) -> str:
    """Returns the sentences that say how to install a plan."""
    # `brew reinstall` also installs a formula that is not there.
    reinstall = plan.brew_command.replace("brew install", "brew reinstall")
    if uses_homebrew:
        return f"Run `{reinstall}`."
    if plan.needs_homebrew:
        return f"It takes Homebrew to install it: run `{reinstall}`."
    if environment.is_setups:
        return _how_to_move(plan)
    options = " ".join(plan.options)
    setup = (
        f"run `tfgpu setup {options}` in your project, "
        "which makes a new environment from its requirements."
    )
    if data.load("packages")["stacks"][plan.stack.id].get("refusal"):
        return f"To get it, {setup}"
    return (
        f"Run `tfgpu export tfgpu-stack {options}`, "
        f"then `pip install ./tfgpu-stack` (or `uv add`). Or {setup}"
    )


def _how_to_move(plan: Plan) -> str:
    """Without --tensorflow, setup would take the release that the project asks for once more."""
    others = [option for option in plan.options if not option.startswith("--tensorflow=")]
    options = " ".join([f"--tensorflow={plan.stack.series}", *others])
    return (
        f"Run `tfgpu setup {options}` in your project. With `--nearest` in place of "
        "`--tensorflow`, it stays as near to the project's own release as the card allows."
    )


def _stack_for_unknown_card(
    virtual: Optional[str], uses_homebrew: bool, environment: Environment
) -> str:
    advice: Dict[str, str] = data.load("diagnoses")["next_stack"]
    if uses_homebrew:
        template = advice["homebrew"]
    elif environment.is_setups and "setup" in advice:
        template = advice["setup"]
    else:
        template = advice["no_homebrew"]
    if not virtual:
        return template.format(variable="", option="")
    return template.format(
        variable=f"HOMEBREW_TFGPU_VIRTUAL={virtual} ", option=f" --virtual={virtual}"
    )


def _first_to_follow(fixes: List[str], readers: List[str]) -> str:
    """Returns the first fix that names nothing that these kinds of user lack.

    If there is none, it returns what the table tells every user of the kind that is in the way.
    """
    table = data.load("diagnoses")["readers"]
    in_the_way: List[str] = []
    for fix in fixes:
        in_the_way = [kind for kind in readers if any(word in fix for word in table[kind]["lacks"])]
        if not in_the_way:
            return fix
    return str(table[in_the_way[0]]["fix"])


def _distinct(texts: List[Optional[str]]) -> List[str]:
    """Returns each text that is not empty, once."""
    return list(dict.fromkeys(text for text in texts if text))
