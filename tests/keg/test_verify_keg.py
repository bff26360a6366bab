"""`tfgpu verify FORMULA`: the real probes in a made-up keg, over a stand-in TensorFlow."""

import io
import json
import shutil
import tarfile

import pytest

from rubies import ROOT
from standins import driver, library
from standins.environment import RTX_3090, Environment
from tfgpu_cli import data

CAUSES = data.load("diagnoses")["causes"]
PLAN = json.loads((ROOT / "tests/released/425d03c/tfgpu-plan.json").read_text())
PLAN |= {
    "stack": "2.22.0-cuda12.5",
    "tensorflow": "2.22.0",
    "capabilities": ["8.6"],
    "libraries": [],
}


class Keg:
    def __init__(self, root, formula):
        self.formula, self.path, self.user = (
            formula,
            root / "Cellar" / formula / "2.22.0",
            Environment(root / "user"),
        )
        (self.path / "bin").mkdir(parents=True)
        (self.path / "INSTALL_RECEIPT.json").write_text('{"time": 1}')
        self.plan()

    def plan(self, **changes):
        (self.path / "tfgpu-plan.json").write_text(
            json.dumps(PLAN | {"formula": self.formula} | changes)
        )

    def start_with(self, shell_code):
        (self.path / "bin/tf-python").write_text(
            f'#!/bin/sh\n{shell_code}\nexec {self.path}/libexec/bin/python "$@"'
        )
        (self.path / "bin/tf-python").chmod(0o755)

    def verify(self, *arguments, **options):
        return self.user.brew("verify", self.formula, *arguments, **options)

    def failure(self, **options):
        run = self.verify(**options)
        assert run.returncode == 1 and "Traceback" not in run.stderr, run
        return run.stderr


@pytest.fixture
def keg(tmp_path):
    keg = Keg(tmp_path, "tensorflow-gpu")
    Environment(keg.path / "libexec").add_tensorflow()
    keg.start_with("")
    return keg


@pytest.fixture
def c_keg(tmp_path):
    keg = Keg(tmp_path, "libtensorflow")
    with tarfile.open(fileobj=io.BytesIO(library.archive("1.1.0"))) as archive:
        for member in archive:
            (keg.path / member.name).parent.mkdir(parents=True, exist_ok=True)
            (keg.path / member.name).write_bytes(archive.extractfile(member).read())
    return keg


def test_no_gpu_is_a_failure_and_no_other_stack_would_help(keg):
    report = json.loads(keg.verify("--json", gpu=None, cards=()).stdout)
    assert (
        "found no usable GPU" in report["failure"]
        and "HOMEBREW_TFGPU_NO_GPU=1" in report["failure"]
    )
    assert "next stack" not in report["failure"] and (report["passed"], report["evidence"]) == (
        False,
        None,
    )


def test_the_cause_is_taken_from_tensorflows_log(keg):
    keg.start_with(f"cat '{ROOT}/tests/samples/logs/tf1.4-after-upgrade.txt' >&2; exit 1")
    assert CAUSES["driver-mismatch"]["title"] in keg.failure()


@pytest.mark.parametrize(
    ("start", "said"), [("kill -ILL $$", ["on SIGILL", "AVX"]), ("exit 0", ["gave no reason"])]
)
def test_a_python_that_gives_no_report_is_a_failure(keg, start, said):
    keg.start_with(start)
    failure = keg.failure()
    assert all(text in failure for text in said), failure


def test_a_python_that_is_missing_is_a_failure(keg):
    (keg.path / "bin/tf-python").unlink()
    assert "The probe did not start" in keg.failure()


def test_after_a_failure_comes_the_command_for_a_stack_that_this_driver_runs(keg):
    failure = keg.failure(gpu="aborts", driver="470.256.02")
    assert "SIGABRT, at convolution" in failure and "the stand-in gives up" in failure
    assert "brew reinstall org/tfgpu/tensorflow-gpu@2.14 --with-cc=8.6" in failure


