"""The committed tap in the Homebrew of 2019 that Homebrew.jl pins (85e4013989e8, on Ruby 2.6)."""

import os

import pytest

from rubies import ROOT
from standins.homebrew import TAP, Brew

FORMULA = f"{TAP}/libtensorflow@1.13"


@pytest.fixture(scope="module")
def brew(open_folder):
    if not (program := os.environ.get("TFGPU_TEST_BREW_2019")):
        pytest.skip("TFGPU_TEST_BREW_2019 names no brew of Homebrew.jl's commit")
    brew = Brew(program, open_folder())
    brew.env["HOMEBREW_NO_GITHUB_API"] = "1"
    brew.use(ROOT)
    return brew


def test_every_formula_loads(brew):
    assert "Error" not in brew("readall", TAP).output


def test_info_gives_the_line_for_julia(brew):
    line = f'ENV["LIBTENSORFLOW"] = "{brew.prefix}/opt/libtensorflow@1.13/lib/libtensorflow.so"'
    assert line in brew("info", FORMULA).stdout


def test_the_variables_to_change_are_in_the_formula(brew):
    text = brew("cat", f"{TAP}/libtensorflow@1.1").stdout
    assert (
        '"TF_CUDA_COMPUTE_CAPABILITIES" => "<capabilities>"' in text and '=> "/usr/bin/gcc"' in text
    )


@pytest.mark.parametrize(
    ("option", "env"), [(["--with-cc=8.6"], {}), ([], {"HOMEBREW_TFGPU_CC": "8.6"})]
)
def test_the_capability_reaches_the_formula_by_option_or_by_variable(brew, option, env):
    assert "8.6 needs CUDA 11.1 or newer" in brew.refuses(
        "install", "--build-from-source", FORMULA, *option, env=env
    )
