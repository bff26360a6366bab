"""What exists in both languages gives the same answers, word for word.

That is the live scan, card names, the search and the planner. Each kind of question is a function
here, which yields the questions with Python's answers, and a method of standins/answers.rb.
"""

import itertools
import json
import random
import subprocess

import pytest

from rubies import ROOT, RUBIES
from spellings import NAMES, SPELLINGS, pairs, products
from standins import machines
from tfgpu.cli import main
from tfgpu.writing.formulae import formulae
from tfgpu_cli import data, process, reader
from tfgpu_cli.choice import spelling
from tfgpu_cli.choice.request import Request
from tfgpu_cli.choice.search import Search
from tfgpu_cli.choice.table import Table
from tfgpu_cli.errors import TfgpuError
from tfgpu_cli.machine import cards
from tfgpu_cli.machine.detection import Detection

TABLE = Table(data.load("verdicts"), reader.HOMEBREW)
KEGS = [
    {"capabilities": ("8.0",), "driver": "470", "stated": ("driver",)},
    {"capabilities": ("8.6",), "cuda": "11.8", "virtual": "wsl2", "stated": ("virtual",)},
    {"capabilities": ("3.0",), "source": True},
    {"capabilities": (), "formula": "libtensorflow"},
    {"capabilities": ("6.1",), "tensorflow": "1.4.1"},
    {"capabilities": ("8.6",), "tensorflow": "1.15.5"},
    {"capabilities": ("12.0",), "cuda": "11.8", "forward_compatible": True},
]
NUMBERS_AND_NAMES = ["3.0", "3.5,6.1", "86", "12.0", "4.0", "RTX 4090", "GT 730", "A10-4Q", "GH200"]
NUMBERS_AND_NAMES += ["Standard_NV6ads_A10_v5", "p2.xlarge"]
# For each variable's ending: its option, how often that is given, and the values to try.
OPTIONS = {
    "CC": ("--with-cc", 0.5, [*NUMBERS_AND_NAMES, "K620, A100", "K620, 8.9", "auto", "pear", ""]),
    "CUDA": ("--with-cuda", 0.2, ["11.8", "12", "10,1", "535.183", ""]),
    "CUDNN": ("--with-cudnn", 0.2, ["8", "v9"]),
    "DRIVER": ("--driver", 0.2, ["418", "470.256.02", "R535", "581.57", "auto", "new", "12.2"]),
    "VIRTUAL": ("--virtual", 0.2, ["none", "WSL2", "vgpu", "auto"]),
}
CARDS = [
    [],
    ["Tesla K80"],
    ["GeForce GTX 1080", "RTX 3090"],
    ["GeForce GT 730"],
    ["GeForce GT 730", "RTX 3090"],
    ["Quadro K620", "RTX 4090"],
    ["RTX 5090"],
    ["GH200"],
]


def scan(fixture):
    folder = fixture("tmp_path")
    fixture("monkeypatch").setenv("CUDA_VISIBLE_DEVICES", "")
    boxes = [make(folder) for make in machines.ALL]
    boxes += [box for box, _ in machines.from_samples(folder)]
    for box in boxes:
        found = box.detect()
        yield box.options, [found.to_json(), found.faults]


def card_names(_):
    def names_and_capabilities(table, text):
        return [(card.name, card.capability) for card in spelling.named_cards(table, text)]

    texts = [*NAMES["unreadable"], *NAMES["ambiguous"], *NAMES["arm"], *products()]
    for listed in [*NAMES["read"].values(), *NAMES["products"].values()]:
        texts += listed
    texts += [text for text, _ in pairs(1000)]
    for text in texts:
        yield text, [cards.named(text), outcome(names_and_capabilities, text)]


def small_cards(_):
    pick = random.Random(1)
    names = [name for chip in cards.chips() for name in chip.cards] + ["Graphics Device"]
    left_out = 0
    for _ in range(600):
        machine = pick.sample(names, pick.randint(2, 3))
        found = machines.described(machine)
        left_out += len(found.gpus) - len(found.used_gpus)
        yield machine, found.to_json()
    assert left_out > 100


