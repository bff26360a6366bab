"""What the committed matrix gives each card.

The expected values are those of the design, not of the code.
"""

import json

import pytest

from rubies import ROOT
from spellings import SPELLINGS
from tfgpu.cli import main


@pytest.fixture
def explain(capsys, monkeypatch, table):
    monkeypatch.setattr("tfgpu.cli.commands.explain.load_table", lambda _: table.searchable())

    def run(*arguments, code=0):
        assert main(["explain", "--json", *arguments]) == code
        return json.loads(capsys.readouterr().out)

    return run


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("--cc 3.0", "2.2.3 wheel 10.1 7.6"),
        ("--cc 3.0 --driver 410.48", "2.0.4 wheel 10.0 7.6"),
        ("--cc 3.0 --driver 390.157", "1.4.1 wheel 8.0 6"),
        ("--cc 3.0 --source", "2.3.4 source 10.1 7.6"),
        ("--cc 3.0 --formula libtensorflow", "2.2.3 wheel 10.1 7.6"),
        ("--cc 3.0 --formula libtensorflow --source", "2.3.4 source 10.1 7.6"),
        ("--cc 6.1 --formula libtensorflow@1.13", "1.13.1 wheel 10.0 7.6"),
        ("--cc 6.1 --driver 418.87.00", "2.3.4 wheel 10.1 7.6"),
        ("--cc 3.0,6.1", "2.2.3 wheel 10.1 7.6"),
        ("--cc 3.0,7.5", "2.2.3 wheel 10.1 7.6"),
        ("--cc 3.5", "2.14.1 wheel 11.8 8.7"),
        ("--cc 3.7 --driver 470.256.02", "2.14.1 wheel 11.8 8.7"),
        ("--cc 3.7 --driver 450.203.08", "2.13.1 wheel 11.8 8.7"),
        ("--cc 5.0", "2.16.2 wheel 12.3 8.9"),
        ("--cc 5.2 --driver 525", "2.16.2 wheel 12.3 8.9"),
        ("--cc 6.1 --driver 580.95.05", "2.22.1 wheel 12.5 9.10"),
        ("--cc 8.6 --cuda 12.9", "2.22.1 wheel 12.9 9.10"),
        ("--cc 8.6 --cudnn v8", "2.17.1 wheel 12.3 8.9"),
        ("--cc 8.6 --cuda 11.8.0", "2.14.1 wheel 11.8 8.7"),
        ("--cc 8.6 --driver 470.256.02", "2.14.1 wheel 11.8 8.7"),
        ("--cc 9.0 --driver 555.42.02", "2.22.1 wheel 12.5 9.10"),
        ("--cc 9.0 --driver 535.183.01", "2.16.2 wheel 12.3 8.9"),
        ("--cc 10.0", "2.21.0 wheel 12.9 9.10"),
        ("--cc 10.3", "2.21.0 wheel 12.9 9.10"),
        ("--cc 12.0", "2.22.1 wheel 12.9 9.10"),
        ("--cc 8.6 --virtual vgpu", "2.21.0 wheel 12.5 9.10"),
        ("--cc 8.6 --virtual vgpu --tensorflow 2.22", "2.22.1 wheel 12.5 9.10"),
        ("--cc 12.0 --formula org/tfgpu/tensorflow-gpu@2.22", "2.22.1 wheel 12.9 9.10"),
        ("--cc 8.6 --virtual wsl2", "2.21.0 wheel 12.5 9.10"),
        ("--cc 12.0 --virtual WSL2", "2.21.0 wheel 12.9 9.10"),
        ("--cc 8.6 --virtual none", "2.22.1 wheel 12.5 9.10"),
        ("--cc 6.1 --no-avx", "1.4.1 wheel 8.0 6"),
    ],
)
def test_a_card_gets_its_stack(explain, arguments, expected):
    plan = explain(*arguments.split())
    assert " ".join(plan[key] for key in ("tensorflow", "route", "cuda", "cudnn")) == expected


@pytest.mark.parametrize(
    ("card", "release"),
    [("3.5", "2.14.1"), ("8.6", "2.21.0"), ("10.0", "2.21.0"), ("12.0", "2.21.0")],
)
def test_from_source_a_card_gets_the_newest_release_that_can_be_built(explain, card, release):
    assert explain("--cc", card, "--source")["tensorflow"] == release


