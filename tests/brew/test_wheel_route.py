"""One keg, installed from stand-in wheels through the real Homebrew, and what users do with it."""

import json
import os

import pytest

from standins import packages

GPU = {"HOMEBREW_STANDIN_GPU": "works"}


@pytest.fixture(scope="module")
def installed(homebrew, wheel_world):
    homebrew.use(wheel_world.tap, wheel_world.mirrors)
    return " ".join(homebrew("install", "tensorflow-gpu", "--with-cc", "SM_86; 6.1").output.split())


@pytest.fixture
def brew(homebrew, installed):
    return homebrew


def test_a_list_after_a_space_reaches_the_build(brew):
    assert (brew.kegs(), brew.plan()["capabilities"]) == (["2.22.0"], ["6.1", "8.6"])


def test_the_install_says_first_what_it_chose_why_and_how_much(installed):
    said = [
        "TensorFlow 2.22.0 (CUDA 12.5, cuDNN 9.10, official wheel)",
        "newest official wheel",
        "Download: 1 MB",
        "Installing Python",
    ]
    places = [installed.index(text) for text in said]
    assert places == sorted(places)


def test_piped_output_has_no_colour_codes(installed):
    assert "\x1b" not in installed


def test_the_caveats_lead_with_verify_and_give_use_evidence_licences_and_source(installed):
    caveats = installed.partition("Caveats ")[2]
    assert caveats.startswith("Check that it really runs on your GPU: brew tfgpu verify")
    for text in (
        "tf-python train.py",
        "Little tested",
        "docs.nvidia.com/cuda/eula",
        "No newer release",
    ):
        assert text in caveats


def test_tf_python_is_linked_and_needs_no_variable(brew):
    assert (brew.prefix / "bin/tf-python").exists()
    assert brew.python("import tensorflow as tf; print(tf.__version__)") == "2.22.0"


def test_the_cleaner_leaves_each_package_its_record(brew):
    assert list(
        brew.cellar.glob("tensorflow-gpu/*/libexec/lib/*/site-packages/six-*.dist-info/RECORD")
    )


def test_homebrew_can_still_tell_what_the_keg_links_to(brew):
    assert "libc.so.6" in brew("linkage", "tensorflow-gpu").stdout


def test_byte_code_is_written_for_what_an_import_reads_and_no_more(brew):
    site = next(brew.cellar.glob("tensorflow-gpu/*/libexec/lib/*/site-packages"))
    assert list(site.glob("tensorflow/__pycache__/__init__.*"))
    assert not list(site.glob("__pycache__/six.*"))


def test_a_system_ptxas_and_libdevice_do_not_take_over(brew, tmp_path):
    (tmp_path / "ptxas").write_text("#!/bin/sh\necho system")
    (tmp_path / "ptxas").chmod(0o755)
    env = {
        "PATH": f"{tmp_path}:/usr/bin:/bin",
        "XLA_FLAGS": "--xla_gpu_cuda_data_dir=/usr/local/cuda --xla_dump_to=x",
    }
    ptxas, flags = brew.python(
        "import os, tensorflow; os.system('ptxas'); print(os.environ['XLA_FLAGS'])", env=env
    ).splitlines()
    cuda = (brew.cellar / "tensorflow-gpu/2.22.0/libexec/cuda").resolve()
    assert (ptxas, flags) == ("keg", f"--xla_dump_to=x --xla_gpu_cuda_data_dir={cuda}")
    assert (cuda / "nvvm/libdevice/libdevice.10.bc").is_file()


def test_xla_finds_libdevice_in_a_keg_that_has_no_ptxas(brew):
    """As with CUDA 10."""
    cuda = (brew.cellar / "tensorflow-gpu/2.22.0/libexec/cuda").resolve()
    aside = (cuda / "bin/ptxas").rename(cuda / "bin/aside")
    try:
        flags = brew.python("import os, tensorflow; print(os.environ.get('XLA_FLAGS'))")
    finally:
        aside.rename(cuda / "bin/ptxas")
    assert flags == f"--xla_gpu_cuda_data_dir={cuda}"