def numbers(_):
    pick = random.Random(1)
    pieces = [
        *"0123456789..,,; _-av'\"\t\u00a0é",
        "sm_",
        "Compute",
        "+ptx",
        "CUDA",
        "{card}",
        "\\1",
    ]
    mixtures = ["".join(pick.choices(pieces, k=pick.randint(0, 6))) for _ in range(3000)]
    for text in [*SPELLINGS, *mixtures]:
        yield text, [outcome(spelling.capabilities, text), outcome(spelling.version, text, "CUDA")]


def search(fixture):
    table = fixture("table")
    chosen = set()
    for request in [*plain_requests(table), *mixed_requests(table), *forward_requests(table)]:
        result = Search(TABLE, request).to_json()
        chosen.add(result.get("stack"))
        yield request._asdict(), result
    linux_wheels = {stack.id for stack in table.stacks if not stack.build and stack.os == "linux"}
    assert chosen >= {None, *linux_wheels}


def plan(fixture):
    """From options, variables, a keg and a machine to the plan, as `plan` and `brew install` go."""
    folder = fixture("tmp_path")
    printed = fixture("capsys")
    pick = random.Random(1)
    for number, request in enumerate(KEGS):
        machines.keep(folder / str(number), **request)

    exit_codes = set()
    reason_codes = set()
    forward_plans = 0
    for here in [*linux_machines(pick, 500), *other_machines(folder)]:
        env = random_variables(pick)
        # Half of these cellars are empty.
        env["HOMEBREW_CELLAR"] = str(folder / str(pick.randrange(2 * len(KEGS))))
        argv = random_arguments(pick)
        with pytest.MonkeyPatch.context() as patch:
            pretend(patch, env, **here)
            exit_code = main(["plan", "--json", *argv])
        result = json.loads(printed.readouterr().out)
        exit_codes.add(exit_code)
        forward_plans += bool(result.get("forward_compatible"))
        reason_codes.update(entry["code"] for entry in result.get("passed_over", []))
        yield {"here": here, "env": env, "argv": argv}, [exit_code, result]
    assert exit_codes == {0, 1, 2}
    assert "other_major" in reason_codes
    assert forward_plans


def outcome(parse, *arguments):
    try:
        return parse(TABLE, *arguments)
    except TfgpuError as error:
        return [error.exit_code, str(error)]


def plain_requests(table):
    """Yields every capability, route and formula, and the two main formulae on every driver."""
    pick = random.Random(1)
    all_drivers = [None, *map(str, table.drivers)]
    served = TABLE.served(TABLE.cards)
    for formula, card, source in itertools.product(formulae(table), served, (False, True)):
        drivers = all_drivers
        if formula.series:
            drivers = [None, pick.choice(all_drivers)]
        for driver in drivers:
            yield Request(
                (card,), formula.family.value, formula.series, driver=driver, source=source
            )


def mixed_requests(table):
    pick = random.Random(1)

    def sometimes(values):
        return pick.choice(values) if pick.random() < 0.35 else None

    served = TABLE.served(TABLE.cards)
    any_number = [*TABLE.cards, "4.0", "11.8", "0.5", "99.0"]
    verdicts = [cell for stack in table.stacks for cell in stack.verdicts.values()]
    drivers = [cell.driver for cell in verdicts if cell.driver]
    drivers += ["450.36", "525.60.12", "610.43.02"] + ["475.14", "496.13", "581.57"] * 20
    for _ in range(1500):
        population = served if pick.random() < 0.8 else any_number
        capabilities = pick.sample(population, pick.randint(0, 3))
        formula = "libtensorflow"
        if capabilities:
            formula = pick.choice(["tensorflow-gpu", "libtensorflow"])
        yield Request(
            capabilities=tuple(sorted(capabilities, key=float)),
            formula=formula,
            release=sometimes([*(stack.series for stack in table.stacks), "2", "1.12", "9.9"]),
            os=pick.choice(["linux", "linux", "linux", "macos"]),
            driver=sometimes(drivers),
            cuda=sometimes([*table.cuda_releases, "12", "10.1.243"]),
            cudnn=sometimes([*(stack.cudnn for stack in table.stacks), "8", "3"]),
            source=pick.random() < 0.3,
            virtual=sometimes(["wsl2", "vgpu"]),
            avx=pick.random() < 0.9,
            major=sometimes([None, 0, 1]),
            forward_compatible=pick.random() < 0.3,
        )


