"""The names of cards, as tools print them and as people type them."""

import itertools
import os
import re
from pathlib import Path

import pytest

from spellings import NAMES, pairs, products
from tfgpu_cli import data, reader
from tfgpu_cli.choice import spelling
from tfgpu_cli.choice.table import Table
from tfgpu_cli.errors import InputError, TfgpuError
from tfgpu_cli.machine import cards
from tfgpu_cli.versions import in_order

TABLE = Table(data.load("verdicts"), reader.HOMEBREW)
PCI_IDS = [
    os.environ.get("TFGPU_TEST_PCI_IDS"),
    "/usr/share/misc/pci.ids",
    "/usr/share/hwdata/pci.ids",
]
# NVIDIA's capabilities by code name, apart from the matrix. The first match counts.
BY_CODE_NAME = re.findall(
    r"(\S+)=(\S+)",
    r"""GF1[01]0=2.0 GF1=2.1 GK10=3.0 GK210=3.7 GK[12]=3.5 GM10=5.0 GM20=5.2
    GP100=6.0 GP10=6.1 GV100=7.0 TU1=7.5 GA100=8.0 GA10=8.6 AD10=8.9 GH100=9.0
    GB10\d=10.0 GB110=10.3 GB20\d=12.0""",
)


def read(text):
    return in_order(card.capability for card in spelling.named_cards(TABLE, text))


def is_read_or_refused(text, capabilities):
    """Whether it is read. It may never be misread."""
    try:
        assert set(read(text)) == capabilities, text
    except TfgpuError:
        return False
    return True


@pytest.mark.parametrize(
    ("capabilities", "names"), NAMES["products"].items(), ids=NAMES["products"]
)
def test_a_products_name_gives_every_capability_that_it_was_sold_with(capabilities, names):
    assert {name: cards.named(name) for name in names} == dict.fromkeys(names, capabilities.split())


@pytest.mark.parametrize(("capabilities", "texts"), NAMES["read"].items(), ids=NAMES["read"])
def test_typed_cards_are_read(capabilities, texts):
    assert {text: read(text) for text in texts} == dict.fromkeys(texts, capabilities.split())


@pytest.mark.parametrize(("text", "quoted"), NAMES["unreadable"].items())
def test_a_word_that_could_change_the_answer_is_quoted(text, quoted):
    with pytest.raises(InputError, match=f"^'{quoted}'"):
        read(text)


@pytest.mark.parametrize(
    ("kind", "said"), [("ambiguous", "was sold with"), ("arm", "is an Arm system")]
)
def test_a_name_of_several_chips_or_of_an_arm_system_is_refused(kind, said):
    for text in NAMES[kind]:
        with pytest.raises(spelling.Undecided, match=said):
            read(text)


def test_a_driver_rules_out_chips_but_never_all():
    assert cards.named("GT 730", "390.157") == ["2.1", "3.0", "3.5"]
    assert cards.named("GT 730", "470.256.02") == ["3.0", "3.5"]
    assert cards.named("K80", "580.95.05") == ["3.7"]


def test_two_names_joined_in_any_way_give_both_capabilities_or_an_error():
    assert sum(itertools.starmap(is_read_or_refused, pairs(1000))) > 900


def test_no_name_swallows_the_start_of_the_next():
    known = products()
    # These are the beginnings of longer names, such as "TITAN RTX", "RTX 3050 A" and "K20m".
    short = [name for name in known if re.search("(?i)TITAN|3050$|K20$|GTX 780$", name)]
    others = {re.match(r"\D*\d?", name)[0]: name for name in known}.values()
    assert (
        sum(is_read_or_refused(f"{a} {b}", {known[a], known[b]}) for a in short for b in others)
        > 100
    )


def capability_by_code_name(description):
    for code, capability in BY_CODE_NAME:
        if re.match(code, description):
            return capability
    return None


@pytest.fixture(scope="module")
def devices():
    """The id, the description and any capability of each of NVIDIA's devices in the public list."""
    file = next((Path(path) for path in PCI_IDS if path and os.path.isfile(path)), None)
    if not file:
        pytest.skip("no pci.ids; install Debian's package of that name")
    section = re.search(r"(?ms)^10de .*?(?=^[0-9a-f]{4} )", file.read_text(errors="replace"))[0]
    return [
        (device_id, name, capability_by_code_name(name))
        for device_id, name in re.findall(r"(?m)^\t([0-9a-f]{4})  (.*)", section)
    ]


def test_every_display_device_in_pci_ids_is_known_by_id(devices):
    assert sum(bool(capability) for _, _, capability in devices) > 500
    for device_id, name, capability in devices:
        chip = cards.chip_with_id(device_id)
        if capability and not re.search("Audio|USB|Switch", name):
            assert chip and chip.capability == capability, name
        else:
            assert not chip or name.startswith(("GB", "GN")), name


def test_every_product_in_pci_ids_is_known_by_name(devices):
    for device_id, description, capability in devices:
        name = re.search(r"\[((?:GeForce|Quadro|Tesla|TITAN|RTX|NVS) .*)\]", description)
        odd = re.search("Audio|Engineering|USM|Stella|TITAN Ada", description)
        if (
            name
            and capability
            and not odd
            and device_id not in ("0fc5", "0fcc", "104d", "11c7", "1407")
        ):
            assert capability in cards.named(name[1]), description
