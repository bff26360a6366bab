"""The types of cloud instance, in saved text."""

import pytest

from tfgpu_cli.machine.detection import Detection


@pytest.mark.parametrize(
    ("text", "capability"),
    [
        ("Training on ml.g5.12xlarge.", "8.6"),
        ("node.kubernetes.io/instance-type=g6.xlarge", "8.9"),
        ("machineType: projects/1/machineTypes/a2-highgpu-1g", "8.0"),
        ('"vmSize": "Standard_NC6s_v3"', "7.0"),
        ("GPU: p4d.24xlarge", "8.0"),
    ],
)
def test_an_instance_type_gives_its_card(text, capability):
    assert Detection.of_text(text).capabilities == [capability]


@pytest.mark.parametrize(
    "text",
    [
        "pixel format NV12",
        "My Dell G5 is slow",
        "ssh nc12",
        "g4ad.xlarge",
        "c7g2.xlarge",
        "Standard_NV4as_v4",
        "Standard_NV12ads_V710_v5",
        "n2-standard-4",
    ],
)
def test_what_only_looks_like_one_gives_no_card(text):
    assert Detection.of_text(text).gpus == []


def test_the_card_that_a_tool_lists_counts_before_an_instance_type():
    found = Detection.of_text("Moved from p2.xlarge\nGPU 0: Tesla T4 (UUID: GPU-1)")
    assert found.capabilities == ["7.5"]


def test_a_share_of_a_card_is_a_virtual_gpu():
    assert Detection.of_text("Standard_NV6ads_A10_v5").virtual == "vgpu"
    assert Detection.of_text("g5.xlarge").virtual is None
