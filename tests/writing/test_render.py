"""`tfgpu render` and `check`, on a copy of the project's own matrix."""

import json
import os
import re
import shutil
import socket
import subprocess

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from rubies import ROOT, on_every_ruby
from tfgpu.cli import main
from tfgpu.files import output, tap
from tfgpu_cli.errors import TfgpuError

HOSTILE = 'a "b" \\ #{exit 1} #$x #@y\n`z` é \0 | <b> {card}'


def snapshot(folder):
    return {
        path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


@pytest.fixture(scope="module")
def rendered(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tap")
    assert main(["render", "--matrix", str(ROOT / "matrix"), "--out", str(folder)]) == 0
    return folder


@pytest.fixture
def copy(rendered, tmp_path, monkeypatch):
    shutil.copytree(rendered, tmp_path / "tap")
    monkeypatch.chdir(tmp_path / "tap")
    return tmp_path / "tap"


def test_the_committed_tap_is_what_the_matrix_gives_with_no_network(monkeypatch):
    monkeypatch.setattr(socket, "socket", None)
    monkeypatch.setattr(subprocess, "Popen", None)
    assert main(["check", "--matrix", str(ROOT / "matrix")]) == 0


def test_another_folder_gets_a_whole_tap_with_the_same_bytes(rendered):
    files = snapshot(rendered)
    assert {name.parts[0] for name in files} >= {"Formula", "cmd", "lib", "matrix"}
    assert [name for name, content in files.items() if (ROOT / name).read_bytes() != content] == []
    assert os.access(rendered / "cmd/brew-tfgpu", os.X_OK)


def test_no_generated_file_or_lock_holds_a_package_address():
    for path in (ROOT / "matrix/locks").iterdir():
        assert "://" not in path.read_text()


def test_check_names_a_stale_file_and_render_mends_it(copy, capsys):
    edit(copy / "Formula/tensorflow-gpu.rb", "homepage", "homepage ")
    assert main(["check"]) == 1
    assert "Formula/tensorflow-gpu.rb" in capsys.readouterr().err
    assert (main(["render"]), main(["check"])) == (0, 0)


def test_a_dropped_stack_takes_its_formula_and_nobody_elses_file(copy):
    (copy / "Formula/mine.rb").write_text("class Mine < Formula\nend\n")
    (copy / "docs/notes.md").write_text(f"Notes\n\n\n{output.MARK}")
    stacks = copy / "matrix/wheels.yaml"
    stacks.write_text(re.sub(r"(?m)^  2\.19\.1-cuda12\.5:.*\n(    .*\n)*", "", stacks.read_text()))
    before = snapshot(copy)
    assert main(["render"]) == 0
    assert {path.name for path in before.keys() - snapshot(copy).keys()} == {
        "tensorflow-gpu@2.19.rb",
        "libtensorflow@2.19.rb",
    }


def test_a_hand_written_formula_of_the_same_name_is_not_overwritten(copy, capsys):
    (copy / "Formula/tensorflow-gpu.rb").write_text("mine")
    assert main(["render"]) == 1
    assert "did not write Formula/tensorflow-gpu.rb" in capsys.readouterr().err
    assert (copy / "Formula/tensorflow-gpu.rb").read_text() == "mine"


def test_every_fault_of_a_matrix_is_reported_at_once_and_the_tap_stays(copy, capsys):
    (copy / "matrix/zz.yaml").write_text("""format: 1
archives:
  bad: {url: "https://example.invalid/a", sha256: abc, source: measured}
  unsourced: {url: "https://example.invalid/b", source: nobody}
stacks:
  ../../escape: {tensorflow: 2.22.1, cuda: 12.5, cudnn: 9, python: 3.12}
  typo: {tensorflow: 2.22.1, cuda: 12.5, cudnn: 9, pyton: 3.12}
  dangling: {tensorflow: 2.22.1, cuda: 12.55, cudnn: 9, python: 3.12}
  unlocked: {tensorflow: 2.22.1, cuda: 12.5, cudnn: 9, python: 3.10}
  2.22.1-cuda12.5: {tensorflow: 2.22.1, cuda: 12.5, cudnn: 9, python: 3.12}
  hopeless: {tensorflow: 2.22.1, cuda: 12.5, cudnn: 9, python: 3.12, pip: numpy<2.6}
  option: {tensorflow: 2.22.1, cuda: 12.5, cudnn: 9, python: 3.12, pip: --index-url=x}
  echo: {tensorflow: 2.22.1, cuda: 12.5, cudnn: 9, python: 3.12, archives: {cuda: bad}}
""")
    lock = json.loads((copy / "matrix/locks/2.22.1-cuda12.5.json").read_text())
    lock["kernels"] = [{"package": "TensorFlow", "sm": ["3.0"], "ptx": []}]
    (copy / "matrix/locks/hopeless.json").write_text(json.dumps(lock))
    before = snapshot(copy)
    assert main(["render"]) == 2
    expected = [
        (3, "not a SHA-256"),
        (4, "'nobody' is not under `sources`"),
        (6, "is not a name"),
        (7, "lacks python"),
        (7, "did you mean 'python'?"),
        (8, "did you mean '12.5'?"),
        (9, "run `tfgpu lock unlocked`"),
        (10, "duplicate key '2.22.1-cuda12.5' (also in wheels.yaml)"),
        (11, "serves no card: the TensorFlow binary has no kernels for 5.0"),
        (12, "is not a requirement"),
    ]
    for line, (number, cause) in zip(
        capsys.readouterr().err.splitlines()[1:], expected, strict=True
    ):
        assert line.startswith(f"matrix/zz.yaml:{number}: ")
        assert cause in line
    assert snapshot(copy) == before


STORED_FILES = [
    "wheels.yaml",
    "releases.json",
    "locks/2.22.1-cuda12.5.json",
    "bindings/bounds.yaml",
    "bindings/julia.yaml",
    "machines/diagnoses.yaml",
    "machines/gpus.yaml",
    "macos/platform.yaml",
]


@pytest.mark.parametrize("name", STORED_FILES)
def test_a_file_of_a_later_format_is_refused_with_the_advice_to_upgrade(copy, capsys, name):
    path = copy / "matrix" / name
    later = re.sub(r'(format"?: )(\d)', lambda old: f"{old[1]}{int(old[2]) + 1}", path.read_text())
    path.write_text(later)
    before = snapshot(copy)
    assert main(["render"]) == 2
    assert re.search(rf"matrix/{name}:\d+: .*upgrade tfgpu", capsys.readouterr().err)
    assert snapshot(copy) == before


def test_a_stack_that_changed_since_its_lock_is_not_rendered(copy, capsys):
    edit(copy / "matrix/cuda.yaml", "nvidia-cufft-cu12==11.4.1.4", "nvidia-cufft-cu12==11.4.0.6")
    assert main(["render"]) == 2
    assert "2.22.1-cuda12.9 has changed since it was locked" in capsys.readouterr().err


@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
@pytest.mark.parametrize("after", range(3))
def test_a_write_that_fails_half_way_leaves_the_old_files(tmp_path, monkeypatch, failure, after):
    (tmp_path / "a").write_text("old a")
    (tmp_path / "c").write_text("old c")
    before = snapshot(tmp_path)
    replace = os.replace
    calls = []

    def failing(source, target):
        calls.append(target)
        if len(calls) == after + 1:
            raise failure
        replace(source, target)

    monkeypatch.setattr(os, "replace", failing)
    with pytest.raises((TfgpuError, KeyboardInterrupt)):
        tap.apply(tmp_path, tap.Changes({"a": b"new", "b": b"new", "c": b"new"}, ()))
    assert snapshot(tmp_path) == before


@on_every_ruby
def test_text_from_the_matrix_reaches_ruby_as_text(ruby, copy):
    edit(
        copy / "matrix/cards.yaml",
        "it is the GB10, an Arm system, and this tap is for x86_64 only. "
        "Use NVIDIA's own containers",
        json.dumps(HOSTILE),
    )
    value = HOSTILE.replace("<b>", "")  # In a recipe, that names something to fill in.
    for file in (copy / "matrix").glob("source*.yaml"):
        file.write_text(
            re.sub(
                r"TF_NEED_CUDA: \"?1\"?",
                lambda _: f"TF_NEED_CUDA: {json.dumps(value)}",
                file.read_text(),
            )
        )
    assert main(["render"]) == 0
    program = """
      require "./lib/tfgpu/choice/search"
      literal = File.read("Formula/tensorflow-gpu.rb")[/"TF_NEED_CUDA" *=> (".*"),$/, 1]
      request = TFGPU::Request.new(formula: "tensorflow-gpu", os: "linux", capabilities: ["12.1"])
      reason = TFGPU::Search.new(TFGPU::Table.default, request).reasons.first
      puts JSON.generate([eval(literal), reason])
    """
    literal, reason = json.loads(subprocess.check_output([ruby, "-e", program]))
    assert literal == value
    assert HOSTILE in reason


@on_every_ruby
def test_any_text_survives_as_a_ruby_literal(ruby):
    texts = []

    @given(st.text() | st.text('#{}$@"\\\nu0'))
    @example(HOSTILE)
    def collect(text):
        texts.append(text)

    collect()
    program = f"require 'json'; puts JSON.generate([{', '.join(map(output.ruby_string, texts))}])"
    assert json.loads(subprocess.check_output([ruby], input=program.encode())) == texts
