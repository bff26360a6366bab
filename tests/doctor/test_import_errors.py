"""The doctor knows the errors with which the start-up code stops `import tensorflow`."""

import json

import pytest

from standins.driver import GTX_1080, RTX_3090, Cards
from standins.environment import Environment
from tfgpu_cli import text
from tfgpu_cli.doctor import log
from tfgpu_stack import machine


@pytest.fixture
def pascal(tmp_path):
    """An environment of `setup` that serves only compute capability 6.1."""
    environment = Environment(tmp_path / "venv")
    environment.add_tensorflow()
    environment.add_cuda()
    environment.add_stack()
    serves = {"cards": {"6.1": "525.60.13"}, "machines": ["none"]}
    environment.describe(serves=serves, made_by="setup")
    return environment


@pytest.fixture
def cards(tmp_path):
    return Cards(tmp_path / "driver")


def causes(printed):
    return [cause.id for cause in log.diagnose(text.plain(printed)).causes]


@pytest.mark.parametrize(("card", "driver"), [(RTX_3090, "535.183.01"), (GTX_1080, "470.256.02")])
def test_a_card_or_driver_that_is_not_served(pascal, cards, card, driver):
    run = pascal.python(**cards.variables(card, driver=driver))
    assert causes(run.stderr) == ["machine-not-served"]


def test_a_tensorflow_that_would_fall_back_to_the_cpu(pascal, cards):
    (pascal.site / "nvidia/cublas/lib/libcudnn.so.9").unlink()
    run = pascal.python(**cards.variables(GTX_1080))
    assert causes(run.stderr) == ["import-stopped"]


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (machine.MISMATCH, "driver-mismatch"),
        (machine.NO_LIBCUDA, "driver-library-missing"),
        (machine.STUB, "library-shadowed"),
    ],
)
def test_a_driver_that_is_not_in_order(message, cause):
    assert causes(f"tfgpu_stack.startup.StackError: {message}") == [cause]


def test_wrong_values_of_an_adapted_wheel(pascal, cards):
    pascal.describe(adapted=True)
    program = (
        "from tfgpu_stack.proof import Proof\n"
        "Proof._compare = lambda self: {'wrong': 'MatMul gave 0'}\n"
        "import tensorflow"
    )
    run = pascal.python(program, **cards.variables(GTX_1080))
    assert causes(run.stderr) == ["wrong-values"]


@pytest.mark.parametrize(
    ("present", "cause"), [([GTX_1080], "healthy"), ([GTX_1080, RTX_3090], "machine-not-served")]
)
def test_an_environment_is_healthy_only_if_its_import_would_go_on(pascal, cards, present, cause):
    run = pascal.brew("doctor", "--json", **cards.variables(*present))
    assert json.loads(run.stdout)["causes"][0]["id"] == cause
