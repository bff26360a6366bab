"""`detect --from`: the cards and the driver in saved or pasted text."""

import io
import itertools
import json
import random
import re
import sys
import unicodedata

import pytest

from pastes import FORMS, SAMPLES, garbled, samples
from tfgpu.cli import main
from tfgpu_cli import text
from tfgpu_cli.machine.detection import Detection

SNIPPETS = json.loads((SAMPLES / "snippets.json").read_text())


def read(content):
    if isinstance(content, bytes):
        content = text.decode(content)
    return Detection.of_text(text.plain(content))


def sample(name):
    return (SAMPLES / f"machines/{name}.txt").read_text()


@pytest.fixture
def detect(capsys, monkeypatch):
    def run(content, *options):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content.encode())))
        assert main(["detect", "--from", "-", *options]) == 0
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize(
    ("content", "expected"), [pytest.param(t, e, id=f) for f, t, e in samples("machines")]
)
def test_a_sample_is_read_in_every_form(content, expected):
    for form, change in FORMS.items():
        found = read(change(content)).to_json()
        assert {key: found[key] for key in expected} == expected, form
        assert not any("also names" in note for note in found["notes"]), form


@pytest.mark.parametrize(
    ("content", "capabilities"), SNIPPETS["tools"].values(), ids=SNIPPETS["tools"]
)
def test_a_tools_line_is_read(content, capabilities):
    assert read(content).capabilities == capabilities


@pytest.mark.parametrize("kind", SNIPPETS["virtual"])
def test_the_kind_of_machine_is_read(kind):
    for content in SNIPPETS["virtual"][kind]:
        assert (read(content).virtual or "none") == kind, content


@pytest.mark.parametrize(
    ("content", "cards", "driver"), SNIPPETS["prose"], ids=range(len(SNIPPETS["prose"]))
)
def test_any_text_gives_each_card_and_the_loaded_driver(content, cards, driver):
    found = read(content)
    assert [capability for gpu in found.gpus for capability in gpu.capabilities] == cards.split()
    assert found.driver == driver


def test_a_mention_completes_a_cut_off_name_but_adds_no_card_to_a_tools_list():
    found = read(sample("smi-470-name-cut-off") + "It is an RTX 3060. It worked on my old GTX 970.")
    assert [gpu[:2] for gpu in found.gpus] == [("RTX 3060", ["8.6"])]
    assert "also names GTX 970" in found.notes[0]


@pytest.mark.parametrize(
    ("name", "copies", "count"),
    [
        *(
            (name, 1, 1)
            for name in (
                "collect-env-v100",
                "gpustat-a10g",
                "inxi-laptop-gtx1660ti",
                "tf-template-a2",
            )
        ),
        *((name, 1, 1) for name in ("ubuntu-drivers-gtx650ti", "smi-list-a100-mig")),
        ("smi-470-k80", 3, 2),
        ("query-csv-header-h100", 1, 2),
        ("query-csv-two-h100-padded", 1, 2),
    ],
)
def test_equal_cards_are_counted_but_a_repeated_one_is_not(name, copies, count):
    assert len(read(sample(name) * copies).gpus) == count


def test_a_card_of_an_arm_system_is_not_planned_for(detect):
    said = detect("NVIDIA GH200 480GB, 9.0, 550.90.07")
    assert (
        "capability 9.0" in said
        and "GH200 is not served: it is an Arm system" in said
        and "Next:" not in said
    )
    assert read(sample("smi-610-b200")).arm is None


def test_no_control_character_reaches_the_terminal(detect):
    for control in [
        *map(chr, [*range(9), *range(11, 32), *range(127, 160), 0x202E]),
        "\x1b]0;x\a",
        "\x1b[2J",
        "\x1bP",
    ]:
        said = detect(f"GPU 0: Tesla T4 {control} 16GB (UUID: GPU-1)\nGPU 1: Z9{control} (UUID: 2)")
        assert {letter for letter in said if unicodedata.category(letter) in ("Cc", "Cf")} == {"\n"}


def test_a_virtual_gpus_licence_is_not_a_card():
    found = read(
        "Product Name  : GRID T4-8C\nvGPU Software Licensed Product\n"
        "Product Name  : NVIDIA Virtual Server"
    )
    assert [gpu.name for gpu in found.gpus] == ["GRID T4-8C"]


def test_lspci_settles_an_ambiguous_name_and_the_card_counts_once():
    found = read(sample("smi-390-gt730") + sample("lspci-gt730-fermi"))
    assert (found.gpus, found.ambiguous) == (
        [("GeForce GT 730", ["2.1"], 1999, None, False)],
        False,
    )


def test_a_later_driver_rules_out_a_chip_that_it_dropped():
    assert read(
        sample("proc-information-gtx860m") + sample("proc-version-proprietary")
    ).capabilities == ["5.0"]


def test_tensorflows_spelling_of_the_driver_is_undone():
    assert read("Possibly insufficient driver version: 450.203.8").driver == "450.203.08"
    assert (
        read("libcuda reported version is: 375.66.0\nkernel reported version is: 384.130.0").driver
        == "384.130"
    )


