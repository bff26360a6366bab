"""What setup chooses from the real stacks. No index is asked: uv is told that it is offline."""

import json
import os
import re

import pytest

from rubies import ROOT
from standins.packages import nvidia_smi
from tfgpu.cli import main

SAMPLES = ROOT / "tests/samples/projects"
EXPECTED = json.loads((SAMPLES / "expected.json").read_text())


@pytest.fixture
def dry_run(tmp_path, monkeypatch, capsys):
    for name, value in {
        "UV_OFFLINE": "1",
        "UV_CACHE_DIR": tmp_path / "cache",
        "PIP_CONFIG_FILE": "/dev/null",
    }.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.delenv("PIP_FIND_LINKS", raising=False)

    def run(project, *options, card="8.6"):
        """`project` is a path, or requirements with spaces between them."""
        folder = project
        if isinstance(project, str):
            folder = tmp_path
            (folder / "requirements.txt").write_text(project.replace(" ", "\n"))
        driver = "470" if card == "3.0" else "580"
        machine = ["--cc", card, "--driver", driver]
        code = main(["setup", str(folder), *machine, "--dry-run", "--json", *options])
        assert not list(folder.glob(".venv*"))
        return {"code": code, **json.loads(capsys.readouterr().out)}

    return run


def changed(answer):
    return {change["requirement"]: change["instead"] for change in answer["changes"]}


@pytest.mark.parametrize(
    ("project", "options", "card", "oldest"),
    [
        ("tensorflow>=1.11.0", [], "6.1", ["1.13"]),
        ("tensorflow>=1.11.0", [], "8.6", ["1.15"]),
        ("tensorflow>=2.22", [], "8.6", []),
        ("tensorflow>=2.4,<2.11", [], "8.6", []),
        ("tensorflow", [], "8.6", []),
        ("tensorflow>=1.11.0", ["--tensorflow", ">=2.8"], "8.6", []),
    ],
)
def test_a_range_with_no_upper_bound_names_the_oldest_release_that_runs(
    dry_run, project, options, card, oldest
):
    notes = " ".join(dry_run(project, *options, card=card)["notes"])
    assert re.findall(r"--tensorflow (\S+) takes the oldest", notes) == oldest


@pytest.mark.parametrize("card", ["6.1", "8.6"])
@pytest.mark.parametrize("sample", EXPECTED)
def test_a_sample_gets_its_release_or_is_refused_with_the_nearest(dry_run, sample, card):
    answer = dry_run(SAMPLES / sample, card=card)
    assert answer.get("tensorflow") == EXPECTED[sample][card]
    assert answer["source"] and answer["requirement"].startswith("tensorflow")
    if not EXPECTED[sample][card]:
        assert (
            answer["code"] == 1
            and "TensorFlow 2.4.4" in answer["nearest"][0]
            and "--nearest" in answer["nearest"][0]
        )


def test_a_pin_that_contradicts_the_projects_own_tensorflow_is_relaxed_unasked(dry_run):
    answer = dry_run(SAMPLES / "lipgan", card="6.1")
    assert [
        (change["source"], change["requirement"], change["why"]) for change in answer["changes"]
    ] == [("requirements.txt:3", "numpy==1.13.3", "TensorFlow 1.15.0 needs numpy<2.0,>=1.16.0")]


def test_moving_from_2_4_to_2_5_makes_the_three_edits_and_no_other(dry_run):
    project = "tensorflow-gpu==2.4.1 h5py==2.10.0 keras==2.4.3 numpy==1.19.5 pillow==8.1.0"
    assert dry_run(project)["tensorflow"] == "2.4.1"
    answer = dry_run(project, "--tensorflow", "2.5")
    assert changed(answer) == {
        "tensorflow-gpu==2.4.1": "tensorflow==2.5.3",
        "h5py==2.10.0": "h5py",
        "keras==2.4.3": None,
    }


def test_nearest_relaxes_only_the_pins_in_its_way(dry_run):
    answer = dry_run(SAMPLES / "lipgan", "--tensorflow=2.3", "--nearest")
    assert answer["tensorflow"] == "2.4.4"
    assert set(changed(answer)) == {
        "tensorflow-gpu==1.15.0",
        "Keras==2.2.4",
        "numpy==1.13.3",
        "h5py==2.9.0",
    }


def test_the_projects_cuda_gives_way_to_the_stacks(dry_run):
    answer = dry_run(
        "tensorflow[and-cuda]==2.15.1 nvidia-cudnn-cu12==8.9.4.25 nvidia-ml-py==12.535.77"
    )
    assert changed(answer) == {"nvidia-cudnn-cu12==8.9.4.25": None}


@pytest.mark.parametrize(
    ("project", "options", "as_of"),
    [
        ("tensorflow==2.8.0", [], "2022-05-15"),
        ("tensorflow==2.8.0", ["--as-of", "2023-01-31"], "2023-01-31"),
        ("tensorflow==2.8.0", ["--as-of", "today"], None),
        ("tensorflow", [], None),
    ],
)
def test_the_date_is_when_the_release_was_current(dry_run, project, options, as_of):
    assert dry_run(project, *options)["as_of"] == as_of


