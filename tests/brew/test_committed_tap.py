"""The committed tap in the real Homebrew, as far as it goes without a download."""

import json

import pytest

from rubies import ROOT
from standins import packages
from standins.homebrew import TAP
from tfgpu.cli import main


@pytest.fixture(scope="module")
def brew(homebrew):
    homebrew.use(ROOT)
    return homebrew


def test_every_formula_and_cask_loads_on_every_system(brew):
    assert "rror" not in brew("readall", "--os=all", "--arch=all", TAP).output


def test_info_says_how_far_it_was_tested_and_asks_the_machine_nothing(brew, open_folder):
    folder = open_folder()
    (folder / "nvidia-smi").write_text(f"#!/bin/sh\ntouch {folder}/asked")
    (folder / "nvidia-smi").chmod(0o755)
    said = brew("info", "tensorflow-gpu@2.14", path=folder).stdout
    assert "TensorFlow 2.14.1 (CUDA 11.8, cuDNN 8.7, official wheel).\nTested without a GPU" in said
    assert said.count("installed") == said.count("Not installed")
    assert not (folder / "asked").exists()


@pytest.mark.parametrize(
    ("card", "capability", "driver", "expected"),
    [
        ("GeForce GT 750M", "3.0", "418.113", "2.2.3"),
        ("GeForce GT 750M", "3.0", "390.157", "1.4.1"),
        pytest.param("Tesla K80", "3.7", "470.256.02", "2.14.1", marks=pytest.mark.install),
        pytest.param(
            "NVIDIA GeForce GTX 1080", "6.1", "535.183.01", "2.22.1", marks=pytest.mark.install
        ),
        pytest.param(
            "NVIDIA GeForce RTX 3090", "8.6", "470.256.02", "2.14.1", marks=pytest.mark.install
        ),
        ("NVIDIA GeForce RTX 5090", "12.0", "580.95.05", "2.22.1"),
    ],
)
def test_a_bare_install_picks_what_explain_names(
    brew, open_folder, capsys, card, capability, driver, expected
):
    main(
        [
            "explain",
            "--matrix",
            str(ROOT / "matrix"),
            "--cc",
            capability,
            "--driver",
            driver,
            "--json",
        ]
    )
    plan = json.loads(capsys.readouterr().out)
    assert plan["tensorflow"] == expected
    smi = packages.nvidia_smi(open_folder(), driver, (card, capability))
    # Whatever it chooses, there is nothing at this address to download.
    nowhere = {
        "all_proxy": "http://127.0.0.1:1",
        "https_proxy": "http://127.0.0.1:1",
        "no_proxy": "",
    }
    channel = {"HOMEBREW_TFGPU_CONDA_CHANNEL": "http://127.0.0.1:1/channel"}
    said = brew.refuses("install", "tensorflow-gpu", path=smi, env=nowhere | channel)
    assert plan["title"] in said


def test_plan_gives_the_answer_of_explain(brew, capsys):
    main(
        [
            "explain",
            "--matrix",
            str(ROOT / "matrix"),
            "--cc",
            "5.0",
            "--formula",
            "tensorflow-gpu@2.16",
            "--json",
        ]
    )
    planned = brew(
        "tfgpu", "plan", "tensorflow-gpu@2.16", "--with-cc=GeForce 940MX", "--json"
    ).stdout
    assert json.loads(planned) == json.loads(capsys.readouterr().out)


def test_exit_codes_get_through_brew(brew):
    assert brew("tfgpu", "plan", "--with-cc=2.1", check=False).returncode == 1
    assert brew("tfgpu", "plan", "--with-cc=banana", check=False).returncode == 2
