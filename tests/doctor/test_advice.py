"""A fix names only what its reader has, and takes the next stack from the plan."""

import re

import pytest

from rubies import ROOT
from tfgpu_cli import bounds, data
from tfgpu_cli.choice.request import Request
from tfgpu_cli.commands import FOR_USERS
from tfgpu_cli.doctor import log, next_steps
from tfgpu_cli.doctor.report import Finding, Report
from tfgpu_cli.keg.probes import Outcome
from tfgpu_cli.machine.detection import Detection
from tfgpu_cli.machine.machine import Machine

KNOWN = data.load("diagnoses")
# These are found only in a keg.
OF_KEGS = {
    "changed-file",
    "changed-package",
    "damaged-install",
    "install-interrupted",
    "keg-uninstalled",
}
EVERY_FINDING = [Finding(name) for name in KNOWN["causes"] if name not in OF_KEGS]
EVERY_FINDING += [
    Finding(row["cause"], bounds=[bounds.named(row["bound"])])
    for row in KNOWN["signatures"]
    if row["bound"]
]
EVERY_FINDING += [
    Finding(row["cause"], fix=row["fix"]) for row in KNOWN["signatures"] if row["fix"]
]


def sample(name):
    return (ROOT / f"tests/samples/logs/{name}.txt").read_text()


def fix(content):
    return log.diagnose(content).causes[0].fix


def fixes(*readers):
    """Returns the fix for every finding, for an unknown card, a new one and an old driver."""
    requests = (None, Request(("8.6",)), Request(("6.1",), driver="418.39"))
    return [
        Report([finding], readers=readers, request=request).causes[0].fix
        for finding in EVERY_FINDING
        for request in requests
    ]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("modprobe-after-update", "Secure Boot.*mokutil"),
        ("tf2.14-first-conv", "brew upgrade"),
        ("tfjs-node-gpu-start", "LD_LIBRARY_PATH. before .node"),
        ("tf2.16-windows-device-list", "wsl --install"),
        ("tf2.3-docker-device-list", "NVIDIA_DRIVER_CAPABILITIES=compute"),
        ("keras3-mobilenet-fit", "jit_compile=False"),
        ("import-array-api", 'pip install "numpy<2"'),
        ("old-tf-np-object", 'pip install "numpy<1.24"'),
        ("keras2-h5py-decode", 'pip install "h5py<3"'),
        ("tf2.18-metadata-gencode", '"tensorflow-metadata<1.21".*--tensorflow 2.20.*>=6.31.1'),
        ("jetson-static-tls", "`export LD_PRELOAD=/usr/lib/aarch64-linux-gnu/libgomp.so.1`"),
        ("tf1.12-custom-op-abi", "get_compile_flags.*-D_GLIBCXX_USE_CXX11_ABI=0"),
        ("ngc-19.08-banner", "docker run --gpus all"),
        ("mac-julia-start", "libtensorflow"),
        ("tf2.12-empty-device-list", "brew reinstall tensorflow-gpu.*`brew tfgpu export"),
    ],
)
def test_the_fix_suits_the_reader(name, words):
    assert re.search(words, fix(sample(name)))


def test_a_container_is_not_told_to_use_the_hosts_homebrew():
    advice = fix(f"$ docker run --gpus all trainer\n{sample('tf2.12-empty-device-list')}")
    assert "tfgpu export" in advice
    assert "brew reinstall" not in advice


def test_a_dnn_library_that_is_not_found_may_be_old_or_missing():
    (cause,) = log.diagnose(sample("tf2.9-colab-fit")).causes
    assert "too old" in cause.why
    assert "missing" in cause.title


def test_wsl2_is_not_windows():
    assert "tf-python" in fix("C:\\> wsl\nCould not load dynamic library 'libcudnn.so.8'")


