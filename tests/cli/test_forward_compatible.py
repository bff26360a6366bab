"""Older releases on cards from 10.0, which only a user who asks for that gets."""

import itertools
import json
import shlex

import pytest

from standins import machines
from tfgpu.cli import main
from tfgpu_cli.choice.request import Request
from tfgpu_cli.choice.search import Search
from tfgpu_cli.choice.table import Table

OPTION = "--forward-compatible"
VARIABLE = "HOMEBREW_TFGPU_FORWARD_COMPATIBLE"
RELEASES = ["1.15", *(f"2.{minor}" for minor in range(5, 16))]


@pytest.fixture
def plan(capsys, monkeypatch, tmp_path):
    monkeypatch.setenv("HOMEBREW_CELLAR", str(tmp_path))
    monkeypatch.setenv("TFGPU_PROGRAM", "brew tfgpu")

    def run(words, code=0):
        assert main(["plan", "--json", "--driver=580", *shlex.split(words)]) == code
        return json.loads(capsys.readouterr().out)

    return run


@pytest.mark.parametrize("release", RELEASES)
def test_a_release_is_refused_with_the_option_and_the_risk_and_served_with_a_warning(plan, release):
    request = f"--cc 10.0,10.3,12.0 --tensorflow {release}"
    refusal = plan(request, code=1)
    assert refusal["codes"][-1] == "on_request"
    assert all(words in refusal["reasons"][-1] for words in (OPTION, VARIABLE, "wrong values"))

    served = plan(f"{request} {OPTION}")
    assert served["tensorflow"].startswith(f"{release}.") and served["forward_compatible"]
    assert "NVIDIA does not support cuDNN 8" in served["warnings"][0]
    assert f"{VARIABLE}=1 brew install" in served["command"]
    assert refusal["nearest"][0].endswith(served["command"])
    assert VARIABLE not in refusal["nearest"][1]


@pytest.mark.parametrize(
    "words",
    [
        "--cc 12.0 --tensorflow 2.16",
        "--cc 12.0 --tensorflow 2.20",
        "--cc 10.0 --tensorflow 2.22",
        "--cc 12.0 libtensorflow@2.10",
        "--cc 8.9 --tensorflow 2.3",
    ],
)
def test_where_it_cannot_help_it_serves_nothing_and_is_not_advised(plan, words):
    assert OPTION not in str(plan(words, code=1))
    plan(f"{words} {OPTION}", code=1)


@pytest.mark.parametrize(("asked", "nearest"), [("1.12", "1.15"), ("1.14", "1.15"), ("2.3", "2.5")])
def test_the_nearest_to_an_earlier_release_names_the_option(plan, asked, nearest):
    request = f"--cc 12.0 --tensorflow {asked}"
    for words in (request, f"{request} {OPTION}"):
        offer = plan(words, code=1)["nearest"][0]
        assert f"{VARIABLE}=1 brew install org/tfgpu/tensorflow-gpu@{nearest} " in offer


def test_it_changes_nothing_for_a_request_that_works_without_it():
    table = Table.default()
    served = 0
    for cards, release, virtual, source in itertools.product(
        [("9.0",), ("10.0",), ("12.0",), ("6.1", "12.0")],
        [None, "2", "2.21", ">=2.10,!=2.21.*"],
        [None, "wsl2"],
        [False, True],
    ):
        request = Request(cards, release=release, virtual=virtual, source=source)
        plain = Search(table, request)
        if plain.plan:
            served += 1
            accepting = Search(table, request._replace(forward_compatible=True))
            assert accepting.to_json() == plain.to_json()
            assert not plain.plan.forward_compatible
    assert served > 40


def test_another_patch_is_served_too(plan):
    served = plan(f"--cc 12.0 --tensorflow 2.10.0 {OPTION}")
    assert served["tensorflow"] == "2.10.0" and OPTION in served["command"]


@pytest.mark.parametrize(
    ("value", "code"), [("1", 0), (" True\r", 0), ("", 1), ("0", 1), ("off", 1), ("nope", 2)]
)
def test_only_a_clear_yes_in_the_variable_is_consent(plan, monkeypatch, value, code):
    monkeypatch.setenv(VARIABLE, value)
    plan("--cc 12.0 --tensorflow 2.10", code)


def test_a_keg_remembers_it_until_it_is_turned_off(plan, monkeypatch, tmp_path):
    machines.keep(tmp_path, capabilities=("12.0",), cuda="11.8", forward_compatible=True)
    assert plan("")["stack"] == "2.14.1-cuda11.8"
    monkeypatch.setenv(VARIABLE, "0")
    assert "on_request" in plan("", code=1)["codes"]


def test_an_export_serves_only_the_unsupported_cards_that_were_asked_for(tmp_path, capsys):
    def export(cards, *options):
        assert main(["export", str(tmp_path), "--tensorflow=2.10", "--cc", cards, *options]) == 0
        return json.loads((tmp_path / "tfgpu_stack/stack.json").read_text())

    assert "12.0" not in export("8.6", OPTION)["serves"]["cards"]
    assert "NVIDIA does not support" not in capsys.readouterr().err
    description = export("12.0", OPTION)
    assert "NVIDIA does not support" in capsys.readouterr().err
    assert {"10.0", "12.0"} & set(description["serves"]["cards"]) == {"12.0"}
    assert "12.0" in description["on_request"] and "12.0" in description["from_ptx"]