def test_a_system_cudnn_on_ld_library_path_does_not_take_over(brew, tmp_path):
    (tmp_path / "libcudnn.so.9").write_bytes(packages.library("libcudnn.so.9"))
    code = "import ctypes, tensorflow; ctypes.CDLL('libcudnn.so.9')\n"
    code += "print(*{line.split()[-1] for line in open('/proc/self/maps') if 'cudnn' in line})"
    assert brew.python(code, env={"LD_LIBRARY_PATH": str(tmp_path)}).startswith(
        os.path.realpath(brew.cellar)
    )


def test_a_stray_pythonpath_adds_modules_but_replaces_none(brew, tmp_path):
    (tmp_path / "six.py").write_text("origin = 'stray'")
    (tmp_path / "mine.py").write_text("origin = 'mine'")
    env = {
        "PYTHONPATH": str(tmp_path),
        "PYTHONHOME": "/nowhere",
        "CONDA_PREFIX": str(tmp_path),
        "CUDA_HOME": "/nowhere",
    }
    assert brew.python("import six, mine; print(six.origin, mine.origin)", env=env) == "keg mine"


def test_brew_test_without_a_gpu_fails_and_says_why(brew):
    said = brew.refuses("test", "tensorflow-gpu")
    assert "TensorFlow found no usable GPU" in said and "HOMEBREW_TFGPU_NO_GPU=1" in said


def test_brew_test_for_image_builders_passes_and_says_what_it_left_out(brew):
    said = brew("test", "tensorflow-gpu", env={"HOMEBREW_TFGPU_NO_GPU": "1"}).output
    assert (
        "ok      CUDA libraries load from the keg" in said
        and "Placement on a GPU was not tested" in said
    )


def test_verify_probes_and_times_every_card_and_reports_nothing_personal(brew, open_folder):
    smi = packages.nvidia_smi(open_folder(), "535.183.01", ("GTX 1080", "6.1"), ("RTX 3090", "8.6"))
    text = brew("tfgpu", "verify", "--json", env={"HOMEBREW_STANDIN_GPU": "two"}, path=smi).stdout
    report = json.loads(text)
    assert [(device["device"], len(device["checks"])) for device in report["devices"]] == [
        ("GPU:0", 4),
        ("GPU:1", 4),
    ]
    assert all(device["speed_up"] > 0 for device in report["devices"])
    assert report["evidence"] == {
        "level": "gpu-verified",
        "card": "Stand-in 0, Stand-in 1",
        "note": "The placement probe passed on driver 535.183.01.",
    }
    assert str(brew.prefix) not in text and os.uname().nodename not in text.split('"')


def test_verify_fails_when_the_work_lands_on_the_cpu(brew):
    said = brew.refuses("tfgpu", "verify", env={"HOMEBREW_STANDIN_GPU": "falls-back"})
    assert "MatMul (cuBLAS) failed on GPU:0: it ran on CPU:0" in said


def test_outdated_stays_quiet(brew):
    assert brew("outdated", "tensorflow-gpu").output == ""


def test_doctor_sees_that_the_driver_has_gone_back(brew, open_folder):
    smi = packages.nvidia_smi(open_folder(), "470.256.02", ("NVIDIA GeForce RTX 3090", "8.6"))
    run = brew("tfgpu", "doctor", "--json", path=smi, check=False)
    assert (run.returncode, json.loads(run.stdout)["causes"][0]["id"]) == (1, "driver-too-old")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["install", "--with-cc=3.5"], "already installed, for another request"),
        (["install", "--with-cc=7.5"], "brew reinstall org/tfgpu/tensorflow-gpu --with-cc=7.5"),
        (["reinstall", "--with-cc=3,0"], "did you mean 3.0?"),
        (
            ["reinstall", "--with-cc=3.0", "--with-cuda=11.8"],
            "CUDA 11.8 does not fit: 3.0 needs CUDA 10.2 or older",
        ),
    ],
)
def test_a_refusal_downloads_nothing_and_leaves_the_keg(brew, wheel_world, arguments, said):
    wheel_world.server.requests.clear()
    before = brew.plan()
    assert said in brew.refuses(arguments[0], "tensorflow-gpu", *arguments[1:])
    assert (wheel_world.server.requests, brew.kegs(), brew.plan()) == ([], ["2.22.0"], before)
    assert (brew.prefix / "bin/tf-python").exists()