def test_tensorflow_1_runs_on_a_later_runtime_from_8_0_and_the_plan_says_so(explain):
    own, later = (explain("--cc", card, "--tensorflow", "1.15") for card in ("7.5", "8.0"))
    assert (own["runtime"], later["runtime"], later["tensorflow"]) == ("1.15.5", "2.5.3", "1.15.5")
    assert "runtime of 2.5.3" in later["title"] and "libraries of 2.5.3" in later["notes"][0]


@pytest.mark.parametrize("release", ["1.15", *(f"2.{minor}" for minor in range(5, 16))])
def test_on_9_0_the_plan_tells_of_the_drivers_compile_and_of_nccl(explain, release):
    note = explain("--cc", "9.0", "--tensorflow", release)["notes"][-1]
    assert "the driver compiles" in note and "NCCL does not run" in note


@pytest.mark.parametrize(
    ("request_words", "advice"),
    [
        ("--cc 12.0 --tensorflow 1.15", "tf.compat.v1"),
        ("--cc 8.9 --tensorflow 1.14", "tensorflow-gpu 1.15 runs its Python programs"),
        ("libtensorflow@1.15 --cc 8.9", "C library has no such form"),
    ],
)
def test_a_refusal_of_tensorflow_1_says_how_to_run_its_code(explain, request_words, advice):
    refusal = explain(*request_words.split(), code=1)
    assert refusal["codes"][:2] == ["no_card", "advice"] and advice in refusal["reasons"][1]


def test_the_c_library_on_9_0_does_not_claim_to_check_its_values(explain):
    (note,) = explain("libtensorflow@2.10", "--cc", "9.0")["notes"]
    assert "does not check" in note and "import" not in note


def test_an_rtx_20_gets_the_runtime_only_beside_a_later_card(explain):
    stacks = [explain("--cc", cards, "--tensorflow=1.15")["stack"] for cards in ("7.5", "7.5,8.6")]
    assert stacks == ["1.15.5-cuda10.0", "1.15.5-cuda11.8"]


def test_a_card_is_read_by_its_name(explain):
    assert explain("--cc", "RTX", "4090")["capabilities"] == ["8.9"]
    assert explain("--cc", "GeForce GTX 680, Tesla P100")["capabilities"] == ["3.0", "6.0"]


def test_the_variables_that_describe_this_machine_are_not_read(explain, monkeypatch):
    monkeypatch.setenv("HOMEBREW_TFGPU_DRIVER", "470.256.02")
    monkeypatch.setenv("HOMEBREW_TFGPU_CC", "8.6")
    assert explain("--cc", "8.6")["tensorflow"] == "2.22.1"
    assert "Name the cards" in explain(code=2)["error"]


def test_a_plan_says_when_the_driver_compiles_kernels_at_first_use(explain):
    assert [len(explain("--cc", card)["notes"]) for card in ("8.6", "9.0")] == [0, 1]


def test_the_download_counts_nvidias_archives(explain):
    download = explain("--cc", "3.0", "--tensorflow", "1.4")["download"]
    assert download["unmeasured"] == 0
    assert download["bytes"] > 1_465_528_129 + 201_134_139


def test_a_plan_for_the_cpu_names_no_cuda(capsys):
    request = ["--formula", "libtensorflow", "--without-cuda"]
    assert main(["explain", "--matrix", str(ROOT / "matrix"), *request]) == 0
    assert capsys.readouterr().out.startswith("TensorFlow 2.22.1 (CPU only, official wheel)")


def test_a_source_plan_answers_configure(explain):
    configure = explain("--cc", "3.0", "--source")["configure"]
    assert configure["TF_NEED_CUDA"] == "1"
    assert configure["TF_CUDA_VERSION"] == "10.1"
    assert configure["TF_CUDNN_VERSION"] == "7"
    assert {"GCC_HOST_COMPILER_PATH", "TF_CUDA_COMPUTE_CAPABILITIES"} <= set(configure)


def test_a_plan_says_what_was_passed_over_and_what_a_newer_driver_would_give(explain):
    plan = explain("--cc", "8.6", "--driver", "470.256.02")
    assert (
        plan["passed_over"][0]["why"]
        == "it needs driver 525.60.13 or newer, and yours is 470.256.02"
    )
    assert plan["unlock"].startswith("Driver 525.60.13 or newer would give TensorFlow 2.22.1")


