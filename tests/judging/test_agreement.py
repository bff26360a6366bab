"""`tfgpu explain` and the Ruby give the same answer, word for word."""

import dataclasses
import itertools
import json
import random
import subprocess

import pytest

from rubies import ROOT, RUBIES, on_every_ruby
from spellings import SPELLINGS
from tfgpu.errors import InputError
from tfgpu.judging.choice import Choice
from tfgpu.judging.request import Request, parse_capabilities, parse_version
from tfgpu.writing.formulae import formulae

CHOOSE = """
require "tfgpu/choice/choice"
puts JSON.generate(JSON.parse($stdin.read, symbolize_names: true).map { |fields|
  TFGPU::Choice.new(TFGPU::Table.default, TFGPU::Request.new(**fields)).answer })
"""

READ = """
require "tfgpu/choice/spelling"
spelling = TFGPU::Spelling.new(TFGPU::Table.default)
puts JSON.generate(JSON.parse($stdin.read).map { |text|
  [-> { spelling.capabilities(text) }, -> { spelling.version(text, "CUDA") }].map { |read|
    begin; read.call; rescue TFGPU::InputError => e; e.message; end } })
"""


def in_ruby(ruby, program, values):
    command = [ruby, "-I", ROOT / "lib", "-e", program]
    return json.loads(
        subprocess.run(command, input=json.dumps(values), capture_output=True, text=True, check=True).stdout
    )


def grid(table):
    """Every capability, route and formula, the two main ones on every driver; then seeded mixtures."""
    drivers = [None, *map(str, table.drivers)]
    served = [card for card, facts in table.cards.items() if not facts.instead]
    pick = random.Random(1)
    for formula, card, source in itertools.product(formulae(table), served, (False, True)):
        asked = Request(capabilities=(card,), formula=formula.family.value, release=formula.series, source=source)
        for driver in (None, pick.choice(drivers)) if formula.series else drivers:
            yield dataclasses.replace(asked, driver=driver)

    def sometimes(values):
        return pick.choice(values) if pick.random() < 0.35 else None

    cells = [cell.driver for stack in table.stacks for cell in stack.verdicts.values() if cell.driver]
    for _ in range(1500):
        cards = pick.sample(
            served if pick.random() < 0.8 else [*table.cards, "4.0", "11.8", "0.5", "99.0"], pick.randint(0, 3)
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


@on_every_ruby
@pytest.mark.xdist_group("grid")
def test_the_two_searches_agree(ruby, table, request):
    if not hasattr(request.session, "answers"):
        request.session.answers = {each: Choice(table, each).answer() for each in grid(table)}
    # The first Ruby takes the whole grid, and the others show that they run the same code.
    expected = dict(itertools.islice(request.session.answers.items(), 0, None, 1 if ruby == RUBIES[0] else 7))
    answers = in_ruby(ruby, CHOOSE, [dataclasses.asdict(each) for each in expected])
    for (asked, answer), from_ruby in zip(expected.items(), answers, strict=True):
        assert from_ruby == answer, asked
    assert {answer.get("stack") for answer in answers} >= {
        None,
        *(s.id for s in table.stacks if not s.build and s.os == "linux"),
    }


def test_a_stack_whose_oldest_driver_is_unknown_is_offered_with_the_cards_last(table):
    request = Request(capabilities=("3.0",), os="macos", cudnn="4", driver="525.60.13")
    assert "with driver 470 or older:" in Choice(table, request).answer()["nearest"][0]


@on_every_ruby
def test_the_two_readers_agree(ruby, table):
    pick = random.Random(1)
    pieces = [*"0123456789..,,; _-av'\"", "sm_", "Compute", "+ptx", "CUDA", "\t", "\u00a0", "é", "{card}", "\\1"]
    texts = [*SPELLINGS, *("".join(pick.choices(pieces, k=pick.randint(0, 6))) for _ in range(3000))]

    def outcome(read, *arguments):
        try:
            return json.loads(json.dumps(read(*arguments)))
        except InputError as error:
            return str(error)

    for text, from_ruby in zip(texts, in_ruby(ruby, READ, texts), strict=True):
        assert from_ruby == [outcome(parse_capabilities, text, table), outcome(parse_version, text, "CUDA")], text
