"""tfgpu's own files in an environment: the start-up code, stack.json, and the guard of pip and uv.

They change with tfgpu and with the cards, and are renewed without building the environment again.
"""

import shutil
from collections.abc import Mapping
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from tfgpu_cli.choice.plan import Plan
from tfgpu_cli.projects import package
from tfgpu_cli.setup import contents, dependencies, locks, names
from tfgpu_cli.setup.findings import Findings
from tfgpu_cli.setup.reading.listing import applies
from tfgpu_keg import guard, startup_code

# The folder in the environment with links to all of CUDA.
_CUDA = "cuda"


def description(plan: Plan, constraints: list[str], keras_2: bool, one_card: bool) -> str:
    """Returns the text of stack.json."""
    stack = plan.stack
    keys = {
        **package.find(stack.id).description,
        **package.served_by(plan),
        "title": plan.title,
        "tensorflow": stack.tensorflow,
        "rehearsed": stack.locked,
        "adapted": plan.adapted,
        "made_by": "setup",
        "cuda_folder": _CUDA,
        "constraints": constraints,
    }
    if keras_2:
        keys["keras_2"] = True
    if one_card:
        keys["one_card"] = True
    return package.description_text(keys)


def constraints(
    folder: Path, plan: Plan, findings: Findings, setups: Mapping[str, str]
) -> list[Requirement]:
    """Returns what other packages must keep to for TensorFlow's sake.

    `setups` are the versions that setup installed. A constraint that they do not meet is left out,
    since the project's own pins have won over it.
    """
    name = next(name for name in setups if name in names.TENSORFLOWS)
    tensorflow = contents.installed(folder)[name]._replace(version=setups[name])
    cuda = locks.versions(locks.cuda_wheels(plan))
    kept = []
    for line in guard.constraints(tensorflow, cuda, findings.constraints):
        try:
            requirement = Requirement(line)
        except InvalidRequirement:
            # Today's pip would refuse the whole file for it.
            continue
        name = dependencies.name_of(requirement)
        is_met = name not in setups or dependencies.allow([requirement], name, setups[name])
        if is_met and applies(requirement.marker, findings.python):
            requirement.marker = None
            kept.append(requirement)
    return kept


def renew(folder: Path, plan: Plan, findings: Findings, setups: Mapping[str, str]) -> list[Path]:
    """Brings the files up to date, and returns the paths of those that it wrote or removed."""
    site = contents.site_packages(folder)
    text = description(plan, findings.constraints, findings.keras_2, findings.one_card)
    changed = _renew_startup_code(site, text)
    lines = map(str, constraints(folder, plan, findings, setups))
    changed += map(Path, guard.install(str(folder), str(site), lines, protected=setups))
    return changed


def _renew_startup_code(site: Path, description: str) -> list[Path]:
    files = startup_code.for_stack(description)
    current = {site / name: content for name, content in files.items()}
    present = [*site.glob("tfgpu_stack/**/*.py"), *site.glob(startup_code.KERAS_2)]
    changed = [path for path in present if path not in current]
    for path in changed:
        path.unlink()
    for path, content in current.items():
        if not (path.is_file() and path.read_bytes() == content):
            startup_code.replace_file(path, content)
            changed.append(path)
    if any(path.suffix == ".py" for path in changed):
        for byte_code in list(site.glob("tfgpu_stack/**/__pycache__")):
            shutil.rmtree(byte_code)
    return changed
