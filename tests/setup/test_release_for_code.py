"""Which release, Python and date a project's code gets. No index is asked."""

import json
import os
import subprocess
import sys

import pytest

from rubies import ROOT
from standins.project import commit

SESSION = "import tensorflow as tf\n\nx = tf.placeholder(tf.float32)\ntf.Session().run(x)\n"
NEUTRAL = "import tensorflow as tf\ntf.keras.layers.Dense(1)(tf.ones((1, 1)))\n"
KERAS_2 = "from keras.preprocessing.text import Tokenizer\n"


@pytest.fixture
def dry_run(tmp_path):
    variables = {
        "UV_OFFLINE": "1",
        "HOME": str(tmp_path),
        "PIP_CONFIG_FILE": os.devnull,
        "PATH": os.environ["PATH"],
    }
    project = tmp_path / "project"
    project.mkdir()

    def run(files, *options, card="8.9", date=None):
        for name, text in files.items():
            (project / name).parent.mkdir(exist_ok=True)
            (project / name).write_text(text)
        if date:
            commit(project, date)
        command = [sys.executable, ROOT / "lib/python/tfgpu_cli", "setup", project, "--dry-run"]
        command += ["--json", f"--cc={card}", "--driver=580", *options]
        return json.loads(subprocess.run(command, env=variables, stdout=subprocess.PIPE).stdout)

    return run


def series(answer):
    return answer["tensorflow"].rpartition(".")[0]


def keeps_keras_2(answer):
    return any("both give Keras 2" in note for note in answer["notes"])


@pytest.mark.parametrize("listed", [{}, {"requirements.txt": "tensorflow>=1.11"}])
def test_code_for_tensorflow_1_gets_it_and_is_told_why(dry_run, listed):
    answer = dry_run({"train.py": SESSION, **listed})
    assert series(answer) == "1.15" and not answer["problems"]
    assert any(note.startswith(("train.py:3 uses", "train.py:4 uses")) for note in answer["notes"])


@pytest.mark.parametrize(
    ("date", "card", "expected", "python", "as_of"),
    [
        ("2022-10-01", "8.9", "2.10", "3.10", "2022-10-01"),
        ("2021-01-10", "6.1", "2.4", "3.8", "2021-01-10"),
        # 2.4 does not run on this card, and Python 3.9 had no wheels yet.
        ("2021-01-10", "8.9", "2.5", "3.8", "2021-01-10"),
        ("2017-06-01", "8.9", "1.15", "3.7", "2019-02-26"),
    ],
)
def test_the_release_the_python_and_the_packages_are_of_the_codes_time(
    dry_run, date, card, expected, python, as_of
):
    answer = dry_run({"train.py": NEUTRAL}, date=date, card=card)
    assert (series(answer), answer["python"], answer["as_of"]) == (expected, python, as_of)


def test_the_names_count_for_more_than_the_date_and_the_date_for_more_than_the_readme(dry_run):
    readme = {"README.md": "Tested with TensorFlow 2.8.", "train.py": NEUTRAL}
    assert series(dry_run(readme)) == "2.8"
    assert series(dry_run(readme, date="2022-10-01")) == "2.10"
    assert series(dry_run({"train.py": SESSION}, date="2023-01-01")) == "1.15"


def test_code_with_no_sign_gets_the_newest(dry_run):
    assert (
        dry_run({"train.py": NEUTRAL})["tensorflow"]
        == dry_run({}, "--tensorflow=>=2")["tensorflow"]
    )


def test_optional_uses_and_side_scripts_do_not_choose(dry_run):
    guarded = "if tf.__version__ < '2':\n    tf.enable_eager_execution()\n"
    answer = dry_run({"train.py": NEUTRAL + guarded, "tools/old.py": SESSION}, date="2022-10-01")
    assert series(answer) == "2.10"
    assert {problem["main"] for problem in answer["problems"]} == {False}