@pytest.mark.parametrize(
    ("reader", "lacked"),
    [
        ("windows", "tf-python|`brew |sudo"),
        ("node", "tf-python"),
        ("container", "sudo|modprobe"),
        ("library", "tf-python"),
    ],
)
def test_no_fix_names_a_program_that_the_reader_lacks(reader, lacked):
    assert not [advice for advice in fixes(reader) if re.search(lacked, advice)]


def test_someone_without_homebrew_is_given_commands_that_exist(without_homebrew):
    all_advice = "\n".join(fixes())
    assert not re.findall(r"tf-python|brew |\{", all_advice)
    assert set(re.findall(r"`tfgpu (\w+)", all_advice)) <= set(FOR_USERS) - {"venv"}


def test_someone_without_homebrew_reads_none_of_its_words(without_homebrew):
    for finding in EVERY_FINDING:
        (cause,) = Report([finding]).causes
        assert not re.search(r"\b(keg|tap)s?\b", f"{cause.title} {cause.why} {cause.fix}", re.I)


def test_an_rtx_5080_is_told_of_the_wheel():
    advice = fix(sample("tf2.20-rtx5080") + "\nGPU 0: NVIDIA GeForce RTX 5080 (UUID: GPU-1)")
    assert "2.22.1 (CUDA 12.9" in advice
    assert "`brew reinstall org/tfgpu/tensorflow-gpu --with-cc=12.0`" in advice
    assert "from-source" not in advice + fix(sample("tf2.20-rtx5080"))


def test_without_homebrew_it_is_told_to_export_that_wheel(without_homebrew):
    advice = fix(sample("tf2.20-rtx5080") + "\nGPU 0: NVIDIA GeForce RTX 5080 (UUID: GPU-1)")
    assert "`tfgpu export tfgpu-stack --with-cc=12.0`" in advice
    assert "`tfgpu setup --with-cc=12.0`" in advice


def test_a_stack_that_cannot_be_exported_is_not_offered_so(without_homebrew):
    advice = fix(
        "| NVIDIA-SMI 418.67  Driver Version: 418.67 |\nGTX 1080\n"
        "CUDA driver version is insufficient"
    )
    assert "2.3.4" in advice
    assert "`tfgpu setup " in advice
    assert "export" not in advice


@pytest.mark.parametrize(
    ("card", "release"), [("GTX 680", "2.2.3 .*adapted"), ("GTX 750 Ti", "2.16.2 .*wheel")]
)
def test_an_old_card_is_told_of_a_wheel(card, release):
    advice = fix(f"GPU 0: GeForce {card} (UUID: GPU-1)\ninvalid device function")
    assert re.search(release, advice)
    assert "from-source" not in advice


@pytest.mark.parametrize(
    ("formula", "command"), [("tensorflow-gpu", "brew reinstall"), (None, "tfgpu export")]
)
def test_a_stack_that_has_failed_is_not_offered_again(formula, command):
    facts = {"stack": "2.22.1-cuda12.5", "formula": formula, "libraries": [], "devices": [{}]}
    outcome = Outcome(facts, [], ["MatMul failed: no kernel image is available"])
    machine = Machine("linux", "x86_64", True, Detection.of_text("NVIDIA L4, 8.9, 535.183.01"))
    advice = " ".join(next_steps.after_failure(outcome, in_keg=True, machine=machine, variables={}))
    assert "no kernels for the card" in advice
    assert advice.count(command) == 1
    assert "2.22.1 (CUDA 12.5" not in advice


def test_a_virtual_gpu_is_planned_for():
    advice = fix(sample("tf2.22-vgpu-first-op") + "\nGPU 0: NVIDIA A10 (UUID: GPU-1)")
    assert "2.21.0" in advice
    assert "HOMEBREW_TFGPU_VIRTUAL=vgpu brew reinstall" in advice
    assert "HOMEBREW_TFGPU_VIRTUAL=vgpu brew reinstall" in fix("VMM is required")


def test_a_card_that_no_stack_serves_is_told_why():
    advice = fix("GPU 0: GeForce GTX 580 (UUID: GPU-1)\ninvalid device function")
    assert "No stack serves" in advice
    assert "Fermi" in advice
