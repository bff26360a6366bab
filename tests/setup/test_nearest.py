"""Old projects on new cards: what setup chooses from the real stacks, with no index."""

import json
import os
import subprocess
import sys

import pytest

from rubies import ROOT


@pytest.fixture
def setup(tmp_path):
    """Returns a function that makes a dry run. `typed` is the user's answer at a terminal."""
    variables = {"UV_OFFLINE": "1", "HOME": str(tmp_path), "PIP_CONFIG_FILE": os.devnull}

    def run(requirements, card, *options, typed=None):
        (tmp_path / "requirements.txt").write_text(requirements.replace(" ", "\n"))
        command = [sys.executable, ROOT / "lib/python/tfgpu_cli", "setup", tmp_path, "--dry-run"]
        command += [f"--cc={card}", "--driver=580", *options]
        how = {"env": variables, "stdout": subprocess.PIPE, "text": True}
        if typed is None:
            return json.loads(subprocess.run([*command, "--json"], **how).stdout)
        ours, theirs = os.openpty()
        os.write(ours, typed)
        finished = subprocess.run(command, stdin=theirs, stderr=theirs, **how)
        finished.stderr = os.read(ours, 65536).decode()
        os.close(ours)
        os.close(theirs)
        return finished

    return run


@pytest.mark.parametrize(
    ("card", "stack", "runtime"),
    [
        ("7.5", "1.15.5-cuda10.0", "1.15.5"),
        *((card, "1.15.5-cuda11.8", "2.5.3") for card in ("8.0", "8.6", "8.9", "9.0")),
    ],
)
def test_tensorflow_1_gets_a_runtime_only_on_cards_that_need_one(setup, card, stack, runtime):
    answer = setup("tensorflow-gpu<2", card)
    assert (answer["stack"], answer["runtime"], answer["python"]) == (stack, runtime, "3.7")
    assert (answer["tensorflow"], answer["changes"]) == ("1.15.5", [])


def test_another_patch_of_1_15_gets_the_locked_one_and_is_told_so(setup):
    answer = setup("tensorflow==1.15.2", "8.9")
    (change,) = answer["changes"]
    assert change["instead"] == "tensorflow-gpu==1.15.5" and "only 1.15.5 runs" in change["why"]
    assert any("interface in place of ==1.15.2" in note for note in answer["notes"])
    assert setup("tensorflow==1.15.2", "7.5")["tensorflow"] == "1.15.2"


@pytest.mark.parametrize("release", ["1.0.1", "1.4.1", "1.12.0", "1.14.0"])
def test_an_earlier_tensorflow_1_is_refused_for_the_card_and_the_nearest_is_1_15(setup, release):
    refusal = setup(f"tensorflow-gpu=={release}", "8.9")
    assert "8.9 needs CUDA 11.8" in refusal["reasons"][0]
    assert refusal["nearest"][0].startswith("TensorFlow 1.15.5 ")
    assert setup(f"tensorflow-gpu=={release}", "8.9", "--nearest")["runtime"] == "2.5.3"


def test_a_release_that_the_tap_lacks_is_not_blamed_on_a_card_that_it_would_run_on(setup):
    assert setup("tensorflow-gpu==1.12.0", "6.1")["codes"] == ["no_release"]


def test_8_9_never_gets_the_cufft_of_2_4(setup):
    assert "cuFFT" in setup("tensorflow==2.4.1", "8.9")["reasons"][0]
    assert setup("tensorflow==2.3.0", "8.9", "--nearest")["tensorflow"] == "2.5.3"
    assert setup("tensorflow==2.3.0", "8.6", "--nearest")["tensorflow"] == "2.4.4"


@pytest.mark.parametrize(
    ("requirements", "card", "options", "is_kept"),
    [
        ("tensorflow==2.10.1", "12.0", [], True),
        ("tensorflow<2.16", "12.0", [], True),
        ("tensorflow keras==2.12.0", "12.0", [], True),
        ("numpy", "12.0", ["--tensorflow=2.10"], True),
        ("tensorflow==2.10.1", "8.6", ["--tensorflow=2.18"], True),
        ("tensorflow==2.15.1 keras>=3", "12.0", [], False),
        ("tensorflow==2.17.0", "12.0", [], False),
        ("tensorflow>=2.4", "12.0", [], False),
        ("tensorflow==2.3.0", "8.9", [], False),
    ],
)
def test_a_move_to_keras_3_keeps_keras_2(setup, requirements, card, options, is_kept):
    notes = setup(requirements, card, "--nearest", *options)["notes"]
    assert any("both give Keras 2" in note for note in notes) == is_kept


@pytest.mark.parametrize(("typed", "code"), [(b"y\n", 0), (b"\n", 1), (b"no\n", 1), (b"\4", 1)])
def test_at_a_terminal_it_offers_to_go_on_with_the_nearest(setup, typed, code):
    run = setup("tensorflow-gpu==1.14.0", "8.9", typed=typed)
    assert "Go on with the nearest that works, TensorFlow 1.15.5" in run.stderr
    assert run.returncode == code
    assert ("tensorflow-gpu==1.14.0 -> tensorflow-gpu==1.15.5" in run.stdout) == (code == 0)


@pytest.mark.parametrize(("release", "more"), [("1.15.5", []), ("1.14.0", ["--nearest"])])
def test_a_card_past_cudnn_8_gets_tensorflow_1_only_on_request(setup, release, more):
    line = f"tensorflow-gpu=={release}"
    offer = setup(line, "12.0")["nearest"][0]
    assert offer.endswith(" ".join(["--forward-compatible", *more])) and "unsupported" in offer
    assert setup(line, "12.0", "--nearest")["cuda"] != "11.8"
    answer = setup(line, "12.0", "--forward-compatible", *more)
    assert answer["stack"] == "1.15.5-cuda11.8" and answer["warnings"]


def test_forward_compatibility_changes_nothing_that_runs_without_it(setup):
    plain = setup("tensorflow>=2.8", "12.0")
    assert setup("tensorflow>=2.8", "12.0", "--forward-compatible")["stack"] == plain["stack"]
