"""How a request survives, or is replaced, across the commands of the real Homebrew."""

import os
import signal
import threading

import pytest

from standins import packages
from standins.homebrew import TAP

DEPENDENT = """class Dependent < Formula
  desc "Needs TensorFlow"
  homepage "https://github.com/Homebrew/brew"
  url "file://#{__FILE__}", using: :nounzip
  version "1"
  depends_on "org/tfgpu/tensorflow-gpu"

  def install
    (share/"dependent").write "installed"
  end
end
"""


@pytest.fixture
def brew(homebrew, wheel_world):
    homebrew.use(wheel_world.tap, wheel_world.mirrors)
    yield homebrew
    wheel_world.server.faults.clear()


def state(brew, formula="tensorflow-gpu"):
    return brew.kegs(formula), brew.plan(formula)["capabilities"]


def test_reinstall_keeps_the_capability_and_a_new_value_switches_the_stack(brew):
    brew("install", "tensorflow-gpu", "--with-cc=3.5")
    assert state(brew) == (["2.14.1"], ["3.5"])

    # This is what `brew bundle dump` writes.
    assert "as in the installed keg" in brew("reinstall", "tensorflow-gpu", "--with-cc=").output
    assert state(brew) == (["2.14.1"], ["3.5"])

    brew("reinstall", "tensorflow-gpu", "--with-cc=3.0")
    assert state(brew) == (["1.4.1"], ["3.0"])
    assert (brew.prefix / "bin/tf-python").resolve() == (
        brew.cellar / "tensorflow-gpu/1.4.1/bin/tf-python"
    ).resolve()

    said = brew("tfgpu", "verify", env={"HOMEBREW_STANDIN_GPU": "works"}).output
    assert "ok      CUDA libraries load from the keg" in said and "ok      convolution" in said
    assert not list((brew.cellar / "tensorflow-gpu").rglob("libcuda.so*")), (
        "it would hide the driver's"
    )

    # A newer release is no upgrade when it is for another card.
    assert "brew reinstall" in brew.refuses("install", "tensorflow-gpu", "--with-cc=8.6")
    assert state(brew) == (["1.4.1"], ["3.0"])


def test_formulae_of_one_command_get_their_own_plans_and_only_one_is_linked(brew):
    brew("install", "tensorflow-gpu@2.14", "tensorflow-gpu", "--with-cc=6.1")
    assert state(brew) == (["2.22.0"], ["6.1"])
    assert state(brew, "tensorflow-gpu@2.14") == (["2.14.1"], ["6.1"])
    assert "2.22.0" in str((brew.prefix / "bin/tf-python").resolve())
    assert (
        brew.python("import tensorflow; print(tensorflow.__version__)", "tensorflow-gpu@2.14")
        == "2.14.1"
    )

    brew("uninstall", "--force", "tensorflow-gpu", "tensorflow-gpu@2.14")
    assert not [
        path for folder in ("bin", "opt", "lib") for path in (brew.prefix / folder).glob("t[fe]*")
    ]


def test_flags_meant_for_something_else_ask_for_no_source_build(brew):
    (brew.tapped / "Formula/dependent.rb").write_text(DEPENDENT)
    try:
        brew("install", "-s", f"{TAP}/dependent", env={"HOMEBREW_TFGPU_CC": "6.1"})
        assert (brew.kegs(), brew.plan()["route"]) == (["2.22.0"], "wheel")
        assert "tensorflow-gpu" not in brew("cleanup", "-s", "--dry-run", "tensorflow-gpu").stderr
    finally:
        brew("uninstall", "--force", "dependent")
        (brew.tapped / "Formula/dependent.rb").unlink()


def test_a_source_flag_in_a_cluster_is_seen(brew):
    assert "cannot build tensorflow-gpu" in brew.refuses(
        "install", "-vs", "tensorflow-gpu", "--with-cc=6.1"
    )


