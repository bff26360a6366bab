"""A stack as the Python package tfgpu-stack.

generator/tfgpu/writing/stack_packages.py writes the facts that are read here.
"""

import json
from typing import Any, Dict, List, Mapping, NamedTuple, Optional

from tfgpu_cli import data, releases
from tfgpu_cli.choice.plan import Plan
from tfgpu_cli.choice.table import Table
from tfgpu_cli.errors import TfgpuError
from tfgpu_keg import startup_code

DESCRIPTION = "tfgpu_stack/stack.json"
MACHINES = ("none", "wsl2", "vgpu")
SENTENCES = {
    "done": (
        "Wrote {title}, for Python {pythons}. Add it to your project with one of:\n"
        "  uv add {folder}\n"
        "  pip install {folder}\n"
        "  poetry add {folder}\n"
        "Poetry solves for every Python that a project allows. "
        "If it objects, keep requires-python to those above."
    ),
    "refused": (
        "{title} cannot be a Python package: {cause}. "
        "Install it, and make an environment from the keg:\n"
        "  {install}\n"
        "  brew tfgpu venv .venv --formula {formula}"
    ),
    "taken": (
        "{folder} holds something else, and was left alone. Name a new folder, such as tfgpu-stack."
    ),
    "unwritable": (
        "{folder} cannot be written ({cause}). Fix that and run this again, or name another folder."
    ),
    "no_folder": "The folder's name is empty. Name one, such as tfgpu-stack.",
    "no_python": "libtensorflow is a C library, and has no Python package. Export tensorflow-gpu.",
}


class Package(NamedTuple):
    pythons: List[str]
    constraints: List[str]  # what keeps TensorFlow working
    files: Dict[str, str]
    refusal: Optional[str]  # why the stack cannot be exported

    @property
    def description(self) -> Dict[str, Any]:
        return dict(json.loads(self.files[DESCRIPTION]))


def find(stack: str) -> Package:
    if stack not in data.load("packages")["stacks"]:
        raise TfgpuError(f"The tap no longer has the stack {stack}. Run: brew upgrade")
    return Package(**data.load("packages")["stacks"][stack])


def of_keg(plan: Mapping[str, Any]) -> Package:
    """Returns the package for a keg's plan file, also if its stack has moved to a later patch."""
    stack = Table.default().stack(plan["stack"])
    # Only a stack that serves the keg's patch can speak for the keg.
    release = releases.load().get(plan["tensorflow"])
    if stack and release and stack.id in release.stacks:
        return find(stack.id)
    return find(plan["stack"])


def served_by(plan: Plan) -> Dict[str, Any]:
    """Returns the keys of stack.json that say which cards, drivers and machines a plan serves.

    A card with a reported failure, or one that needs the wheel adapted, is served only if the
    plan was made for it.
    """
    request = plan.request
    cards = {}
    for card, verdict in plan.stack.verdicts.items():
        needs_adapting = verdict.adapted and not plan.adapted
        if card in request.capabilities or not (verdict.why or verdict.warning or needs_adapting):
            cards[card] = verdict.driver
    machines = [
        kind for kind in MACHINES if kind == request.virtual or kind not in plan.stack.virtual
    ]
    return {
        "capabilities": list(request.capabilities),
        "serves": {"cards": cards, "machines": machines},
    }


def description_text(description: Mapping[str, object]) -> str:
    """Returns stack.json, with a key on each line so that diffs stay readable."""
    lines = ",\n".join(
        f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in description.items()
    )
    return f"{{\n{lines}\n}}\n"


def site_files(description: Mapping[str, object]) -> Dict[str, bytes]:
    """Returns the start-up code and the description that it reads, by their paths."""
    return startup_code.for_stack(description_text(description))
