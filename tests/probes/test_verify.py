"""`python -m tfgpu_stack verify` and `tfgpu verify --python`, with a stand-in TensorFlow."""

import json

import pytest

from standins import driver, packages
from standins.environment import LIBRARIES, PACKAGE, STACK, Environment


def test_a_whole_environment_passes_with_the_same_report_with_and_without_homebrew(whole):
    runs = [whole.verify("--json"), whole.brew("verify", "--json")]
    assert [run.returncode for run in runs] == [0, 0], runs
    alone, brewed = (json.loads(run.stdout) for run in runs)
    assert set(brewed) - set(alone) == {"tfgpu", "driver", "evidence"}
    assert f"tfgpu {brewed['tfgpu']}\n" == whole.brew("--version").stdout
    assert (alone["stack"], alone["placement_tested"], alone["failure"]) == (
        "2.22.0-cuda12.5",
        True,
        None,
    )
    assert alone["libraries"] == brewed["libraries"] and alone["devices"][0]["speed_up"] > 0


def test_with_no_card_it_fails_unless_told_to_leave_placement_out(whole):
    run = whole.verify(gpu=None)
    assert run.returncode == 1 and "found no usable GPU" in run.stderr
    run = whole.verify(gpu=None, HOMEBREW_TFGPU_NO_GPU="1")
    assert run.returncode == 0 and "Placement on a GPU was not tested" in run.stdout


def test_an_abort_keeps_what_had_passed_and_names_the_step(whole):
    run = whole.verify(gpu="aborts")
    assert run.returncode == 1 and "ok      MatMul" in run.stdout and "Traceback" not in run.stderr
    assert (
        "stopped on SIGABRT, at convolution (cuDNN) on GPU:0: F0000 conv.cc:12] Check failed"
        in run.stderr
    )


def test_a_probe_that_hangs_is_given_up(whole):
    run = whole.verify("--seconds=1", gpu="hangs")
    assert run.returncode == 1 and "did not finish in 1 s" in run.stderr


@pytest.mark.parametrize(
    ("gpu", "said"),
    [
        ("step-raises", "RuntimeError: Failed to get convolution algorithm."),
        ("loss:nan", "a loss of nan in step 1, and the CPU 0.5"),
        ("loss:0.52", "a loss of 0.52 in step 1, and the CPU 0.5"),
    ],
)
@pytest.mark.parametrize("options", [[], ["--no-speed"]], ids=["timed", "untimed"])
def test_training_that_fails_or_gives_another_loss_is_a_failure(whole, gpu, said, options):
    run = whole.verify(*options, gpu=gpu)
    assert run.returncode == 1 and said in run.stderr
    assert "ok      convolution" in run.stdout and "FAILED  training" in run.stdout
    assert "Every check ran" not in run.stdout


def test_a_loss_that_differs_only_by_rounding_passes(whole):
    run = whole.verify(gpu="loss:0.501")
    assert run.returncode == 0 and "ok      training" in run.stdout


def test_training_that_hangs_is_given_up(whole):
    run = whole.verify("--seconds=5", gpu="step-hangs")
    assert run.returncode == 1 and "did not finish in 5 s, at training" in run.stderr


def test_memory_is_taken_as_in_the_users_program(whole, cards):
    turing = cards.variables(driver.RTX_2080)
    run = whole.verify("--no-speed", gpu="needs-growth", **turing)
    assert run.returncode == 1 and "Failed to get convolution algorithm" in run.stderr
    whole.describe(memory_growth=["7.5"])
    assert whole.verify("--no-speed", gpu="needs-growth", **turing).returncode == 0


def test_a_card_that_the_driver_offers_and_tensorflow_drops_is_a_failure(whole, cards):
    both = cards.variables(driver.GTX_1080, driver.RTX_3090)
    run = whole.verify("--no-speed", **both)
    assert run.returncode == 1
    assert "does not use the GeForce GTX 1080 (compute capability 6.1)" in run.stderr
    assert whole.verify("--no-speed", **both, CUDA_VISIBLE_DEVICES="0").returncode == 0
    assert whole.verify("--no-speed", **both, gpu="two").returncode == 0


def test_a_small_card_that_tensorflow_ignores_is_no_failure(whole, cards):
    both = cards.variables(driver.QUADRO_K620, driver.RTX_3090)
    run = whole.verify("--no-speed", **both)
    assert run.returncode == 0 and "ignores the small Quadro K620" in run.stdout
    run = whole.verify("--no-speed", **both, TF_MIN_GPU_MULTIPROCESSOR_COUNT="3")
    assert run.returncode == 1 and "does not use the Quadro K620" in run.stderr


def test_a_fault_of_the_environment_comes_with_its_command_and_no_path_is_published(whole):
    (whole.site / "nvidia/cublas/lib/libcudnn.so.9").unlink()
    run = whole.verify("--json")
    assert run.returncode == 1 and "--force-reinstall --no-deps nvidia-a==1" in run.stderr
    assert whole.folder.parent.name not in run.stdout and whole.folder.name not in run.stdout
    assert (
        json.loads(whole.brew("doctor", "--json").stdout)["causes"][0]["id"]
        == "environment-changed"
    )


