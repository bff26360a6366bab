"""What exists in both languages gives the same answers, word for word: the live scan, card names and the search.

Each kind of question is a function here, which yields the questions with Python's answers, and a method of
standins/answers.rb.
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
]
OPTIONS = {
    "cc": [
        "3.0",
        "3.5,6.1",
        "86",
        "auto",
        "RTX 4090",
        "GT 730",
        "A10-4Q",
        "GH200",
        "12.0",
        "4.0",
        "pear",
        "",
    ],
    "cuda": ["11.8", "12", "10,1", "535.183", ""],
    "cudnn": ["8", "v9"],
    "driver": ["418", "470.256.02", "R535", "auto", "new", "12.2"],
    "virtual": ["none", "WSL2", "vgpu", "auto"],
}
CARDS = [
    [],
    ["Tesla K80"],
    ["GeForce GTX 1080", "RTX 3090"],
    ["GeForce GT 730"],
    ["RTX 5090"],
    ["GH200"],
]


def scan(fixture):
    folder = fixture("tmp_path")
    fixture("monkeypatch").setenv("CUDA_VISIBLE_DEVICES", "")
    for box in [
        *(make(folder) for make in machines.ALL),
        *(box for box, _ in machines.from_samples(folder)),
    ]:
        found = box.detect()
        yield box.options, [found.to_json(), found.faults]


def card_names(_):
    texts = [
        text for kind in ("read", "products") for listed in NAMES[kind].values() for text in listed
    ]
    texts += [*NAMES["unreadable"], *NAMES["ambiguous"], *NAMES["arm"], *products()]
    for text in texts + [text for text, _ in pairs(1000)]:
        yield text, [cards.named(text), outcome(spelling.named_cards, text)]


def numbers(_):
    pick = random.Random(1)
    pieces = [
        *"0123456789..,,; _-av'\"",
        "sm_",
        "Compute",
        "+ptx",
        "CUDA",
        "\t",
        "\u00a0",
        "é",
        "{card}",
        "\\1",
    ]
    for text in [
        *SPELLINGS,
        *("".join(pick.choices(pieces, k=pick.randint(0, 6))) for _ in range(3000)),
    ]:
        yield text, [outcome(spelling.capabilities, text), outcome(spelling.version, text, "CUDA")]


def search(fixture):
    table, chosen = fixture("table"), set()
    for request in grid(table):
        answer = Search(TABLE, request).to_json()
        chosen.add(answer.get("stack"))
        yield request._asdict(), answer
    assert chosen >= {
        None,
        *(stack.id for stack in table.stacks if not stack.build and stack.os == "linux"),
    }


def plan(fixture):
    """From options, variables, a keg and a machine to the printed command, as `plan` and `brew install` go."""
    folder, printed, pick, codes = fixture("tmp_path"), fixture("capsys"), random.Random(1), set()
    for number, request in enumerate(KEGS):
        machines.keep(folder / str(number), **request)
    for here in [*linux_machines(pick, 400), *other_machines(folder)]:
        env = {
            f"HOMEBREW_TFGPU_{key.upper()}": pick.choice(each)
            for key, each in OPTIONS.items()
            if pick.random() < 0.1
        }
        env["HOMEBREW_CELLAR"] = str(folder / str(pick.randrange(2 * len(KEGS))))
        given = [key for key in OPTIONS if pick.random() < (0.6 if key == "cc" else 0.2)]
        argv = [
            f"--{'with-' * key.startswith('c')}{key}={pick.choice(OPTIONS[key])}" for key in given
        ]
        argv += [flag for flag in ("-s", "--without-cuda") if pick.random() < 0.1]
        argv += pick.choice([[], [], ["libtensorflow"], ["tensorflow-gpu@2.14"]])
        with pytest.MonkeyPatch.context() as patch:
            pretend(patch, env, **here)
            code = main(["plan", "--json", *argv])
        codes.add(code)
        yield {"here": here, "env": env, "argv": argv}, [code, json.loads(printed.readouterr().out)]
    assert codes == {0, 1, 2}


def outcome(read, *arguments):
    try:
        return read(TABLE, *arguments)
    except TfgpuError as error:
        return [error.exit_code, str(error)]


def grid(table):
    """Every capability, route and formula, the two main ones on every driver; then seeded mixtures."""
    drivers = [None, *map(str, table.drivers)]
    served = [card for card, facts in table.cards.items() if not facts.instead]
    pick = random.Random(1)
    for formula, card, source in itertools.product(formulae(table), served, (False, True)):
        asked = Request(
            capabilities=(card,),
            formula=formula.family.value,
            release=formula.series,
            source=source,
        )
        for driver in (None, pick.choice(drivers)) if formula.series else drivers:
            yield asked._replace(driver=driver)

    def sometimes(values):
        return pick.choice(values) if pick.random() < 0.35 else None

    cells = [
        cell.driver for stack in table.stacks for cell in stack.verdicts.values() if cell.driver
    ]
    for _ in range(1500):
        cards = pick.sample(
            served if pick.random() < 0.8 else [*table.cards, "4.0", "11.8", "0.5", "99.0"],
            pick.randint(0, 3),
        )
        yield Request(
            capabilities=tuple(sorted(cards, key=float)),
            formula=pick.choice(["tensorflow-gpu", "libtensorflow"]) if cards else "libtensorflow",
            release=sometimes([*(stack.series for stack in table.stacks), "2", "9.9"]),
            os=pick.choice(["linux", "linux", "linux", "macos"]),
            driver=sometimes([*cells, "450.36", "525.60.12", "610.43.02"]),
            cuda=sometimes([*table.cuda_releases, "12", "10.1.243"]),
            cudnn=sometimes([*(stack.cudnn for stack in table.stacks), "8", "3"]),
            source=pick.random() < 0.3,
            virtual=sometimes(["wsl2", "vgpu"]),
            avx=pick.random() < 0.9,
        )


def linux_machines(pick, count):
    for _ in range(count):
        driver = pick.choice([None, "390.157", "470.82.01", "580.95.05"])
        yield {
            "cards": pick.choice(CARDS),
            "driver": driver,
            "virtual": pick.choice([None, None, "wsl2"]),
        }


def other_machines(folder):
    yield from [{"cards": [], "arch": "aarch64"}] * 3
    for release, arm in (("10.10.5", 0), ("10.12.6", 0), ("10.14.6", 0), ("14.5", 1)):
        mac = machines.Box(folder / release)
        mac.tool(f"echo {release}", "usr/bin/sw_vers")
        mac.tool(f"echo {arm}", "usr/sbin/sysctl")
        yield from (
            {"cards": names, "mac": str(mac.root)} for names in [[], ["GeForce GT 750M"]] * 5
        )


def pretend(patch, env, arch="x86_64", mac=None, **found):
    capture = process.capture
    patch.setattr(
        process, "capture", lambda argv, seconds: capture([f"{mac}{argv[0]}", *argv[1:]], seconds)
    )
    patch.setattr("sys.platform", "darwin" if mac else "linux")
    patch.setattr("platform.machine", lambda: arch)
    patch.setattr("tfgpu_cli.machine.machine.Machine.avx", True)
    patch.setattr(Detection, "of_machine", lambda: machines.described(**found))
    for name, value in {**env, "TFGPU_PROGRAM": "brew tfgpu"}.items():
        patch.setenv(name, value)


def share_of(ruby, cases):
    """The first Ruby takes every question. Of a long list, the others take enough to show that they run the code."""
    if subprocess.run([ruby, "-rfiddle", "-e", ""], capture_output=True).returncode:
        cases = [case for case in cases if not (isinstance(case[0], dict) and "libcuda" in case[0])]
    return cases if ruby == RUBIES[0] or len(cases) < 100 else cases[::7]


@pytest.mark.skipif(not RUBIES, reason="TFGPU_TEST_RUBIES names no Ruby; run `make test`")
@pytest.mark.parametrize("kind", [scan, card_names, numbers, search, plan])
def test_ruby_and_python_give_the_same_answers(kind, request):
    everything = json.loads(json.dumps(list(kind(request.getfixturevalue))))
    for ruby in RUBIES:
        cases = share_of(ruby, everything)
        command = [
            ruby,
            "-E",
            "UTF-8",
            "-I",
            ROOT / "lib",
            ROOT / "tests/standins/answers.rb",
            kind.__name__,
        ]
        run = subprocess.run(
            command, input=json.dumps([each for each, _ in cases]), capture_output=True, text=True
        )
        assert run.returncode == 0, run.stderr
        for (question, in_python), in_ruby in zip(cases, json.loads(run.stdout), strict=True):
            assert in_ruby == in_python, (ruby, question)
