"""An environment that was made for one card, and so without NCCL."""

import json

import pytest

from standins.driver import GTX_1080, QUADRO_K620, RTX_3090
from standins.environment import LIBRARIES, STACK

WITH_NCCL = {
    "libraries": [*LIBRARIES, "libnccl.so.2"],
    "nvidia": STACK["nvidia"] | {"nvidia-nccl-cu12": "2"},
    "for_several_cards": ["nvidia-nccl-cu12"],
    "made_by": "setup",
}


@pytest.fixture
def lean(whole):
    whole.describe(**WITH_NCCL, one_card=True)
    return whole


@pytest.mark.parametrize(
    ("machine", "variables"),
    [
        ([], {}),
        ([RTX_3090], {}),
        ([RTX_3090], {"CUDA_VISIBLE_DEVICES": "0,1"}),
        ([RTX_3090, RTX_3090], {"CUDA_VISIBLE_DEVICES": "1"}),
        ([RTX_3090, RTX_3090], {"CUDA_VISIBLE_DEVICES": "0,-1,1"}),
        ([RTX_3090, GTX_1080], {"CUDA_VISIBLE_DEVICES": "0"}),
        ([RTX_3090, QUADRO_K620], {}),
    ],
    ids=str,
)
def test_a_program_with_one_card_hears_nothing(lean, cards, machine, variables):
    run = lean.python(**cards.variables(*machine) | variables)
    assert (run.returncode, run.stderr) == (0, "")


@pytest.mark.parametrize(
    ("machine", "variables"),
    [
        ([RTX_3090, RTX_3090], {}),
        ([RTX_3090, GTX_1080], {}),
        ([RTX_3090] * 3, {"CUDA_VISIBLE_DEVICES": "2, 0"}),
        ([RTX_3090] * 3, {"CUDA_VISIBLE_DEVICES": "GPU-8932f937,GPU-1a"}),
    ],
    ids=str,
)
def test_a_program_with_several_is_told_how_to_add_nccl(lean, cards, machine, variables):
    run = lean.python(**cards.variables(*machine) | variables)
    assert run.returncode == 0
    assert "NCCL is missing" in run.stderr and "here are 2" in run.stderr
    assert f"tfgpu setup --venv '{lean.folder}'" in run.stderr


def test_an_nccl_that_another_package_brought_will_do(lean, cards):
    lean.record("nvidia_nccl_cu12", "3")
    assert lean.python(**cards.variables(RTX_3090, RTX_3090)).stderr == ""


def test_verify_passes_without_nccl_only_where_it_was_left_out_on_purpose(lean, cards):
    machine = cards.variables(RTX_3090)
    report = json.loads(lean.verify("--no-speed", "--json", **machine).stdout)
    assert (report["passed"], report["warnings"]) == (True, [])
    lean.describe(**WITH_NCCL)
    assert "no nvidia-nccl-cu12" in lean.verify("--no-speed", **machine).stderr


def test_verify_warns_of_it_on_several_cards(lean, cards):
    run = lean.verify("--no-speed", **cards.variables(RTX_3090, RTX_3090))
    assert "Warning: NCCL is missing" in run.stdout


def test_the_doctor_finds_no_fault(lean):
    run = lean.brew("doctor", "--json")
    assert run.returncode == 0, run.stdout + run.stderr