def test_the_detected_card_and_driver_choose_and_upgrade_keeps_the_card(brew, open_folder):
    old = packages.nvidia_smi(open_folder(), "470.256.02", ("NVIDIA GeForce RTX 3090", "8.6"))
    said = brew("install", "tensorflow-gpu", path=old).output
    assert (
        "found on this machine: NVIDIA GeForce RTX 3090" in said
        and "Driver 525.60.13 or newer would give" in said
    )
    assert state(brew) == (["2.14.1"], ["8.6"])

    brew(
        "upgrade",
        "tensorflow-gpu",
        path=packages.nvidia_smi(open_folder(), "535.183.01", ("RTX 3090", "8.6")),
    )
    assert state(brew) == (["2.14.1", "2.22.0"], ["8.6"])
    said = brew.refuses("reinstall", "tensorflow-gpu", "--with-cc=3.5")
    assert "other kegs (2.14.1)" in said and "brew uninstall --force tensorflow-gpu" in said


def test_a_failed_or_killed_reinstall_loses_neither_the_keg_nor_the_plan(brew, wheel_world):
    brew("install", "tensorflow-gpu", "--with-cc=3.5")
    for download in (brew.folder / "cache").rglob("*cudnn-*"):
        if download.is_file() or download.is_symlink():
            download.unlink()
    wheel_world.server.faults["/archives/cudnn"] = lambda request, _: request.send_error(404)
    assert "404" in brew.refuses("reinstall", "tensorflow-gpu", "--with-cc=3.0")
    assert state(brew) == (["2.14.1"], ["3.5"]) and (brew.prefix / "bin/tf-python").exists()

    asked = threading.Event()
    wheel_world.server.faults = {"/elsewhere/": lambda *_: asked.set() or threading.Event().wait(5)}
    cold = {
        "HOMEBREW_CACHE": brew.folder / "cold",
        "HOMEBREW_PIP_INDEX_URL": f"{wheel_world.server.url}/elsewhere/",
    }
    process = brew.start("reinstall", "tensorflow-gpu", env=cold)
    assert asked.wait(120)
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    assert brew.kegs() == ["2.14.1", "2.14.1.reinstall"]

    brew("reinstall", "tensorflow-gpu")
    assert state(brew) == (["2.14.1"], ["3.5"]) and (brew.prefix / "bin/tf-python").exists()


@pytest.mark.parametrize(
    "path", ["/wheels/six/", pytest.param("/channel/linux-64/pip-", marks=pytest.mark.install)]
)
def test_a_package_with_another_checksum_is_not_installed(brew, wheel_world, open_folder, path):
    wheel_world.server.faults[path] = lambda r, data: r.answer(
        data[:10] + bytes([data[10] ^ 1]) + data[11:]
    )
    said = brew.refuses(
        "install", "tensorflow-gpu", "--with-cc=6.1", env={"HOMEBREW_CACHE": open_folder()}
    )
    assert "does not match the lock's checksum" in said
    assert brew.kegs() == []


def test_the_users_own_cuda_and_cudnn_replace_the_downloads(brew, wheel_world, open_folder):
    own = open_folder() / "my parts"
    files, links = packages.toolkit_files("8.0", ["libcublas.so.8.0"])
    for name, content in files.items():
        (own / "cuda" / name).parent.mkdir(parents=True, exist_ok=True)
        (own / "cuda" / name).write_bytes(
            content if isinstance(content, bytes) else content.encode()
        )
    for name, target in links.items():
        (own / "cuda" / name).symlink_to(target)
    (own / "cudnn (1).tgz").write_bytes(packages.cudnn_archive(6, 1))
    env = {
        "HOMEBREW_TFGPU_CUDA_HOME": own / "cuda",
        "HOMEBREW_TFGPU_CUDNN_ARCHIVE": own / "cudnn (1).tgz",
    }
    wheel_world.server.requests.clear()
    brew("install", "tensorflow-gpu", "--with-cc=3.0", env=env)
    assert not [path for path in wheel_world.server.requests if path.startswith("/archives/")]
    copies = {
        path.name
        for path in brew.cellar.glob("tensorflow-gpu/*/libexec/cuda/lib/*")
        if not path.is_symlink()
    }
    assert copies == {"libcublas.so.8.0.61", "libcudnn.so.6.1.21"}
