"""The doctor's examination of a machine, its kegs and an environment."""

import json
import re

import pytest

from rubies import ROOT
from tfgpu_cli.doctor import variables
from tfgpu_cli.doctor.checkup import Checkup
from tfgpu_cli.keg.probes import Outcome
from tfgpu_cli.machine.detection import Detection
from tfgpu_cli.machine.machine import Machine

GTX_1080 = "NVIDIA GeForce GTX 1080, 6.1, 535.183.01\n"
PLAN = json.loads((ROOT / "tests/released/425d03c/tfgpu-plan.json").read_text())
PLAN |= {
    "libraries": ["libcudnn.so.9"],
    "revision": 99,
    "cuda": "12.5",
    "capabilities": ["6.1"],
    "driver": "535.183.01",
    "oldest_driver": "525.60.13",
}
KEG = "Cellar/tensorflow-gpu/2.22.0"


@pytest.fixture
def install(write):
    def install(folder=KEG, **changes):
        write(f"{folder}/INSTALL_RECEIPT.json", '{"time": 1}')
        return write(f"{folder}/tfgpu-plan.json", json.dumps(PLAN | changes))

    return install


@pytest.fixture
def examine(tmp_path):
    def examine(machine=GTX_1080, os="linux", environment=None, **env):
        settings = variables.settings(
            {"HOME": f"{tmp_path}/home", "HOMEBREW_LIBRARY": "/brew", **env}, tmp_path, 7
        )
        described = Machine(os=os, arch="x86_64", avx=True, detection=Detection.of_text(machine))
        return Checkup(described, settings, str(tmp_path)).report(environment)

    return examine


def ids(report):
    return [cause.id for cause in report.causes]


def evidence(report):
    return {cause.id: " ".join(cause.evidence) for cause in report.causes}


def test_an_unchanged_machine_is_healthy(install, examine):
    install()
    report = examine()
    assert ids(report) == ["healthy"]
    assert report.notes == []


def test_no_card_is_a_fault_and_no_keg_only_a_note(examine):
    assert ids(examine("nothing")) == ["no-gpu"]
    assert ids(examine()) == ["healthy"]
    assert "No TensorFlow of this tap" in examine().notes[0]


def test_a_card_without_a_driver_is_told_its_last_driver(install, examine):
    install()
    report = examine("01:00.0 3D controller: NVIDIA Corporation GK210GL [Tesla K80]")
    assert ids(report) == ["driver-not-loaded", "card-changed"]
    assert "The last driver for Kepler cards is 470." in report.notes


def test_a_mismatch_is_named_alone(examine):
    assert ids(examine("Failed to initialize NVML: Driver/library version mismatch")) == [
        "driver-mismatch"
    ]


@pytest.mark.parametrize(
    ("card", "command"),
    [
        ("RTX 3080, 8.6", "libtensorflow@2.14 --with-cc=8.6"),
        ("RTX 5090, 12.0", "libtensorflow --with-cc=12.0"),
    ],
)
def test_a_new_card_names_the_formula_that_serves_it(install, examine, card, command):
    install("Cellar/libtensorflow@2.14/2.14.1")
    (cause,) = examine(f"NVIDIA GeForce {card}, 580.95.05").causes
    assert cause.id == "card-changed"
    assert f"`brew reinstall org/tfgpu/{command}`" in cause.fix


def test_a_second_card_is_only_a_note(install, examine):
    install()
    report = examine(f"{GTX_1080}NVIDIA L4, 8.9, 535.183.01")
    assert ids(report) == ["healthy"]
    assert "NVIDIA L4 is 8.9" in report.notes[0]


def test_a_card_that_tensorflow_ignores_neither_faults_a_keg_nor_excuses_it(install, examine):
    cards = "Quadro K620, 5.0, 535.183.01\nNVIDIA GeForce RTX 4090, 8.9, 535.183.01"
    install(capabilities=["8.9"])
    assert ids(examine(cards)) == ["healthy"]
    install(capabilities=["5.0"])
    (cause,) = examine(cards).causes
    assert cause.id == "card-changed"
    assert "--with-cc=8.9`" in cause.fix


