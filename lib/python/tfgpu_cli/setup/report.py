"""What setup says of its result, as JSON and in words."""

import shlex
from pathlib import Path
from typing import Any

from tfgpu_cli import console, reader
from tfgpu_cli.setup import findings
from tfgpu_cli.setup.choosing import source_of
from tfgpu_cli.setup.findings import Findings
from tfgpu_cli.setup.steps import Chosen

Answer = dict[str, Any]


def answer(chosen: Chosen, found: Findings) -> Answer:
    """Returns the plan's keys together with setup's own."""
    changes = [
        *map(findings.to_json, chosen.selection.changes),
        *found.changes,
        *map(findings.to_json, chosen.project.untranslated),
    ]
    return chosen.facts | {
        "python": found.python,
        **source_of(chosen.selection.asked),
        "files": chosen.project.files,
        "as_of": found.as_of,
        "changes": changes,
        "notes": chosen.facts["notes"] + found.notes + _notes(chosen),
        "warnings": chosen.facts["warnings"] + found.warnings,
    }


def in_words(result: Answer) -> list[str]:
    """Returns the lines that are printed for an answer."""
    lines = [console.paint(f"{result['title']}, on Python {result['python']}", "bold")]
    if result["source"]:
        lines.append(f"{result['source']} asks for {result['requirement']}.")
    if result["files"]:
        lines.append(f"Followed: {', '.join(result['files'])}.")
    capabilities = ", ".join(result["capabilities"])
    lines.append(f"For compute capability {capabilities}. Evidence: {result['evidence']}.")
    lines += result["notes"]
    lines += console.section("Not followed", [_change(change) for change in result["changes"]])
    lines += console.section("Warning", result["warnings"])
    return lines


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
    activate = shlex.quote(str(_shown(venv) / "bin/activate"))
    return f"{_shown(venv)} is {state}. To use it, run: source {activate}"


def _notes(chosen: Chosen) -> list[str]:
    selection = chosen.selection
    notes = list(chosen.project.source_notes())
    if not selection.asked and not selection.plan.request.release:
        notes.append("The project's files name no TensorFlow. --tensorflow chooses a release.")
    if selection.oldest:
        notes.append(
            "The project sets no upper bound on TensorFlow, and old code often fails on a new "
            f"release. If it does, --tensorflow {selection.oldest} takes the oldest that it "
            "allows and the card runs."
        )
    if chosen.project.unused_groups:
        notes.append(f"--group adds any of: {', '.join(chosen.project.unused_groups)}.")
    return notes


def _change(change: Answer) -> str:
    what = change["requirement"]
    if change["instead"]:
        what += f" -> {change['instead']}"
    return f"{change['source']}: {what}: {change['why']}."


def _shown(folder: Path) -> Path:
    if folder.is_relative_to(Path.cwd()):
        return folder.relative_to(Path.cwd())
    return folder