def test_an_open_range_goes_back_to_a_release_that_suits_the_other_pins(dry_run):
    answer = dry_run("tensorflow==2.* numpy==1.19.5 h5py==2.10.0 keras==2.4.3")
    assert (answer["tensorflow"], answer["changes"]) == ("2.4.4", [])


def test_on_3_0_only_the_stacks_own_patch_and_python_are_adapted(dry_run):
    assert dry_run("tensorflow==2.2.3", card="3.0")["adapted"]
    for project, options in (("tensorflow==2.2.0", []), ("tensorflow==2.3.4", [])):
        answer = dry_run(project, *options, card="3.0")
        assert answer["code"] == 1 and "TensorFlow 2.2.3" in answer["nearest"][0]
    assert dry_run("tensorflow==2.2.3", "--python", "3.7", card="3.0")["codes"] == ["other_python"]


@pytest.mark.parametrize("python", ["3.9", "3.10"])
def test_the_projects_lock_decides_the_python(dry_run, tmp_path, python):
    (tmp_path / "pylock.tfgpu.toml").write_text(
        'packages = [{name = "tensorflow", version = "2.14.1", wheels = []}]\n'
        f'[tool.tfgpu]\nformat = 1\npython = "{python}"\n'
        "keras-2 = false\nnot-followed = []\ncommits = {}\n"
    )
    assert dry_run("tensorflow")["python"] == python


def test_a_python_that_the_release_lacks_is_refused(dry_run):
    answer = dry_run("tensorflow==2.8.0", "--python", "3.12")
    assert "is served on Python 3.7, 3.8, 3.9, 3.10, and not on 3.12" in answer["reasons"][0]
    assert "TensorFlow 2.16" in answer["nearest"][0]


@pytest.mark.parametrize(
    ("project", "options", "message"),
    [
        ("tensorflow", ["--as-of", "15/05/2022"], "is no date"),
        ("tensorflow", ["--python", "/usr/bin/python3"], "is no version"),
        ("tensorflow", ["--requirements", "gone.txt"], "gone.txt cannot be read"),
        (
            "tensorflow==2.8.0 tensorflow-gpu==2.7.0",
            [],
            "requirements.txt:2: tensorflow-gpu==2.7.0",
        ),
        ("", [], "has no file that lists packages"),
    ],
)
def test_bad_input_is_named(dry_run, project, options, message):
    answer = dry_run(project, *options)
    assert answer["code"] == 2 and message in answer["error"]


def test_a_setup_py_that_computes_its_list_is_not_taken_for_an_empty_one(dry_run, tmp_path):
    (tmp_path / "setup.py").write_text("setup(install_requires=read())")
    assert "setup.py:1: read(): setup.py computes it" in dry_run(tmp_path)["error"]


def test_a_file_may_be_named_in_place_of_the_folder(dry_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert dry_run(SAMPLES / "keras-ocr/Pipfile")["source"].endswith("Pipfile:4")


def test_main_advises_the_arguments_that_it_was_given(dry_run):
    [offer] = dry_run("tensorflow==1.14.0", "--as-of", "today")["nearest"]
    assert offer.endswith("--cc 8.6 --driver 580 --as-of today --nearest")


@pytest.mark.parametrize("plan_file", ["for 3.0", "damaged"])
def test_an_installed_keg_has_no_say(tmp_path, monkeypatch, capsys, plan_file):
    keg = tmp_path / "Cellar/tensorflow-gpu/1"
    keg.mkdir(parents=True)
    (keg / "INSTALL_RECEIPT.json").write_text("{}")
    plan = json.loads((ROOT / "tests/released/a78d3b3/tfgpu-plan.json").read_text())
    plan["request"] |= {"capabilities": ["3.0"], "cuda": None, "cudnn": None}
    (keg / "tfgpu-plan.json").write_text(json.dumps(plan))
    if plan_file == "damaged":
        (keg / "tfgpu-plan.json").write_text("{")
    (tmp_path / "opt").mkdir()
    (tmp_path / "opt/tensorflow-gpu").symlink_to(keg)
    tools = nvidia_smi(tmp_path / "bin", "580.1", ("NVIDIA GeForce RTX 3090", "8.6"))
    monkeypatch.setenv("PATH", f"{tools}:{os.environ['PATH']}")
    monkeypatch.setenv("HOMEBREW_PREFIX", str(tmp_path))
    monkeypatch.setenv("HOMEBREW_CELLAR", str(tmp_path / "Cellar"))
    monkeypatch.setenv("UV_OFFLINE", "1")
    (tmp_path / "requirements.txt").write_text("tensorflow")

    assert main(["setup", str(tmp_path), "--dry-run", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["capabilities"] == ["8.6"]