def test_a_damaged_description_is_named(whole):
    whole.add({"tfgpu_stack/stack.json": "{"})
    run = whole.verify("--no-speed")
    assert (
        run.returncode == 1
        and "stack.json cannot be read" in run.stderr
        and "Traceback" not in run.stderr
    )


@pytest.mark.parametrize(
    ("program", "start"),
    [
        ("tfgpu", "tfgpu"),
        ("uvx", "uvx --from SOURCE tfgpu"),
        ("pipx", "pipx run --spec SOURCE tfgpu"),
    ],
)
def test_a_failure_without_homebrew_ends_with_a_command_that_the_reader_has(
    whole, tmp_path, program, start
):
    (tmp_path / program).touch(0o755)
    whole.describe(source="SOURCE")
    said = whole.verify(gpu="wrong", PATH=str(tmp_path)).stderr
    assert said.endswith(f"\n  {start} verify --python '{whole.folder}'\n") and "brew" not in said


def test_an_exported_stack_that_fails_is_told_the_next_one_to_export(whole):
    said = whole.brew("verify", gpu="wrong").stderr
    assert (
        "next stack that could work is TensorFlow 2.2" in said
        and "`brew tfgpu export tfgpu-stack --" in said
    )


def test_an_environment_of_another_maker_is_told_what_it_lacks_until_it_works(bare):
    def lacks(*arguments):
        run = bare.brew(*arguments)
        said = run.stdout + run.stderr
        assert run.returncode == 1 and "brew tfgpu export" in said and "uv add ./" in said, said
        return said

    assert "No module named 'tensorflow'" in lacks("verify")
    bare.add({"tensorflow/__init__.py": packages.tensorflow_module("2.22.0")})
    assert "a build without CUDA" in lacks("verify", "--python", ".")
    bare.add_tensorflow()
    assert "libcudnn.so.9: it is in none of the folders" in lacks("doctor")
    bare.add_cuda()
    assert bare.brew("verify").returncode == bare.brew("doctor").returncode == 0


def test_a_release_whose_build_info_names_no_cuda_passes_without_a_stack(whole):
    (whole.site / "tfgpu_stack/stack.json").unlink()
    report = json.loads(whole.verify("--no-speed", "--json").stdout)
    assert (
        report["failure"] is None
        and {"name": "libcudnn.so.9", "fault": None} in report["libraries"]
    )


def test_a_keg_and_a_venv_of_the_first_release_verify_without_the_package(
    bare, cards, released_tap, tmp_path
):
    keg = Environment(tmp_path / "keg/libexec")
    keg.add_tensorflow()
    keg.add_cuda()
    keg.add({file.name: file.read_text() for file in released_tap.glob("lib/keg/*.py")})
    plan = {
        "formula": "tensorflow-gpu",
        "stack": STACK["id"],
        "capabilities": ["8.6"],
        "libraries": LIBRARIES,
    }
    (tmp_path / "keg/tfgpu-plan.json").write_text(json.dumps(plan))
    for environment in (keg, bare):
        environment.add(
            {"tfgpu.pth": f"{keg.site}\nimport tfgpu_startup; tfgpu_startup.prepare()\n"}
        )
    mark = bare.folder / "tfgpu-venv.json"
    mark.write_text(
        json.dumps({"stack": STACK["id"], "pins": {"nvidia-a": "1", "tensorflow": "2.22.0"}})
    )

    # The second card is not among those that the keg was installed for.
    for environment in (keg, bare):
        run = environment.brew("verify", **cards.variables(driver.GTX_1080, driver.RTX_3090))
        assert run.returncode == 0 and "ok      CUDA libraries load from the keg" in run.stdout, run

    mark.write_text(json.dumps({"stack": "2.14.1-cuda11.8", "pins": {}}))
    run = bare.brew("verify")
    assert (
        run.returncode == 1
        and "was made for 2.14.1-cuda11.8" in run.stderr
        and "brew tfgpu venv" in run.stderr
    )


@pytest.mark.parametrize(
    ("arguments", "code", "said"),
    [
        (["verify", "--python", "nowhere"], 2, "is no Python that can be run"),
        (["verify", "tensorflow-gpu", "--python", "."], 2, "not both"),
        (["verify", "tensorflow-gpu"], 1, "tensorflow-gpu is not installed"),
        (["verify", "--python", "/bin/true"], 1, "it gave no reason"),
    ],
)
def test_what_is_named_wins_over_the_active_environment(bare, arguments, code, said):
    run = bare.brew(*arguments)
    assert run.returncode == code and said in run.stderr


def test_a_projects_modules_are_not_run_in_place_of_the_probes_or_what_they_import(whole):
    probes = [path.stem for path in (PACKAGE / "probes").glob("[!_]*.py")]
    for name in [*probes, "probes", "statistics"]:
        (whole.folder / f"{name}.py").write_text("raise SystemExit('the project was run')")
    assert whole.verify().returncode == whole.brew("verify").returncode == 0
