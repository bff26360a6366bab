"""The rules, on made-up kernels and the project's real facts."""

import pytest

from rubies import ROOT
from tfgpu.files.yaml_tree import Problems
from tfgpu.judging import rules
from tfgpu.model import matrix
from tfgpu.model.capability import Capability
from tfgpu.model.lockfile import Kernels, Ptx
from tfgpu.model.stack import Stack
from tfgpu.model.version import Version

MATRIX = matrix.load(ROOT / "matrix", Problems())


def cards(text):
    return tuple(map(Capability.parse, text.split()))


def part(sm="", ptx="", version="8.5", exact=False, exact_sm="", package="TensorFlow"):
    modules = tuple(Ptx(card, Version.parse(version), exact) for card in cards(ptx))
    return Kernels(package, cards(sm), modules, cards(exact_sm))


def judge(card, *parts, cuda="12.9"):
    """Return the oldest driver on which a stack with these kernels serves the card, or why not."""
    stack = Stack(
        tensorflow=Version.parse("2.16.2"),
        cuda=Version.parse(cuda),
        cudnn=Version.parse("9"),
        python=Version.parse("3.12"),
    )
    verdict = rules.judge(MATRIX, stack, parts, Capability.parse(card))
    if isinstance(verdict, rules.Declines):
        return verdict.reasons[0]
    return str(verdict.driver)


@pytest.mark.parametrize(
    ("card", "parts", "expected"),
    [
        ("8.6", [part("8.0")], "525.60.13"),
        ("8.0", [part("8.6")], "the TensorFlow binary has no kernels for 8.0"),
        ("9.0", [part("8.9")], "the TensorFlow binary has no kernels for 9.0"),
        ("9.0", [part(ptx="9.0")], "555.42.02"),
        ("9.0", [part(ptx="8.0", version="8.1")], "530.30.02"),
        ("9.0", [part(ptx="8.0", version="8.8")], "575.51.03"),
        ("5.2", [part("6.0", ptx="9.0")], "the TensorFlow binary has no kernels for 5.2"),
        ("9.0", [part(ptx="9.0", version="8.0", exact=True)], "525.60.13"),
        ("12.0", [part(ptx="9.0", exact=True)], "the TensorFlow binary has no kernels for 12.0"),
        ("10.3", [part(exact_sm="10.0")], "the TensorFlow binary has no kernels for 10.3"),
        ("12.0", [part("12.0")], "570.26"),
        (
            "6.1",
            [part("6.0"), part("5.0 6.0", package="cuDNN"), part("7.5", package="cuDNN")],
            "the cuDNN binary has no kernels for 6.1",
        ),
        ("3.5", [part("3.5")], "3.5 needs CUDA 11.8 or older"),
    ],
)
def test_machine_code_and_ptx_serve_what_nvidia_says_they_do(card, parts, expected):
    assert judge(card, *parts) == expected


def test_a_toolkit_that_predates_a_card_does_not_serve_it():
    assert judge("12.0", part("12.0"), cuda="12.5") == "12.0 needs CUDA 12.8 or newer"
    assert judge("10.3", part("10.0"), cuda="12.8") == "10.3 needs CUDA 12.9 or newer"
