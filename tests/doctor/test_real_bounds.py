"""Holds each entry of `removed` in bounds.yaml against the real releases around its bounds.

It takes the Pythons that uv finds on PATH, and skips an entry whose Python is not there.
"""

import json
import shutil
import subprocess

import pytest
from packaging.requirements import Requirement
from uv import find_uv_bin

from tfgpu_cli import data

pytestmark = pytest.mark.install

USUAL_PYTHON = "3.11"
FIRST_WITHOUT_DISTUTILS = "3.12"
PRINT_PRESENT = """
import functools, importlib, json, sys

def is_present(name):
    parts = name.split(".")
    for length in range(len(parts), 0, -1):
        try:
            module = importlib.import_module(".".join(parts[:length]))
            functools.reduce(getattr, parts[length:], module)
            return True
        except (ImportError, AttributeError):
            continue
    return False

print(json.dumps([name for name in sys.argv[1:] if is_present(name)]))
"""
# Where the first release without the names is not the first that the bound leaves out.
FIRST_WITHOUT = {"setuptools<81": ["setuptools==82.0.0"], "setuptools": []}


def entries(keep):
    kept = [entry for entry in data.load("bounds")["removed"] if keep(entry)]
    return pytest.mark.parametrize("entry", kept, ids=lambda entry: entry["uses"][0])


def uv(*arguments, text=None):
    command = [find_uv_bin(), "--no-config", *arguments]
    return subprocess.run(command, input=text, capture_output=True, text=True)


def last_python(entry):
    """Returns the newest Python within the bound, or one on which to try an entry without any."""
    if "distutils" in entry["uses"]:
        return FIRST_WITHOUT_DISTUTILS
    if not entry["python"]:
        return USUAL_PYTHON
    major, minor = entry["python"][1:].split(".")
    return f"{major}.{int(minor) - 1}"


def first_without(need):
    """Returns the requirements for the first series that a bound leaves out."""
    if need in FIRST_WITHOUT:
        return FIRST_WITHOUT[need]
    requirement = Requirement(need)
    series = min(clause.version.removesuffix(".*") for clause in requirement.specifier)
    if "." not in series:
        series += ".0"
    return [f"{requirement.name}=={series}.*"]


@pytest.fixture
def present(tmp_path):
    """Returns which of the names a new environment with these packages has."""

    def present(names, python, requirements):
        venv = tmp_path / "venv"
        if uv("venv", "--no-python-downloads", "--python", python, venv).returncode:
            pytest.skip(f"there is no Python {python} on PATH")
        if requirements:
            installed = uv("pip", "install", "--python", venv, *requirements)
            assert installed.returncode == 0, installed.stderr
        command = [venv / "bin/python", "-I", "-c", PRINT_PRESENT, *names]
        printed = subprocess.run(command, capture_output=True, text=True)
        shutil.rmtree(venv)
        assert printed.returncode == 0, printed.stderr
        return json.loads(printed.stdout.splitlines()[-1])

    return present


@entries(lambda entry: True)
def test_the_last_release_within_the_bounds_has_every_name(entry, present):
    assert present(entry["uses"], last_python(entry), entry["needs"]) == entry["uses"]


@entries(lambda entry: entry["needs"])
def test_the_next_release_of_the_package_has_none(entry, present):
    bounded, *others = entry["needs"]
    python = last_python(entry)
    requirements = [*first_without(bounded), *others]
    modules = sorted({name.partition(".")[0] for name in entry["uses"]} - set(entry["uses"]))
    # A package that does not import at all would lack the names too.
    assert present([*modules, *entry["uses"]], python, requirements) == modules


@entries(lambda entry: not entry["needs"])
def test_the_next_python_has_none(entry, present):
    assert present(entry["uses"], entry["python"][1:], []) == []


@entries(lambda entry: entry["needs"] and entry["python"])
def test_the_package_has_wheels_up_to_the_last_python_and_no_further(entry):
    def has_wheels(python):
        options = ["--python-version", python, "--only-binary=:all:", "--no-deps"]
        return uv("pip", "compile", *options, "-", text=entry["needs"][0]).returncode == 0

    assert has_wheels(last_python(entry))
    assert not has_wheels(entry["python"][1:])
