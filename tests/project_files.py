"""Writes the files of a project, and shows what setup reads from them."""

import json

from tfgpu_cli.setup.reading import project


def reader_in(folder):
    def write_and_read(files, *named, groups=(), trusted=False):
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        return project.read(folder, [folder / name for name in named], groups, trusted)

    return write_and_read


def asked(found, python="3.9"):
    return [f"{entry.location} {entry}" for entry in found.requirements if entry.applies_on(python)]


def wanted(found, python="3.9"):
    """Returns the requirements as text, without the constraints."""
    entries = [entry for entry in found.requirements if not entry.constraint]
    return {str(entry) for entry in entries if entry.applies_on(python)}


def skipped(found):
    return [f"{entry.location} {entry.requirement}" for entry in found.untranslated]


def reasons(found):
    return " ".join(f"{entry.requirement}: {entry.why}." for entry in found.untranslated)


def notebook(*cells):
    sources = [{"cell_type": "code", "source": cell.splitlines(keepends=True)} for cell in cells]
    return json.dumps({"cells": sources}, indent=1)
