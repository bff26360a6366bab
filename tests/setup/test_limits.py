"""No file of a project makes setup hang, run out of memory or end in a traceback."""

import json
import os
import resource
import subprocess
import sys

import pytest

from rubies import ROOT

TENSORFLOW = "tensorflow==2.8.0\n"
SPACES = " " * 100_000
# Processor time, which a busy machine does not stretch. Each case needs a small part of it.
CPU_SECONDS = 10
MEMORY_BYTES = 2**31


def limit_resources():
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))


@pytest.fixture
def project(tmp_path):
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


@pytest.fixture
def dry_run(project, tmp_path):
    """Writes files, and returns the JSON of a dry run with no network."""

    def run(files, *options):
        for name, text in files.items():
            (project / name).parent.mkdir(exist_ok=True)
            (project / name).write_text(text)
        command = [sys.executable, ROOT / "lib/python/tfgpu_cli", "setup", "--dry-run", "--json"]
        done = subprocess.run(
            [*command, "--cc", "8.6", "--driver", "580", *options],
            cwd=project,
            env={"HOME": str(tmp_path), "UV_OFFLINE": "1", "PIP_CONFIG_FILE": os.devnull},
            capture_output=True,
            text=True,
            preexec_fn=limit_resources,
            timeout=120,
        )
        assert done.returncode in (0, 2) and "Traceback" not in done.stderr, done.stderr[-2000:]
        return json.loads(done.stdout)

    return run


def numbered(template, count):
    """Returns a line for each number. `{n}` is the number, and `{m}` the one after it."""
    return "".join(template.format(n=n, m=n + 1) + "\n" for n in range(count))


PAST_A_LIMIT = {
    "deep YAML": ({"environment.yml": "dependencies: " + "[" * 2000 + "]" * 2000}, "nesting"),
    "deep TOML": ({"pyproject.toml": "a = " + "[" * 2000 + "]" * 2000}, "nesting"),
    "deep TOML key": ({"pyproject.toml": "a" + '."b c"' * 50_000 + " = 1"}, "nesting"),
    "deep setup.py": ({"setup.py": "setup(install_requires=" + "[a]+" * 50_000 + "[])"}, "nesting"),
    "deep marker": ({"requirements.txt": "a; " + "(" * 1000 + ")" * 1000}, "clauses"),
    "ARG that doubles": ({"Dockerfile": "ARG A=aa\n" + "ARG A=$A$A\n" * 40}, "characters"),
    "list that doubles": (
        {
            "setup.py": "a0 = []\n"
            + numbered("a{m} = a{n} + a{n}", 40)
            + "setup(install_requires=a40)"
        },
        "steps",
    ),
    "groups that double": (
        {
            "pyproject.toml": "[dependency-groups]\n"
            + numbered('g{n} = [{{include-group = "g{m}"}}, {{include-group = "g{m}"}}]', 40)
        },
        "requirements and settings",
    ),
    "YAML aliases": (
        {"environment.yml": f"a: &a {{pip: [{'b,' * 5000}]}}\ndependencies: [{'*a,' * 5000}]"},
        "requirements and settings",
    ),
    "many files": ({f"requirements/{n}.txt": TENSORFLOW for n in range(1000)}, "files"),
    "chain of includes": (
        {"requirements.txt": "-r 0.in"} | {f"{n}.in": f"-r {n + 1}.in" for n in range(1000)},
        "include each other",
    ),
    "large file": ({"requirements.txt": "#" * 5_000_000}, "bytes"),
    "many lines": ({"requirements.txt": "\\\n" * 1_000_000}, "lines"),
    "many requirements": ({"requirements.txt": numbered("a{n}", 3000)}, "requirements"),
    "many indexes": (
        {"requirements.txt": TENSORFLOW + numbered("-i https://{n}.invalid", 50)},
        "indexes",
    ),
    "long requirement": ({"requirements.txt": "a" * 100_000}, "characters"),
    "deep conda version": ({"environment.yml": f"dependencies: [a {'(' * 3000}1]"}, "clauses"),
    "Poetry's alternatives": (
        {"pyproject.toml": f"[tool.poetry.dependencies]\npython = '{'1 || ' * 700}2'"},
        "clauses",
    ),
    "large lock": ({"uv.lock": numbered("[[package]]\nname = 'a{n}'", 3000)}, "packages"),
    "long conda name": ({"environment.yml": f"dependencies: [a{SPACES}!]"}, "characters"),
}
ODD_BUT_READ = {
    "spaces in a requirement": {"requirements.txt": f"tensorflow{SPACES}==2.8.0"},
    "spaces in setup.cfg": {
        "setup.cfg": f"[a]\nb{SPACES}c = d\n[options]\ninstall_requires = {TENSORFLOW}"
    },
    "heredoc": {
        "Dockerfile": 'FROM tensorflow/tensorflow:2.8.0\nRUN python <<END\n"\n'
        "from tensorflow import keras\nEND"
    },
    "a lock with 20,000 hashes": {
        "requirements.txt": TENSORFLOW
        + numbered("a{n}==1" + f" \\\n  --hash=sha256:{'0' * 64}" * 40, 500)
    },
    "a notebook with pictures": {
        "a.ipynb": json.dumps(
            {
                "cells": [
                    {"cell_type": "code", "source": f"%pip install {TENSORFLOW}"},
                    {"cell_type": "markdown", "source": "pip" * 100 + "A" * 10_000_000},
                ]
            }
        )
    },
    "conda-lock's large file": {
        "requirements.txt": TENSORFLOW,
        "conda-lock.yml": "- a\n" * 500_000,
    },
}


@pytest.mark.parametrize("case", PAST_A_LIMIT)
def test_past_a_limit_the_refusal_names_the_file_and_the_limit(dry_run, case):
    files, limit = PAST_A_LIMIT[case]
    where, _, rest = dry_run(files)["error"].partition(": this is past setup's limit of ")
    assert where.partition(":")[0] in files
    assert limit in rest.partition(".")[0]


@pytest.mark.parametrize("case", ODD_BUT_READ)
def test_an_odd_or_large_file_within_the_limits_is_read(dry_run, case):
    answer = dry_run(ODD_BUT_READ[case])
    assert (answer["tensorflow"], answer["changes"]) == ("2.8.0", [])


@pytest.mark.parametrize("name", ["/dev/zero", "pipe", "link"])
def test_a_device_or_pipe_is_not_opened(dry_run, project, name):
    os.mkfifo(project / "pipe")
    (project / "link").symlink_to("/dev/zero")
    assert "device or pipe" in dry_run({"requirements.txt": f"-r {name}"})["error"]


def test_a_link_to_itself_is_an_ordinary_error(dry_run, project):
    (project / "loop").symlink_to("loop")
    assert "loop cannot be read" in dry_run({"requirements.txt": "-r loop"})["error"]


def test_outside_the_project_only_requirements_files_are_read(dry_run, tmp_path):
    (tmp_path / "token").write_text("s3cr3t")
    (tmp_path / "requirements-base.txt").write_text(TENSORFLOW)
    assert dry_run({"requirements.txt": "-r ../requirements-base.txt"})["tensorflow"] == "2.8.0"
    error = dry_run({"requirements.txt": "-r ../token"})["error"]
    assert "outside the project" in error and "s3cr3t" not in error
    assert "../token" in dry_run({}, "--trust-project")["files"]