def test_a_changed_driver_is_a_fault_only_below_the_oldest(install, examine):
    install()
    assert ids(examine("NVIDIA GeForce GTX 1080, 6.1, 525.60.11")) == ["driver-too-old"]
    newer = examine("NVIDIA GeForce GTX 1080, 6.1, 525.105.17")
    assert ids(newer) == ["healthy"]
    assert "was 535.183.01" in newer.notes[0]


def test_a_keg_without_cuda_fits_any_card(install, examine):
    install(cuda=None, capabilities=[])
    assert ids(examine()) == ["healthy"]


@pytest.mark.parametrize("file", ["tfgpu-plan.json", "tfgpu-files.json"])
@pytest.mark.parametrize("content", ["{", "[]", '{"format": 2}'])
def test_a_damaged_keg_is_a_finding(install, write, examine, file, content):
    install()
    write(f"{KEG}/{file}", content)
    assert file in evidence(examine())["damaged-install"]


def test_a_changed_file_of_a_keg_is_named(install, write, examine):
    install()
    write(f"{KEG}/lib/libcudnn.so.9", "zeros")
    write(
        f"{KEG}/tfgpu-files.json",
        json.dumps({"format": 1, "files": {"lib/libcudnn.so.9": "0" * 64, "gone": "0"}}),
    )
    assert "lib/libcudnn.so.9 has changed; gone is missing" in evidence(examine())["changed-file"]


def test_an_environment_is_examined_in_place_of_the_kegs(install, examine):
    install().write_text("{")
    whole = Outcome({"stack": "2.22.0-cuda12.5", "libraries": []}, ["env"], [])
    assert ids(examine("NVIDIA L4, 8.9, 580.95.05", environment=whole)) == ["healthy"]
    for machine in ("Tesla K80, 3.7, 470.256.02", "NVIDIA A10, 8.6, 470.256.02"):
        (cause,) = examine(machine, environment=whole).causes
        assert cause.id == "environment-changed"
        assert "2.14.1" in cause.fix
        assert "tfgpu export" in cause.fix
    foreign = Outcome({"libraries": []}, ["env"], ["libcudnn.so.9 is missing"])
    assert re.search("brew tfgpu export.*uv add", examine(environment=foreign).causes[0].fix)


def test_a_library_path_is_seen_in_the_calling_process(install, write, examine):
    install()
    library = write("cuda/stubs/libcuda.so.1")
    write("proc/7/environ", f"A=\udcff\0LD_LIBRARY_PATH=/nowhere:{library.parent}\0")
    sentence = f"{library} is a stub, not the driver (through LD_LIBRARY_PATH)."
    assert evidence(examine()) == {"library-shadowed": sentence}


def test_a_library_path_is_seen_in_a_profile_with_its_line(install, write, examine):
    install()
    write("home/stubs/libcuda.so.1")
    write("home/.bashrc", "# export LD_LIBRARY_PATH=~/stubs\n")
    assert ids(examine()) == ["healthy"]
    write(
        "home/.bashrc",
        '\nexport LD_LIBRARY_PATH="$HOME/stubs${LD_LIBRARY_PATH:+:${LD_LIBRARY_PATH}}"\n',
    )
    assert "~/.bashrc, line 2" in evidence(examine())["library-shadowed"]


def test_a_preloaded_library_shadows(install, write, examine):
    install()
    write("etc/ld.so.preload", f"{write('libcudnn.so.9.1.0')}\n")
    assert ids(examine()) == ["library-shadowed"]


def test_a_preload_of_the_kegs_own_library_shadows_nothing(install, write, examine):
    install()
    library = write(f"{KEG}/lib/libcudnn.so.9")
    assert ids(examine(HOMEBREW_TFGPU_LD_PRELOAD=str(library))) == ["healthy"]