def test_the_users_variables_reach_tensorflow(keg):
    assert CAUSES["gpu-hidden"]["title"] in keg.failure(CUDA_VISIBLE_DEVICES="")
    keg.start_with('[ "$LD_LIBRARY_PATH" = /run/driver ] || exit 1')
    run = keg.verify(HOMEBREW_TFGPU_LD_LIBRARY_PATH="/run/driver")
    assert run.returncode == 0 and "With your LD_LIBRARY_PATH=/run/driver" in run.stdout


def test_a_card_that_the_driver_offers_and_is_not_used_is_a_failure_unless_it_was_left_out(
    c_keg, tmp_path
):
    cards = driver.Cards(tmp_path / "driver")
    both = cards.variables(driver.GTX_1080, driver.RTX_3090)
    assert c_keg.verify(**both).returncode == 0
    c_keg.plan(capabilities=["5.0", "6.1", "8.6"])
    assert "does not use the GeForce GTX 1080 (compute capability 6.1)" in c_keg.failure(**both)
    assert c_keg.verify(**both, CUDA_VISIBLE_DEVICES="0").returncode == 0
    assert c_keg.verify(**cards.variables(driver.QUADRO_K620, driver.RTX_3090)).returncode == 0


@pytest.mark.parametrize("kind", ["keg", "c_keg"])
def test_a_pass_on_the_card_is_stored_for_brew_test_until_a_failure(request, kind):
    keg = request.getfixturevalue(kind)
    stored = keg.path / "tfgpu-verified.json"
    assert keg.verify(HOMEBREW_TFGPU_NO_GPU="1").returncode == 0 and not stored.exists()
    assert keg.verify(driver="550.54.14").returncode == 0
    record = json.loads(stored.read_text())
    assert (record["format"], record["driver"]) == (1, "550.54.14")
    assert [card["name"] for card in record["cards"]] == [RTX_3090[0]]
    keg.failure(gpu="wrong")
    assert not stored.exists()


def test_the_json_report_has_no_path_of_the_user(keg, tmp_path):
    fault = (
        "NotFoundError: /home/ada/project/model.py on /job:localhost/replica:0, "
        "see https://example.com/a/b"
    )
    keg.start_with(f"echo '{fault} in {tmp_path}/x/y.so and {keg.path}/lib/z.so' >&2; exit 1")
    report = keg.verify("--json").stdout
    assert (
        "ada" not in report.replace("adapted", "")
        and str(tmp_path) not in report
        and "<keg>/lib/z.so" in report
    )
    assert ".../model.py on /job:localhost/replica:0, see https://example.com/a/b" in report


def test_the_c_probe_has_the_same_judge_and_the_same_keys(keg, c_keg):
    python, c = (json.loads(either.verify("--json").stdout) for either in (keg, c_keg))
    assert c["passed"] and set(c) == set(python) and c["evidence"]["card"] == RTX_3090[0]
    assert "MatMul (cuBLAS) failed on GPU:0: it gave 0" in c_keg.failure(gpu="wrong")
    assert "TensorFlow found no usable GPU." in c_keg.failure(gpu=None)
    shutil.rmtree(c_keg.path / "include")
    assert "The probe stopped" in c_keg.failure()


def test_a_keg_that_is_missing_or_interrupted_is_named(keg):
    assert "Name one that is: tensorflow-gpu." in keg.user.brew("verify", "libtensorflow").stderr
    keg.path.rename(f"{keg.path}.reinstall")
    assert "was interrupted. Run: brew reinstall tensorflow-gpu" in keg.failure()
    shutil.rmtree(keg.path.parent)
    assert "is not installed. Run: brew install org/tfgpu/tensorflow-gpu" in keg.failure()
    assert "tfgpu setup" in keg.failure(TFGPU_PROGRAM="tfgpu", PATH="/nowhere")


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"format": 2}, "written by a newer release"),
        ({"format": "1"}, "is damaged"),
        ({"stack": None}, "is damaged"),
        ({"request": []}, "is damaged"),
        ({"request": {"capabilities": [8.6]}}, "is damaged"),
        ({"request": {"capabilities": "8.6"}}, "is damaged"),
    ],
)
def test_a_plan_file_that_cannot_be_used_is_named(keg, change, said):
    keg.plan(**change)
    failure = keg.failure()
    assert said in failure and "brew reinstall tensorflow-gpu --with-cc=auto" in failure