SAYS_ITS_DRIVER = {
    "table": "| NVIDIA-SMI {0}    Driver Version: {0}    CUDA Version: 11.4 |\n",
    "csv": "NVIDIA A100-SXM4-40GB, 8.0, {0}\n",
    "proc": "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  {0}  Release Build\n",
    "log": "kernel reported version is: {0}\n",
    "labels": "nvidia.com/cuda.driver.major={1},nvidia.com/cuda.driver.minor={2},"
    "nvidia.com/cuda.driver.rev={3}\n",
    "yaml": 'nvidia.com/cuda.driver-version.major: "{1}"\n'
    'nvidia.com/cuda.driver-version.minor: "{2}"\n'
    'nvidia.com/cuda.driver-version.revision: "{3}"\n',
    "inxi": "Device-1: NVIDIA GA100 [A100 SXM4 40GB] driver: nvidia v: {0}\n",
    "OpenGL": "OpenGL version string: 4.6.0 NVIDIA {0}\n",
}


def says(form, driver):
    return SAYS_ITS_DRIVER[form].format(driver, *driver.split("."))


def test_of_two_nodes_the_older_driver_counts_in_any_order_and_form():
    tools = list(SAYS_ITS_DRIVER)[:-2]
    for old, new in [*itertools.product(tools, tools), ("inxi", "inxi"), ("inxi", "OpenGL")]:
        for nodes in itertools.permutations([says(old, "470.82.01"), says(new, "550.127.08")]):
            found = read("".join(nodes))
            assert found.driver == "470.82.01" and "The oldest counts" in found.notes[0], nodes


AT_ONE_ADDRESS = {
    "query": "{name}, 470.82.01, 00000000:00:04.0\n",
    "query with ids": "{name}, 470.82.01, 0x{id}10DE, 00000000:00:04.0\n",
    "table": "|   0  {name}           Off  | 00000000:00:04.0 Off |   0 |\n",
    "lspci": "00:04.0 3D controller [0302]: NVIDIA Corporation {chip} [{name}] "
    "[10de:{id}] (rev a1)\n",
    "log": "Created device GPU:0 -> device: 0, name: {name}, pci bus id: 0000:00:04.0, "
    "compute capability: {level}\n",
}


def test_the_cards_of_two_nodes_both_count_although_they_have_one_bus_address():
    k80 = {"name": "Tesla K80", "chip": "GK210GL", "id": "102d", "level": "3.7"}
    t4 = {"name": "Tesla T4", "chip": "TU104GL", "id": "1eb8", "level": "7.5"}
    for one, other in itertools.product(AT_ONE_ADDRESS.values(), repeat=2):
        found = read(one.format(**k80) + other.format(**t4))
        assert sorted(gpu[:2] for gpu in found.gpus) == [
            ("Tesla K80", ["3.7"]),
            ("Tesla T4", ["7.5"]),
        ], (one, other)


def test_an_id_still_settles_a_name_that_is_mostly_another_chip():
    card = {"name": "GeForce GT 710", "chip": "GF119", "id": "104d"}
    found = read(AT_ONE_ADDRESS["table"].format(**card) + AT_ONE_ADDRESS["lspci"].format(**card))
    assert [gpu.capabilities for gpu in found.gpus] == [["2.1"]]


@pytest.mark.parametrize("form", ["table", "proc", "inxi", "OpenGL"])
def test_a_drivers_line_may_be_wrapped_at_any_space(form):
    line = says(form, "470.82.01")
    for space in list(re.finditer(" +", line))[1:]:
        assert read(f"{line[: space.start()]}\n    {line[space.end() :]}").driver == "470.82.01", (
            space
        )


def test_a_wrapped_row_and_labels_with_no_revision_give_their_driver():
    assert read("NVIDIA A100-SXM4-40GB, 8.0,\n470.82.01").driver == "470.82.01"
    assert read(says("labels", "550.120.")).driver == "550.120"


def test_a_power_reading_is_not_a_driver():
    assert read("name, power.draw [W]\nNVIDIA H100 PCIe, 312.45").driver is None


def test_a_cut_off_name_says_what_to_run():
    assert "nvidia-smi -q" in read(sample("smi-470-name-cut-off")).notes[0]


def test_an_endless_list_is_cut_short_and_says_so():
    found = read("".join(f"GPU {number}: Tesla T4 (UUID: x)\n" for number in range(900)))
    assert len(found.gpus) == 256 and "too many GPUs" in found.notes[0]


def test_garbled_text_gives_well_formed_answers():
    pick = random.Random(1)
    for _ in range(300):
        answer = json.loads(json.dumps(read(garbled("machines", pick)).to_json()))
        assert all(
            re.fullmatch(r"\d{1,2}\.\d", capability) for capability in answer["capabilities"]
        )


def test_the_command_prints_json_or_a_summary_with_the_next_step(detect):
    answer = json.loads(detect(sample("smi-535-two-cards"), "--json"))
    assert list(answer) == [
        "gpus",
        "capabilities",
        "driver",
        "ambiguous",
        "wsl",
        "virtual",
        "notes",
    ]
    said = detect(sample("smi-535-two-cards"))
    assert "GPU 1: NVIDIA GeForce GTX 970, compute capability 5.2, 4096 MiB" in said
    assert said.endswith("tfgpu plan --with-cc=5.2,8.6 --driver 535.183.01\n")
    assert re.search(r"--driver [\d.]+ --virtual wsl2$", detect(sample("smi-535-wsl2-rtx4070")))
    assert "--with-cc" not in detect(sample("smi-390-gt730")), "an ambiguous name settles nothing"
