"""Each override of lib/tfgpu/homebrew/overrides.rb takes effect, and only for the tap.

Those that need a fault are in test_whole_keg.py (the rack and the cleaner), test_bad_day.py (a
stall) and test_wheel_route.py (a refusal over an installed keg).
"""

import json
import shutil

import pytest

from standins.server import sha256

NEIGHBOUR = """class Neighbour < Formula
  desc "Another tap's formula, which notes whether its build could write outside its keg"
  homepage "https://brew.sh"
  url "file://{program}", using: :nounzip
  version "0"
  sha256 "{checksum}"

  def install
    bin.install "program"
    (prefix/"sandboxed").write (!quiet_system("touch", "{outside}")).to_s
  end
end
"""


@pytest.fixture(scope="module")
def brew(homebrew, wheel_world, open_folder):
    """Both formulae come from one command, after the linkage cache has been made."""
    homebrew.use(wheel_world.tap, wheel_world.mirrors)
    program = open_folder() / "program"
    shutil.copy("/bin/true", program)
    tap = homebrew.repository / "Library/Taps/other/homebrew-tap"
    (tap / "Formula").mkdir(parents=True, exist_ok=True)
    text = NEIGHBOUR.format(
        program=program, checksum=sha256(program.read_bytes()), outside=tap / "outside"
    )
    (tap / "Formula/neighbour.rb").write_text(text)
    homebrew.own(tap.parent)
    homebrew.env["HOMEBREW_TFGPU_CC"] = "8.6"
    try:
        homebrew("linkage", "micromamba")
        homebrew("install", "tensorflow-gpu", "other/tap/neighbour")
        yield homebrew
    finally:
        del homebrew.env["HOMEBREW_TFGPU_CC"]
        homebrew("uninstall", "--force", "neighbour", check=False)
        shutil.rmtree(tap.parent)


def receipt(brew, formula):
    return json.loads((brew.prefix / "opt" / formula / "INSTALL_RECEIPT.json").read_text())


def test_the_sandbox_is_on_wherever_it_could_be(brew):
    assert (brew.prefix / "opt/neighbour/sandboxed").read_text() == str(brew.sandboxed).lower()


def test_only_the_other_formula_has_its_libraries_parsed(brew):
    brew("info", "tensorflow-gpu")
    parsed = (brew.folder / "cache/linkage.json").read_text()
    assert "/neighbour/" in parsed and "/tensorflow-gpu/" not in parsed


def test_only_the_other_formula_is_searched_for_a_cxx_library(brew):
    """Nothing in either keg links to one."""
    assert [receipt(brew, name).get("stdlib") for name in ("tensorflow-gpu", "neighbour")] == [
        "libstdcxx",
        None,
    ]


def test_an_edited_stack_line_is_refused(brew):
    formula = brew.tapped / "Formula/tensorflow-gpu.rb"
    text = formula.read_text()
    formula.write_text(text.replace('cuda: "12.5"', 'cuda: "12.6"'))
    try:
        assert "says cuda: 12.6, and its lock has CUDA 12.5" in brew.refuses(
            "reinstall", "tensorflow-gpu"
        )
    finally:
        formula.write_text(text)
    assert (brew.running(), brew.plan()["cuda"]) == ("2.22.0", "12.5")
