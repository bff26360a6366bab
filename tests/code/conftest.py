import json
import textwrap

import pytest

from tfgpu_cli.setup.code import scanning


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


@pytest.fixture
def scan(project):
    """Writes files into the project and scans it. A list is a notebook's code cells."""

    def write_and_scan(files, skip=()):
        for name, content in files.items():
            if isinstance(content, list):
                cells = [{"cell_type": "markdown", "source": ["import prose"]}]
                cells += [{"cell_type": "code", "source": cell} for cell in content]
                content = json.dumps({"cells": cells})
            if isinstance(content, str):
                content = textwrap.dedent(content).lstrip("\n").encode()
            (project / name).parent.mkdir(parents=True, exist_ok=True)
            (project / name).write_bytes(content)
        return scanning.scan(project, skip)

    return write_and_scan
