"""What setup says of its result, as JSON and in words."""

import shlex
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from tfgpu_cli import console, reader
from tfgpu_cli.setup import findings
from tfgpu_cli.setup.checking import Problem
from tfgpu_cli.setup.choosing import source_of
from tfgpu_cli.setup.findings import Findings
from tfgpu_cli.setup.preview import Preview
from tfgpu_cli.setup.steps import Chosen

Answer = dict[str, Any]
# Of each kind. The JSON has them all.
_SHOWN_PROBLEMS = 10


@dataclass(frozen=True)
class Result:
    """`packages` are those in the environment, each with its version."""

    answer: Answer
    packages: dict[str, str]
    problems: list[Problem]
    # "gpu" or "cpu" if verify has passed under the present conditions.
    verified: str | None = None
    was_built: bool = False
    # Only for a dry run.
    preview: Preview | None = None

    @property
    def stops_main_code(self) -> bool:
        return any(problem.main for problem in self.problems)


def to_json(result: Result, venv: Path) -> Answer:
    keys = result.answer | {
        "packages": dict(sorted(result.packages.items())),
        "problems": [asdict(problem) for problem in result.problems],
        "venv": str(venv),
        "verified": result.verified,
    }
    if result.preview:
        preview = result.preview
        keys["download"] = {"bytes": preview.download_bytes, "unmeasured": preview.unmeasured}
        keys["to_build"] = preview.to_build
    return keys


def answer(chosen: Chosen, found: Findings) -> Answer:
    """Returns the plan's keys together with setup's own."""
    changes = [
        *map(findings.to_json, chosen.selection.changes),
        *found.changes,
        *map(findings.to_json, chosen.project.untranslated),
        *map(findings.to_json, chosen.code.unread),
    ]
    return chosen.facts | {
        "python": found.python,
        **source_of(chosen.selection.asked),
        "files": chosen.project.files,
        "as_of": found.as_of,
        "changes": changes,
        "notes": [*chosen.selection.reasons, *chosen.facts["notes"], *found.notes, *_notes(chosen)],
        "warnings": chosen.facts["warnings"] + found.warnings,
    }


def in_words(result: Result) -> list[str]:
    """Returns the lines that say what was chosen, and what is wrong with side scripts."""
    said = result.answer
    lines = [console.paint(f"{said['title']}, on Python {said['python']}", "bold")]
    if said["source"]:
        lines.append(f"{said['source']} asks for {said['requirement']}.")
    if said["files"]:
        lines.append(f"Followed: {', '.join(said['files'])}.")
    capabilities = ", ".join(said["capabilities"])
    lines.append(f"For compute capability {capabilities}. Evidence: {said['evidence']}.")
    lines += said["notes"]
    lines += console.section("Not followed", [_change(change) for change in said["changes"]])
    lines += console.section("Warning", said["warnings"])
    lines += console.section("Lesser parts of the project lack", _problems(result, main=False))
    return lines


def dry_run(result: Result, preview: Preview) -> list[str]:
    """Returns the lines that only a dry run has."""
    packages = ", ".join(f"{name} {version}" for name, version in preview.packages.items())
    lines = console.section("The main code may lack", _problems(result, main=True))
    lines.append(f"Packages: {packages}.")
    if preview.to_build:
        lines.append(
            "These have no wheel, so they are built here, with a compiler if they have compiled "
            f"parts: {', '.join(preview.to_build)}. What they need in turn is not listed."
        )
    gigabytes = preview.download_bytes / 1e9
    size = f"{gigabytes:.1f} GB"
    if preview.unmeasured:
        size += f", and {preview.unmeasured} packages whose sizes the index does not give"
    lines.append(f"The download, with empty caches: {size}.")
    lines.append("Nothing was installed.")
    return lines


def not_ready(result: Result, venv: Path) -> str:
    """Returns the error for an environment in which the main code cannot run."""
    lines = console.section("The project's code cannot run yet", _problems(result, main=True))
    lines.append(f"The environment is kept. To work in it, run: source {_activate(venv)}")
    return "\n".join(lines)


def verdict(venv: Path, verified: str | None) -> str:
    if verified == "gpu":
        return "Verified: TensorFlow computes on the card."
    advice = f"On the machine with the card, run: {verify_command(venv)}"
    if verified == "cpu":
        return f"Verified on the CPU alone. {advice}"
    return f"Not verified. {advice}"


def verify_command(venv: Path) -> str:
    return reader.command("verify", "--python", _shown(venv))


def how_to_use(venv: Path, was_built: bool) -> str:
    state = "ready" if was_built else "up to date"
    return f"{_shown(venv)} is {state}. To use it, run: source {_activate(venv)}"


def _activate(venv: Path) -> str:
    return shlex.quote(str(_shown(venv) / "bin/activate"))


def _notes(chosen: Chosen) -> list[str]:
    selection = chosen.selection
    project = chosen.project
    notes = [*chosen.reading.notes, *project.source_notes()]
    if not (selection.asked or selection.plan.request.release or selection.reasons):
        notes.append("The project's files name no TensorFlow. --tensorflow chooses a release.")
    if project.packages:
        own = ", ".join(package.name or package.folder.name for package in project.packages)
        notes.append(
            f"The project's own {own} is installed, editable, which runs its build. "
            "--no-install-project leaves it out."
        )
    if project.taken_groups:
        notes.append(f"Extras and groups that are taken: {', '.join(project.taken_groups)}.")
    if project.offered:
        notes.append(f"--group adds any of: {', '.join(project.offered)}.")
    return notes


def _problems(result: Result, main: bool) -> list[str]:
    problems = [problem for problem in result.problems if problem.main == main]
    lines = [
        f"{problem.source}: {problem.name}: {problem.why.rstrip('.')}. {problem.fix}"
        for problem in problems[:_SHOWN_PROBLEMS]
    ]
    if len(problems) > _SHOWN_PROBLEMS:
        lines.append(f"And {len(problems) - _SHOWN_PROBLEMS} more, which --json lists.")
    return lines


def _change(change: Answer) -> str:
    what = change["requirement"]
    if change["instead"]:
        what += f" -> {change['instead']}"
    return f"{change['source']}: {what}: {change['why']}."


def _shown(folder: Path) -> Path:
    if folder.is_relative_to(Path.cwd()):
        return folder.relative_to(Path.cwd())
    return folder
