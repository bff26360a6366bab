"""The start-up code of a stack that is older than its card, with a stand-in TensorFlow."""

import json

import pytest

from standins.driver import RTX_3090, RTX_5090
from standins.environment import STACK
from tfgpu_keg import startup_code

H100 = "NVIDIA H100 PCIe,9.0,114"
# The stand-in TensorFlow cannot run the checks at realistic sizes, so this takes their place.
LARGE_CHECKS = """
import os
TITLE = "realistic sizes"
def first_wrong_result(tf, device):
    return {}
"""
WRONG_WHEN_LARGE = LARGE_CHECKS.format("'matrix product in float16 differs'")
CRASHES_WHEN_LARGE = LARGE_CHECKS.format("os.abort()")
RIGHT_WHEN_LARGE = LARGE_CHECKS.format(None)
SHOW_CACHE = "import os, tensorflow; print(os.environ.get('CUDA_CACHE_PATH', ''))"
SHOW_KERAS = """
import os, keras.layers
from keras.engine import training
print(keras.version, keras.layers.__name__, training.__name__, os.environ["TF_USE_LEGACY_KERAS"])
"""


@pytest.fixture
def older(whole):
    whole.describe(from_ptx=["9.0"])
    whole.add({"tfgpu_stack/probes/large_checks.py": WRONG_WHEN_LARGE})
    return whole


def start(environment, variables, code="import tensorflow"):
    return environment.run([environment.folder / "bin/python", "-c", code], "works", variables)


def test_only_the_later_card_has_to_prove_itself_and_at_realistic_sizes(older, cards):
    served = start(older, cards.variables(RTX_3090))
    assert (served.returncode, served.stderr) == (0, "")
    later = start(older, cards.variables(H100))
    assert later.returncode == 1 and "at realistic sizes, matrix product" in later.stderr


def test_a_stack_with_a_runtime_proves_itself_on_every_card(older, cards):
    older.describe(runtime="2.5.3", needs_proof=True)
    assert "at realistic sizes" in start(older, cards.variables(RTX_3090)).stderr


@pytest.fixture
def forward(older):
    older.describe(from_ptx=["9.0", "12.0"], on_request=["12.0"], capabilities=["12.0"])
    return older


def test_a_stack_that_the_driver_compiles_has_to_pass_and_not_just_to_try(forward, cards):
    assert "float16 differs" in start(forward, cards.variables(RTX_5090)).stderr

    forward.add({"tfgpu_stack/probes/large_checks.py": CRASHES_WHEN_LARGE})
    crashed = start(forward, cards.variables(RTX_5090))
    assert crashed.returncode == 1 and "has to pass that check" in crashed.stderr
    assert "has to pass that check" in start(forward, cards.variables(H100)).stderr

    forward.add({"tfgpu_stack/probes/large_checks.py": RIGHT_WHEN_LARGE})
    assert start(forward, cards.variables(RTX_5090)).returncode == 0


def test_verify_says_that_a_stack_runs_by_forward_compatibility(forward):
    no_gpu = {"HOMEBREW_TFGPU_NO_GPU": "1"}
    assert "NVIDIA does not support cuDNN" in forward.verify(**no_gpu).stdout
    assert json.loads(forward.verify("--json", **no_gpu).stdout)["forward_compatible"] is True
    forward.describe(on_request=["12.0"], capabilities=["8.6"])
    assert "forward" not in forward.verify(**no_gpu).stdout


def test_verify_makes_the_same_checks(older, cards):
    assert older.verify("--no-speed", **cards.variables(RTX_3090)).returncode == 0
    later = older.verify("--no-speed", **cards.variables(H100))
    assert later.returncode == 1 and "float16 differs" in later.stderr


def test_the_user_is_told_of_the_drivers_compile_until_its_result_is_kept(older, cards, tmp_path):
    variables = {"HOME": str(tmp_path / "home"), "TFGPU_SKIP_CHECKS": "1"}
    assert start(older, cards.variables(RTX_3090) | variables, SHOW_CACHE).stdout == "\n"

    first = start(older, cards.variables(H100) | variables, SHOW_CACHE)
    assert "First run: for a card of compute capability 9.0" in first.stderr
    cache = first.stdout.strip()
    assert cache.startswith(f"{tmp_path}/home/.nv/ComputeCache-{STACK['id']}/")
    with open(f"{cache}/kernels", "wb") as file:
        file.truncate(5 * 10**6)
    assert start(older, cards.variables(H100) | variables).stderr == ""


def test_an_official_wheel_in_place_of_the_one_on_a_runtime_raises(whole, cards):
    whole.describe(runtime="2.5.3")
    whole.add({"tensorflow_core/python/_pywrap_tensorflow_internal.so": "its own kernels"})
    run = start(whole, cards.variables(RTX_3090))
    assert run.returncode == 1 and "has replaced the one that runs on 2.5.3's" in run.stderr


@pytest.mark.parametrize(
    ("variables", "shown"),
    [
        ({}, "2 tf_keras.layers tf_keras.src.engine.training 1"),
        ({"TF_USE_LEGACY_KERAS": "0"}, "3 keras.layers keras.engine.training 0"),
    ],
)
def test_keras_2_answers_to_the_name_keras_unless_it_is_turned_off(whole, variables, shown):
    whole.add(startup_code.for_stack(json.dumps(STACK | {"keras_2": True})))
    whole.add({"keras/__init__.py": "version = 3", "tf_keras/__init__.py": "version = 2"})
    modules = ["keras/layers", "keras/engine/training", "tf_keras/layers"]
    whole.add({f"{module}.py": "" for module in [*modules, "tf_keras/src/engine/training"]})
    run = whole.python(SHOW_KERAS, **variables)
    assert run.stdout.strip() == shown, run.stderr