def forward_requests(table):
    """Yields every formula with forward compatibility, on cards that some stacks need it for."""
    for formula, capabilities in itertools.product(formulae(table), [("10.3",), ("8.6", "12.0")]):
        yield Request(capabilities, formula.family.value, formula.series, forward_compatible=True)


def random_variables(pick):
    variables = {
        f"HOMEBREW_TFGPU_{ending}": pick.choice(values)
        for ending, (_, _, values) in OPTIONS.items()
        if pick.random() < 0.1
    }
    if pick.random() < 0.3:
        switches = ["1", " True", "1", "0", "OFF", "", "maybe"]
        variables["HOMEBREW_TFGPU_FORWARD_COMPATIBLE"] = pick.choice(switches)
    return variables


def random_arguments(pick):
    words = [
        f"{option}={pick.choice(values)}"
        for option, chance, values in OPTIONS.values()
        if pick.random() < chance
    ]
    flags = ("-s", "--without-cuda", "--forward-compatible")
    words += [flag for flag in flags if pick.random() < 0.1]
    return words + pick.choice([[], [], ["libtensorflow"], ["tensorflow-gpu@2.14"]])


def linux_machines(pick, count):
    for _ in range(count):
        yield {
            "cards": pick.choice(CARDS),
            "driver": pick.choice([None, "390.157", "470.82.01", "580.95.05", "581.57"]),
            "virtual": pick.choice([None, None, "wsl2"]),
        }


def other_machines(folder):
    yield from [{"cards": [], "arch": "aarch64"}] * 3
    for release, is_arm in (("10.10.5", 0), ("10.12.6", 0), ("10.14.6", 0), ("14.5", 1)):
        mac = machines.Box(folder / release)
        mac.tool(f"echo {release}", "usr/bin/sw_vers")
        mac.tool(f"echo {is_arm}", "usr/sbin/sysctl")
        for names in [[], ["GeForce GT 750M"]] * 5:
            yield {"cards": names, "mac": str(mac.root)}


def pretend(patch, env, arch="x86_64", mac=None, **found):
    """Makes this process seem to run on that machine. `mac` is a folder with a Mac's tools."""
    capture = process.capture

    def capture_on_mac(argv, seconds):
        return capture([f"{mac}{argv[0]}", *argv[1:]], seconds)

    patch.setattr(process, "capture", capture_on_mac)
    patch.setattr("sys.platform", "darwin" if mac else "linux")
    patch.setattr("platform.machine", lambda: arch)
    patch.setattr("tfgpu_cli.machine.machine.Machine.avx", True)
    patch.setattr(Detection, "of_machine", lambda: machines.described(**found))
    for name, value in {**env, "TFGPU_PROGRAM": "brew tfgpu"}.items():
        patch.setenv(name, value)


def cases_for(ruby, cases):
    """The first Ruby takes every question, and the others enough to show that they run the code."""
    lacks_fiddle = subprocess.run([ruby, "-rfiddle", "-e", ""], capture_output=True).returncode
    if lacks_fiddle:
        cases = [case for case in cases if not (isinstance(case[0], dict) and "libcuda" in case[0])]
    if ruby == RUBIES[0] or len(cases) < 100:
        return cases
    return cases[::7]


def answers_of(ruby, kind, questions):
    program = [ruby, "-E", "UTF-8", "-I", ROOT / "lib", ROOT / "tests/standins/answers.rb"]
    run = subprocess.run(
        [*program, kind], input=json.dumps(questions), capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    return json.loads(run.stdout)


@pytest.mark.skipif(not RUBIES, reason="TFGPU_TEST_RUBIES names no Ruby; run `make test`")
@pytest.mark.parametrize("kind", [scan, card_names, small_cards, numbers, search, plan])
def test_ruby_and_python_give_the_same_answers(kind, request):
    # Through JSON, so that tuples become lists as they do for Ruby.
    all_cases = json.loads(json.dumps(list(kind(request.getfixturevalue))))
    for ruby in RUBIES:
        cases = cases_for(ruby, all_cases)
        answers = answers_of(ruby, kind.__name__, [question for question, _ in cases])
        for (question, in_python), in_ruby in zip(cases, answers, strict=True):
            assert in_ruby == in_python, (ruby, question)