@pytest.mark.parametrize(("typed", "meant"), SPELLINGS.items())
def test_a_capability_is_read_as_people_type_it(explain, typed, meant):
    assert explain("--cc", typed)["capabilities"] == meant.split()


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--cc", "3,0"], "did you mean 3.0?"),
        (["--cc", "8,6"], "did you mean 8.6?"),
        (["--cc", "3,0;6,1"], "did you mean 3.0;6.1?"),
        (["--cc", ""], "No compute capability"),
        (["--cc", "#{exit}"], "'#{exit}' is not a compute capability"),
        (["--cc", "8.6", "--cuda", "12,5"], "did you mean 12.5?"),
        (["--cc", "8.6", "--driver", "latest"], "not a driver version"),
        (["--cc", "8.6", "--formula", "pytorch"], "no formula 'pytorch'"),
        (["--cc", "8.6", "--virtual", "docker"], "Write none, wsl2 or vgpu"),
        (["--without-cuda"], "pip install tensorflow-cpu"),
    ],
)
def test_input_that_cannot_be_read_exits_2(explain, arguments, said):
    assert said in explain(*arguments, code=2)["error"]


@pytest.mark.parametrize(
    ("arguments", "reasons", "nearest"),
    [
        ("--cc 4.0", ["the nearest that the tap serves: 3.7 and 5.0"], []),
        ("--cc 11.8", ["probably a CUDA version"], []),
        ("--cc 2.1", ["too old"], []),
        ("--cc 8.7,6.1", ["JetPack"], ["--with-cc=6.1"]),
        ("--cc 3.0,8.6", ["serves 3.0 and 8.6 together"], ["--with-cc=3.0", "--with-cc=8.6"]),
        ("--cc 3.5,8.9", ["serves 3.5 and 8.9 together"], ["--with-cc=3.5", "--with-cc=8.9"]),
        (
            "--cc 8.6 --driver 390.157",
            ["Driver 390.157 is too old"],
            ["with driver 525.60.13 or newer"],
        ),
        (
            "--cc 3.0 --driver 535.183.01",
            ["Its last driver branch is 470"],
            ["a driver from 418.39 to 470"],
        ),
        ("--cc 3.0 --cuda 11.8", ["3.0 needs CUDA 10.2 or older"], ["TensorFlow 2.2.3"]),
        ("--cc 3.0 --cudnn 9", ["cuDNN 9 needs 5.0 or newer"], ["TensorFlow 2.2.3"]),
        ("--cc 5.0 --tensorflow 2.22", ["no kernels for 5.0"], ["TensorFlow 2.16.2"]),
        ("--cc 8.9 --tensorflow 2.3", ["8.9 needs CUDA 11.8 or newer"], ["TensorFlow 2.5.3"]),
        ("--cc 8.9 --tensorflow 2.4", ["its cuFFT is reported to fail"], ["TensorFlow 2.5.3"]),
        ("--cc 8.6 --tensorflow 2.15.9", ["no tensorflow-gpu 2.15.9"], ["TensorFlow 2.15.1"]),
        (
            "--cc 8.6,4.0 --cuda 9.1 --cudnn 3 --driver 390",
            ["4.0", "CUDA 9.1", "cuDNN 3", "Driver 390"],
            ["2.22.1"],
        ),
    ],
)
def test_a_refusal_gives_every_reason_and_the_nearest_that_works(
    explain, arguments, reasons, nearest
):
    refusal = explain(*arguments.split(), code=1)
    for key, expected in (("reasons", reasons), ("nearest", nearest)):
        assert len(refusal[key]) == len(expected), refusal
        assert all(text in line for text, line in zip(expected, refusal[key], strict=True)), refusal


def test_without_json_a_plan_and_a_refusal_are_in_words(capsys):
    matrix = ["--matrix", str(ROOT / "matrix")]
    assert main(["explain", *matrix, "--cc", "3.0", "6.1"]) == 0
    assert "brew install org/tfgpu/tensorflow-gpu --with-cc=3.0,6.1" in capsys.readouterr().out
    assert main(["explain", *matrix, "--cc", "3.0", "--cuda", "11.8"]) == 1
    assert "The nearest that works:\n  TensorFlow 2.2.3" in capsys.readouterr().err
