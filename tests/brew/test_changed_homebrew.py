"""The exit code stays true in a Homebrew on which the tap's overrides have no effect."""

import pytest

# Sends these calls past the tap's overrides, as if Homebrew asked in another way.
WITHOUT_OVERRIDES = """
TensorflowGpu.prepend(Module.new do
  [:linked?, :optlinked?, :outdated?, :latest_head_version].each do |name|
    define_method(name) do |*arguments, **keywords|
      Formula.instance_method(name).bind(self).call(*arguments, **keywords)
    end
  end
end)
"""


@pytest.fixture
def changed(brew):
    formula = brew.tapped / "Formula/tensorflow-gpu.rb"
    original = formula.read_text()
    formula.write_text(original + WITHOUT_OVERRIDES)
    yield brew
    formula.write_text(original)


@pytest.mark.parametrize("command", ["install", "upgrade"])
def test_a_refusal_over_an_installed_keg_still_fails_with_its_reason(changed, command):
    said = changed.refuses(command, "tensorflow-gpu", "--with-cc=2.1")
    assert "Compute capability 2.1 (Fermi) is not served" in said
    assert changed.running() == "2.14.1"


def test_a_half_made_keg_does_not_pass_for_installed(changed, keg):
    (keg / "INSTALL_RECEIPT.json").unlink()
    assert "brew reinstall tensorflow-gpu" in changed.refuses("install", "tensorflow-gpu")


def test_a_keg_that_is_up_to_date_is_still_a_success(changed):
    assert "already installed" in changed("install", "tensorflow-gpu").output
