"""`plan`: from options, variables, a keg and a machine to a request, and the plan in words."""

import itertools
import json
import shlex
import sys

import pytest

from rubies import ROOT
from standins.machines import described, keep
from tfgpu.cli import main
from tfgpu_cli.choice import search
from tfgpu_cli.choice.request import Request
from tfgpu_cli.choice.table import Table
from tfgpu_cli.commands import FOR_USERS
from tfgpu_cli.machine.detection import Detection

LOGIN_NODE = {"driver": "580.95.05", "cards": ["GeForce GTX 1080"]}


@pytest.fixture
def tfgpu(capsys, monkeypatch, tmp_path):
    """Runs the command for a reader of `brew tfgpu`, on an x86_64 machine with the given cards."""
    monkeypatch.setenv("TFGPU_PROGRAM", "brew tfgpu")
    monkeypatch.setenv("HOMEBREW_CELLAR", str(tmp_path))
    monkeypatch.setattr("platform.machine", lambda: "x86_64")
    monkeypatch.setattr("tfgpu_cli.machine.machine.Machine.avx", True)

    def run(*words, here=LOGIN_NODE, env=None):
        with monkeypatch.context() as patch:
            patch.setattr(Detection, "of_machine", lambda: described(**here))
            for name, value in (env or {}).items():
                patch.setenv(name, value)
            return main(list(map(str, words))), *capsys.readouterr()

    return run


@pytest.fixture
def plan(tfgpu):
    return lambda *words, **context: json.loads(tfgpu("plan", "--json", *words, **context)[1])


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "saved.txt").write_text(text)
        return tmp_path / "saved.txt"

    return save


@pytest.fixture
def without_homebrew(monkeypatch, tfgpu):
    monkeypatch.setenv("TFGPU_PROGRAM", "tfgpu")
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("HOMEBREW_PREFIX", raising=False)


def test_help_has_users_commands_first_and_each_has_its_own(tfgpu):
    code, said, _ = tfgpu("--help")
    listed = [line.split()[0] for line in said.splitlines() if line.startswith("  ")]
    assert code == 0 and listed[:8] == [
        "setup",
        "detect",
        "plan",
        "doctor",
        "verify",
        "export",
        "venv",
        "render",
    ]
    for name in FOR_USERS:
        assert tfgpu("help", name) == tfgpu(name, "--help")
        assert tfgpu("help", name)[1].startswith(f"Usage: brew tfgpu {name} ")


@pytest.mark.parametrize(
    "line",
    ["pln", "plan --with-cc", "plan --frob", "plan --from=", "plan a b", "detect here", "venv"],
)
def test_a_mistyped_command_line_exits_2_with_the_usage(tfgpu, line):
    code, _, said = tfgpu(*line.split())
    assert code == 2 and ("\nUsage: brew tfgpu" in said or "It has setup, detect, plan" in said)


@pytest.mark.parametrize(
    "line",
    [
        "tensorflow-gpu@2.14 --cc 8.9",
        "--cc RTX 4090 org/tfgpu/tensorflow-gpu@2.14",
        "--with-cc 89 --tensorflow 2.14",
    ],
)
def test_a_card_and_a_formula_are_read_in_any_order(plan, line):
    assert (
        plan(*line.split())["command"] == "brew install org/tfgpu/tensorflow-gpu@2.14 --with-cc=8.9"
    )


def test_a_plan_shows_its_size_its_reasons_and_what_a_driver_would_unlock(tfgpu):
    code, said, _ = tfgpu("plan", here={"driver": "470.256.02", "cards": ["GeForce RTX 3090"]})
    assert code == 0 and said.startswith(
        "TensorFlow 2.14.1 (CUDA 11.8, cuDNN 8.7, official wheel), with Python 3.11"
    )
    for words in (
        "tensorflow-gpu --with-cc=8.6\n",
        "Download: 2.",
        "\n  2.15.1 to 2.22.1: it needs driver 525",
        "would give",
    ):
        assert words in said


def test_what_is_passed_over_fits_a_screen_for_every_card_and_driver(tfgpu, table):
    for card, driver in itertools.product(table.cards, ["auto", *table.drivers]):
        said = tfgpu("plan", f"--cc={card}", f"--driver={driver}", here={"cards": []})[1]
        assert said.partition("Passed over:")[2].count("\n  ") <= 12