def test_a_pin_and_the_option_win_and_the_lacking_name_is_foreseen(dry_run):
    pinned = dry_run({"train.py": SESSION, "requirements.txt": "tensorflow==2.10.1"})
    named = dry_run({"requirements.txt": "tensorflow"}, "--tensorflow=2.10")
    for answer in (pinned, named):
        assert series(answer) == "2.10"
        problems = {problem["source"]: problem for problem in answer["problems"]}
        assert (
            problems["train.py:3"]["main"] and "--tensorflow 1.15" in problems["train.py:3"]["fix"]
        )


def test_code_that_no_release_for_the_card_can_run_is_refused_with_no_false_offer(dry_run):
    refusal = dry_run({"train.py": SESSION}, card="12.0")
    assert refusal["error"].startswith("train.py:") and "lacks_names" in refusal["codes"]
    assert not any("TensorFlow 2." in offer for offer in refusal["nearest"])
    assert "--dry-run" not in json.dumps(refusal)
    assert dry_run({}, "--nearest", card="12.0")["problems"]


@pytest.mark.parametrize(
    ("code", "card", "expected"),
    [
        ("from keras.layers import Dense", "8.9", "1.15"),
        ("from keras.layers import Dense", "7.5", "2.0"),
        (NEUTRAL, "8.9", "2.5"),
        ("import keras, tensorflow as tf\ntf.data.experimental.snapshot", "8.9", "2.5"),
    ],
)
def test_code_for_standalone_keras_gets_a_release_that_runs_it(dry_run, code, card, expected):
    assert series(dry_run({"train.py": code}, card=card, date="2019-11-11")) == expected


@pytest.mark.parametrize(
    ("code", "is_offered"),
    [(f"{SESSION}def unused():\n    tf.nn.mistyped()", True), ("import tensorflow.models", False)],
)
def test_a_name_that_no_release_has_holds_the_nearest_back_only_if_it_is_imported(
    dry_run, code, is_offered
):
    refusal = dry_run({"train.py": code, "requirements.txt": "tensorflow==1.8.0"})
    assert any("1.15" in offer for offer in refusal["nearest"]) == is_offered


def test_the_astor_of_a_freeze_for_python_3_6_gives_way_to_the_nearest(dry_run):
    answer = dry_run({"requirements.txt": "astor==0.6.2\ntensorflow==1.8.0"}, "--nearest")
    assert "astor==0.6.2" in [change["requirement"] for change in answer["changes"]]


def test_keras_2_is_kept_for_its_names_or_its_time(dry_run):
    assert not keeps_keras_2(dry_run({"train.py": NEUTRAL}, card="12.0"))
    assert keeps_keras_2(dry_run({"train.py": KERAS_2}, card="12.0"))
    assert keeps_keras_2(dry_run({"train.py": NEUTRAL}, card="12.0", date="2022-10-01"))


def test_a_removed_alias_of_numpy_holds_the_release_back_only_without_a_date(dry_run):
    files = {"train.py": NEUTRAL + "import numpy as np\nnp.float(1)\n"}
    assert "numpy<1.24 (train.py:4)" in " ".join(dry_run(files)["notes"])
    assert series(dry_run(files, date="2025-04-01")) == "2.19"


def test_python_2_is_told_so(dry_run):
    (problem,) = dry_run({"train.py": NEUTRAL + 'print "done"\n'})["problems"]
    assert problem["source"] == "train.py:3" and "Python 2" in problem["why"]


def test_a_folder_with_neither_a_list_nor_tensorflow_code_is_an_error(dry_run):
    assert "no code that imports TensorFlow" in dry_run({"main.py": "import json"})["error"]


def test_the_gpu_list_of_another_framework_is_not_followed(dry_run):
    lists = {
        "requirements-jax-cuda.txt": "tensorflow-cpu==2.19.1\njax[cuda12]",
        "requirements-tensorflow-cuda.txt": "tensorflow[and-cuda]==2.19.1",
    }
    assert dry_run(lists)["files"] == ["requirements-tensorflow-cuda.txt"]