@pytest.mark.parametrize("formula", ["tensorflow-gpu", "libtensorflow"])
def test_a_cudnn_on_the_library_path_is_no_fault_of_a_keg(install, write, examine, formula):
    install(f"Cellar/{formula}/2.22.0")
    folder = write("cuda/libcudnn.so.9").parent
    assert ids(examine(HOMEBREW_TFGPU_LD_LIBRARY_PATH=str(folder))) == ["healthy"]


def test_a_keg_that_has_lost_its_plan_is_told_to_name_the_card(install, examine):
    install("Cellar/tensorflow-gpu@2.14/2.14.1").write_text("{")
    (cause,) = examine().causes
    assert "`brew reinstall tensorflow-gpu@2.14 --with-cc=auto`" in cause.fix


def test_a_stub_in_the_loaders_cache_shadows_the_driver(write, examine):
    listing = "\tlibcuda.so.1 (libc6,x86-64) => /opt/cuda/lib64/stubs/libcuda.so.1"
    write("sbin/ldconfig", f"#!/bin/sh\necho '{listing}'").chmod(0o755)
    assert ids(examine()) == ["library-shadowed"]


def test_cuda_needs_the_uvm_device_or_the_tool_that_makes_it(write, examine):
    write("dev/nvidiactl")
    assert ids(examine()) == ["driver-not-loaded"]
    write("usr/bin/nvidia-modprobe")
    assert ids(examine()) == ["healthy"]


def test_a_mac_needs_nvidias_cuda_driver(write, examine):
    mac = "Chipset Model: NVIDIA GeForce GTX 1080\n"
    assert ids(examine(mac, "macos")) == ["macos-driver-missing"]
    write("usr/local/cuda/lib/libcuda.dylib")
    assert ids(examine(mac, "macos")) == ["healthy"]


def test_a_container_without_a_card_is_told_how_to_get_one(write, examine):
    write(".dockerenv")
    assert "`--gpus all`" in examine("nothing").causes[0].fix


@pytest.mark.parametrize(
    "left",
    [f"{KEG}.reinstall/file", "Cellar/tensorflow-gpu/2.23.0/file", "var/tfgpu/tensorflow-gpu.json"],
)
def test_what_a_killed_install_has_left_is_named(install, write, examine, left):
    install()
    write(left)
    (cause,) = examine().causes
    assert cause.id == "install-interrupted"
    assert left.removesuffix("/file") in cause.evidence[0]


def test_a_keg_that_was_moved_aside_names_its_own_formula(install, examine):
    install("Cellar/tensorflow-gpu@2.14/2.14.1.reinstall")
    assert "`brew upgrade tensorflow-gpu@2.14`" in examine().causes[0].fix


def test_an_import_that_fails_on_numpy_is_not_blamed_on_the_keg(install, examine, tmp_path):
    install()
    facts = {"stack": "2.14.1-cuda11.8", "formula": "tensorflow-gpu", "libraries": []}
    failed = Outcome(
        facts,
        ["env"],
        ["The probe stopped."],
        "AttributeError: _ARRAY_API not found",
        keg=tmp_path / KEG,
    )
    (cause,) = examine(environment=failed).causes
    assert cause.id == "numpy-abi"
    assert "pip install" in cause.fix
    assert "reinstall" not in cause.fix


@pytest.mark.parametrize(("forward", "cause"), [(True, "healthy"), (False, "environment-changed")])
def test_an_unsupported_card_is_no_fault_where_it_was_asked_for(examine, forward, cause):
    facts = {"stack": "2.10.1-cuda11.8", "libraries": [], "capabilities": ["12.0"]}
    environment = Outcome(facts | {"forward_compatible": forward}, ["env"], [])
    machine = "NVIDIA GeForce RTX 5090, 12.0, 580.95.05"
    assert ids(examine(machine, environment=environment)) == [cause]