def test_a_refused_plan_exits_1_with_its_reasons_in_json(tfgpu):
    code, said, _ = tfgpu("plan", "--json", here={"cards": []})
    assert (code, json.loads(said)["reasons"][0]) == (
        1,
        "No NVIDIA card was found on this machine.",
    )


def test_colour_is_for_a_terminal_and_obeys_no_color(tfgpu, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    settings = [{"NO_COLOR": ""}, {"NO_COLOR": "1"}, {"HOMEBREW_NO_COLOR": "1"}]
    assert ["\x1b[" in tfgpu("plan", env=env)[1] for env in settings] == [True, False, False]


def test_a_stated_driver_replaces_this_machines_and_is_in_the_command(plan):
    assert plan("--with-cc=8.0")["tensorflow"] == "2.22.1"
    for answer in (
        plan("--with-cc=8.0", "--driver", "470"),
        plan("--cc=8.0", env={"HOMEBREW_TFGPU_DRIVER": " R470\r"}),
    ):
        assert answer["tensorflow"] == "2.14.1"
        assert (
            answer["command"]
            == "HOMEBREW_TFGPU_DRIVER=470 brew install org/tfgpu/tensorflow-gpu --with-cc=8.0"
        )


def test_saved_output_gives_the_cards_and_the_driver_and_a_flag_overrules_it(plan, saved):
    file = saved("name, driver_version\nNVIDIA A100-SXM4-40GB, 470.82.01\n")
    answer = plan("--from", file, env={"HOMEBREW_TFGPU_CC": "5.0"})
    assert (answer["tensorflow"], answer["capabilities"]) == ("2.14.1", ["8.0"])
    assert answer["command"].startswith("HOMEBREW_TFGPU_DRIVER=470.82.01 brew install")
    assert plan("--from", file, "--driver=550")["tensorflow"] == "2.22.1"
    assert plan("--from", saved("hello"))["reasons"][0] == "No NVIDIA card was found in that text."
    assert "Arm" in plan("--from", saved("GPU 0: NVIDIA GH200 480GB (UUID: GPU-0)"))["reasons"][0]


def test_a_file_from_two_nodes_gets_a_plan_that_both_can_run(plan):
    for name in ("two-nodes", "kubectl-node-labels"):
        assert plan("--from", ROOT / f"tests/samples/machines/{name}.txt")["tensorflow"] == "2.14.1"


def test_where_a_text_names_no_driver_the_plan_says_what_it_assumed(tfgpu, plan, saved):
    file = saved("GPU 0: NVIDIA A100-SXM4-40GB (UUID: GPU-0)")
    assert "assumes 525.60.13 or newer" in plan("--from", file)["warnings"][0]
    assert "assumes 525.60.13 or newer" in tfgpu("plan", "--from", file)[1]
    assert plan("--from", file, "--driver=550")["warnings"] == []


@pytest.mark.parametrize(
    ("option", "said"),
    [
        ("--driver=12.2", "the CUDA version"),
        ("--driver=CUDA 12", "the CUDA version"),
        ("--cuda=535.183.01", "is a driver"),
    ],
)
def test_a_driver_and_a_cuda_version_are_not_taken_for_each_other(tfgpu, option, said):
    code, _, error = tfgpu("plan", "--cc=8.6", option)
    assert code == 2 and said in error


def test_an_adapted_wheel_says_so_wherever_it_is_named(tfgpu, plan):
    here = {"driver": "470.256.02", "cards": ["GeForce GT 650M"]}
    answer, said = plan(here=here), tfgpu("plan", here=here)[1]
    assert answer["adapted"] and "adapted" in answer["title"]
    assert (
        "`brew tfgpu verify` compares its values" in said and "all the kernels for 3.0 once" in said
    )
    assert "adapted" in plan("--cuda=11.8", here=here)["nearest"][0]
    assert "adapted" in plan("--driver=410.48", here=here)["unlock"]
    assert {
        "adapted" in e["stack"]
        for e in plan("--no-avx", here=here)["passed_over"]
        if e["code"] == "avx"
    } == {True}
    plain = plan("tensorflow-gpu@2.2")
    assert plain["adapted"] is False and "adapted" not in plain["title"] + "".join(plain["notes"])


def test_the_name_of_a_vgpu_says_what_kind_of_machine_it_is(plan):
    assert plan("--with-cc=A10-4Q")["command"].startswith(
        "HOMEBREW_TFGPU_VIRTUAL=vgpu brew install"
    )
    assert "'docker' is not a kind of machine" in plan("--with-cc=8.6", "--virtual=docker")["error"]


def test_an_arm_machine_is_refused_but_can_plan_for_another(plan, monkeypatch):
    monkeypatch.setattr("platform.machine", lambda: "aarch64")
    assert plan("--with-cc=8.6")["codes"] == ["machine"]
    assert (
        plan("--cc", "8.6")["tensorflow"]
        == plan("--with-cc=8.6", "--os=linux")["tensorflow"]
        == "2.22.1"
    )
    advice = plan("--cc", "8.6", "--tensorflow=2.8.0")["command"].partition(" setup ")[2]
    assert plan(*advice.split())["tensorflow"] == "2.8.0", (
        "the command that it gives is not refused here"
    )


def test_naming_the_cards_gets_past_a_damaged_plan_file(plan, tmp_path):
    keep(tmp_path, capabilities=("8.0",)).write_text("{")
    assert "is damaged" in plan()["error"]
    assert plan("--with-cc=8.6")["capabilities"] == ["8.6"]


@pytest.mark.usefixtures("without_homebrew")
def test_a_reader_without_homebrew_gets_commands_that_they_can_run(tfgpu, plan):
    said = tfgpu("plan", "--cc", "RTX", "4090", "--driver=535")[1]
    assert "\n  tfgpu setup --with-cc=8.9 --driver=535\n" in said and "brew" not in said.lower()
    assert "\n  tfgpu export tfgpu-stack --with-cc=8.9 --driver=535\n" in said
    assert "tfgpu export" not in tfgpu("plan", "--cc=6.1", "--driver=418")[1], (
        "no package holds CUDA 10"
    )
    assert plan("--cc=8.9", "--tensorflow=2.3")["nearest"][0].endswith(
        ": tfgpu setup --tensorflow=2.5 --with-cc=8.9"
    )
    assert "`tfgpu detect`" in plan("--cc=banana")["error"]
    assert "Only Homebrew" in tfgpu("plan", "libtensorflow")[1]


@pytest.mark.parametrize(
    "line",
    [
        "--cc 6.1 --driver 418",
        "--cc 8.6 --virtual wsl2",
        "--cc 6.1 --no-avx",
        "--cc 3.7 --driver 450.203.08",
    ],
)
def test_the_command_that_explain_prints_installs_what_it_planned(tfgpu, plan, line):
    explained = json.loads(tfgpu("explain", "--json", *line.split())[1])
    variables, _, words = explained["command"].partition("brew install")
    assert (
        plan(*shlex.split(words), env=dict(setting.split("=") for setting in variables.split()))[
            "stack"
        ]
        == explained["stack"]
    )
    assert plan(*line.split())["command"] == explained["command"]


def test_the_stack_after_a_failed_one_comes_with_a_command_that_chooses_it():
    def after(card, failed):
        found = search.after(Table.default(), Request((card,)), failed)
        return found and found.brew_command.rpartition("/")[2]

    assert after("8.6", "2.22.0-cuda12.5") == after("8.6", "2.22.1-cuda12.5")
    assert after("8.6", "2.22.1-cuda12.5") == "tensorflow-gpu@2.22 --with-cc=8.6 --with-cuda=12.9"
    assert after("3.5", "2.14.1-cuda11.8") == "tensorflow-gpu@2.13 --with-cc=3.5"
    assert after("3.0", "1.4.1-cuda8.0") == "tensorflow-gpu@2.3 --with-cc=3.0 --build-from-source"
    assert after("3.0", "no-longer-there") is None


@pytest.mark.parametrize("card", ["5.2", "6.1", "7.0"])
def test_windows_numbers_the_last_branch_for_a_card_up_to_582(plan, card):
    for driver in ("580.97", "581.57", "582.16"):
        assert "stack" in plan(f"--cc={card}", f"--driver={driver}", "--virtual=wsl2"), driver
    assert plan(f"--cc={card}", "--driver=591.44", "--virtual=wsl2")["codes"] == ["dropped"]


def test_kepler_is_driven_until_branch_495(plan):
    assert plan("--cc=3.5", "--driver=475.14", "--virtual=wsl2")["tensorflow"] == "2.14.1"
    assert plan("--cc=3.5", "--driver=496.13", "--virtual=wsl2")["codes"] == ["dropped"]


def test_such_a_driver_is_also_taken_from_the_machine_and_settles_a_name(plan):
    wsl2 = {"driver": "581.57", "cards": ["GeForce GTX 860M"], "virtual": "wsl2"}
    assert plan(here=wsl2)["capabilities"] == ["5.0"]


@pytest.mark.parametrize(
    ("cards", "capabilities"),
    [
        (["Quadro K620", "GeForce RTX 4090"], ["8.9"]),
        (["GeForce GT 710", "GeForce GTX 1050"], ["6.1"]),
        (["T400", "GeForce GTX 1060"], ["6.1"]),
        (["GeForce GT 1030", "Quadro K620", "A100"], ["8.0"]),
        # Both have 8 multiprocessors or more.
        (["GeForce GTX 970", "GeForce RTX 4090"], ["5.2", "8.9"]),
        # Neither is sure to be the larger.
        (["Quadro K620", "Quadro P620"], ["5.0", "6.1"]),
        (["Quadro K620", "Quadro K620"], ["5.0"]),
    ],
    ids=str,
)
def test_a_small_card_beside_a_large_one_is_left_out(plan, saved, cards, capabilities):
    listing = "".join(f"GPU {number}: {name} (UUID: x)\n" for number, name in enumerate(cards))
    no_card = {"cards": []}
    assert plan(here={"cards": cards})["capabilities"] == capabilities
    assert plan("--from", saved(listing))["capabilities"] == capabilities
    assert plan("--with-cc", ", ".join(cards), here=no_card)["capabilities"] == capabilities


def test_the_plan_says_how_to_keep_the_small_card_in(tfgpu, plan):
    here = {"driver": "580.95.05", "cards": ["Quadro K620", "GeForce RTX 4090"]}
    _, said, warned = tfgpu("plan", here=here)
    assert said.startswith("TensorFlow 2.22.1")
    assert "ignores the Quadro K620" in warned
    assert "--with-cc=5.0,8.9" in warned
    assert plan("--with-cc=5.0,8.9", here=here)["tensorflow"] == "2.16.2"
    assert tfgpu("detect", here=here)[1].endswith("plan --with-cc=8.9\n")


@pytest.mark.parametrize(
    "text",
    [
        "GPU 0: Quadro K620 (UUID: a)\nGPU 0: NVIDIA GeForce RTX 4090 (UUID: b)\n",
        "Quadro K620, 5.0, 00000000:01:00.0\nNVIDIA GeForce RTX 4090, 8.9, 00000000:01:00.0\n",
        "Quadro K620, 535.183.01\nNVIDIA GeForce RTX 4090, 550.127.08\n",
    ],
)
def test_a_small_card_in_another_machine_is_served(plan, saved, text):
    assert plan("--from", saved(text))["capabilities"] == ["5.0", "8.9"]


def test_a_keg_of_tensorflow_1_holds_the_plan_to_1_until_an_option_is_given(plan, tmp_path):
    keep(tmp_path, "1.4.1", capabilities=("6.1",))
    held = plan()
    assert held["tensorflow"] == "1.15.5"
    assert held["command"] == "brew install org/tfgpu/tensorflow-gpu@1.15 --with-cc=6.1"
    assert held["passed_over"][0]["code"] == "other_major"
    assert plan("--with-cc=6.1")["tensorflow"] == "2.22.1"


@pytest.mark.parametrize("damaged", [False, True])
def test_setup_and_export_take_nothing_from_a_keg(tfgpu, tmp_path, damaged):
    plan_file = keep(tmp_path, capabilities=("3.0",), source=True)
    if damaged:
        plan_file.write_text("{")
    here = {"driver": "580.95.05", "cards": ["GeForce RTX 3090"]}
    project = tmp_path / "project"
    project.mkdir()
    (project / "requirements.txt").write_text("tensorflow\n")

    said = tfgpu("setup", project, "--dry-run", "--json", here=here)[1]
    assert json.loads(said).get("capabilities") == ["8.6"], said
    assert "TensorFlow 2.22.1" in tfgpu("export", project / "stack", here=here)[1]
