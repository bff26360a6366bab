"""A stack that could give wrong values proves itself at its first use on each card and driver."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from standins.driver import GTX_680, GTX_1080

# The stand-in TensorFlow gets this line, so that the comparisons can be counted.
COUNT = "\nif 'probes' in sys.argv[0]: print(file=open({path!r}, 'a'), flush=True)\n"


class Adapted:
    def __init__(self, environment, cards):
        self.environment = environment
        self._cards = cards
        self._count = cards.folder / "comparisons"
        self._count.touch()
        environment.describe(adapted=True)
        with (environment.site / "tensorflow/__init__.py").open("a") as module:
            module.write(COUNT.format(path=str(self._count)))

    def variables(self, card=GTX_680, driver="470.256.02"):
        return self._cards.variables(card, driver=driver)

    def start(self, gpu="works", card=GTX_680, driver="470.256.02", **variables):
        command = [self.environment.folder / "bin/python", "-c", "import tensorflow"]
        return self.environment.run(command, gpu, self.variables(card, driver) | variables)

    @property
    def comparisons(self):
        return len(self._count.read_text())


@pytest.fixture
def adapted(whole, cards):
    return Adapted(whole, cards)


@pytest.mark.parametrize(
    ("gpu", "said"),
    [
        ("wrong", "MatMul, it gave 23, not 22"),
        ("wrong:Sum", "large sum, it gave"),
        ("loss:nan", "a loss of nan"),
        ("falls-back", "it ran on CPU:0"),
        (None, "no usable GPU"),
    ],
)
def test_wrong_values_raise(adapted, gpu, said):
    run = adapted.start(gpu)
    assert run.returncode == 1 and "StackError" in run.stderr and said in run.stderr
    assert "on the GeForce GTX 680" in run.stderr and "tfgpu verify --python" in run.stderr


def test_only_a_pass_is_kept(adapted):
    runs = [adapted.start(gpu) for gpu in ("wrong", "wrong", "works", "works")]
    assert [run.returncode for run in runs] == [1, 1, 0, 0]
    assert adapted.comparisons == 3 and "Comparing" not in runs[-1].stderr


def test_another_card_driver_or_installation_is_compared_again(adapted):
    assert adapted.start().returncode == 0
    assert adapted.start("wrong", card=GTX_1080).returncode == 1
    assert adapted.start("wrong", driver="470.239.06").returncode == 1
    assert adapted.start("wrong").returncode == 0
    adapted.environment.describe(adapted=True)
    assert adapted.start("wrong").returncode == 1


def test_many_processes_at_once_compare_once(adapted):
    with ThreadPoolExecutor(6) as pool:
        runs = list(pool.map(adapted.start, ["works"] * 6))
    assert [run.returncode for run in runs] == [0] * 6 and adapted.comparisons == 1


def test_nothing_is_written_to_the_environment_and_no_home_is_needed(adapted):
    before = set(adapted.environment.folder.rglob("*"))
    read_only = {"HOME": "/dev/null", "PYTHONDONTWRITEBYTECODE": "1"}
    assert [adapted.start(**read_only).returncode for _ in range(2)] == [0, 0]
    assert adapted.comparisons == 1 and set(adapted.environment.folder.rglob("*")) == before
    assert adapted.start("wrong", **read_only, TMPDIR="/dev/null").returncode == 1


@pytest.mark.parametrize(("gpu", "said"), [("aborts", "SIGABRT"), ("step-raises", "algorithm")])
def test_a_comparison_that_does_not_end_is_told_and_tried_again(adapted, gpu, said):
    run = adapted.start(gpu)
    assert run.returncode == 0 and "could not be compared" in run.stderr and said in run.stderr
    assert adapted.start("wrong").returncode == 1


def test_nothing_is_compared_without_a_card_or_when_told_not_to(adapted):
    for variables in ({"CUDA_VISIBLE_DEVICES": ""}, {"TFGPU_SKIP_CHECKS": "1"}):
        assert adapted.start("wrong", **variables).returncode == 0
    assert adapted.comparisons == 0


def test_any_stack_can_ask_for_the_proof_and_an_official_wheel_does_not(adapted):
    adapted.environment.describe(needs_proof=True)
    assert adapted.start("wrong").returncode == 1
    adapted.environment.describe()
    assert adapted.start("wrong").returncode == 0


def test_the_result_of_verify_counts(adapted):
    verify = adapted.environment.verify
    assert verify("--no-speed", **adapted.variables()).returncode == 0
    assert "Comparing" not in adapted.start().stderr
    assert verify("--no-speed", gpu="wrong", **adapted.variables()).returncode == 1
    assert adapted.start("wrong").returncode == 1


def test_a_projects_modules_are_not_run_in_place_of_the_probes(adapted):
    for name in ("values", "devices", "training", "child", "probes"):
        (adapted.environment.folder / f"{name}.py").write_text("raise SystemExit('the project')")
    run = adapted.start("wrong", PYTHONPATH=".")
    assert run.returncode == 1 and "it gave 23" in run.stderr
