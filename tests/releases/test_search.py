"""`plan` for the release that a project pins, with the tap's own data."""

import json
import shlex

import pytest
from packaging.requirements import Requirement

from tfgpu.cli import main
from tfgpu_cli import data, reader, releases
from tfgpu_cli.choice.request import Request
from tfgpu_cli.choice.search import Search
from tfgpu_cli.choice.table import Table


@pytest.fixture
def plan(capsys, monkeypatch, tmp_path):
    """The answer for a reader with Homebrew, and for another machine than this one."""
    monkeypatch.setenv("TFGPU_PROGRAM", "brew tfgpu")
    monkeypatch.setenv("HOMEBREW_CELLAR", str(tmp_path))
    monkeypatch.setattr("tfgpu_cli.machine.machine.Machine.avx", True)

    def run(line, code=0, command="plan"):
        assert main([command, *shlex.split(line), "--json"]) == code
        return json.loads(capsys.readouterr().out)

    return run


@pytest.mark.parametrize(
    ("line", "release"),
    [
        ("tensorflow==2.8.0 --cc 8.6", "2.8.0"),
        ("tensorflow-gpu@2.8.0 --cc 8.6", "2.8.0"),
        ("--cc 8.6 tensorflow_gpu==2.8.0", "2.8.0"),
        ("'TensorFlow[and-cuda] == 2.15.0.post1' --cc 8.6", "2.15.0.post1"),
        ("tensorflow=2.8 --cc 8.6", "2.8.4"),
        ("--cc 8.6 --tensorflow 2.8", "2.8.4"),
        ("--cc 8.6 --tensorflow 2.8.*", "2.8.4"),
        ("--cc 8.6 --tensorflow ==2.8", "2.8.0"),
        ("--cc 8.6 --tensorflow ~=2.6.0", "2.6.5"),
        ("--cc 8.6 --tensorflow '>=2.4, <2.11'", "2.10.1"),
        ("--cc 8.6 --tensorflow '>=2.8,<2.8.4,!=2.8.3'", "2.8.2"),
        ("--cc 3.5 --tensorflow >=2.10", "2.14.1"),
        ("--cc 8.6 --tensorflow 2.4.1", "2.4.1"),
        ("--cc 8.9 --tensorflow 1.15.2", "1.15.5"),
        ("--cc 6.1 --tensorflow 1.14.0", "1.14.0"),
        ("--cc 6.1 --tensorflow 1.13", "1.13.1"),
        ("--cc 6.1 --tensorflow 1.13.2", "1.13.2"),
        ("--cc 5.0 --tensorflow 1.15.0", "1.15.0"),
        ("--cc 3.0 --tensorflow ~=2.2.0", "2.2.3"),
    ],
)
def test_a_plan_has_the_exact_release_and_a_command_that_gives_it_again(plan, line, release):
    answer = plan(line)
    assert answer["tensorflow"] == release and answer["title"].startswith(f"TensorFlow {release} (")
    words = shlex.split(answer["command"])
    if words[:2] == ["brew", "install"]:
        assert answer["stack"].startswith(f"{release}-")
        arguments = words[2:]
    else:
        assert words[:3] == ["brew", "tfgpu", "setup"]
        arguments = words[3:]
    assert plan(shlex.join(arguments))["tensorflow"] == release


def test_the_evidence_names_the_patch_that_was_rehearsed(plan):
    answer = plan("--cc 8.6 --tensorflow 2.8.0")
    assert (answer["evidence"], answer["evidence_release"]) == ("rehearsed", "2.8.4")
    assert "The tests were of 2.8.4. 2.8.0 was not run" in answer["notes"][0]


def test_a_reader_with_homebrew_is_shown_the_ways_to_a_patch_that_no_keg_has(plan, capsys):
    assert main(["plan", "tensorflow==2.8.0", "--with-cc=8.6"]) == 0
    said = capsys.readouterr().out
    assert "export tfgpu-stack --tensorflow=2.8.0" in said and "brew install" not in said


@pytest.mark.parametrize(
    ("line", "reason", "nearest"),
    [
        ("--cc 8.6 --tensorflow 2.3.1", "For TensorFlow 2.3.1", "2.4.4"),
        ("--cc 8.6 --tensorflow '>=2.2,<2.3.1'", "For TensorFlow 2.3.0", "2.4.4"),
        ("--cc 9.0 --tensorflow 2.4.1", "9.0 needs CUDA 11.8", None),
        ("--cc 3.5 --tensorflow '>=2.17,<3'", "3.5 needs CUDA", "2.14.1"),
        ("--cc 3.0 --tensorflow 2.2.0", "only the wheel of 2.2.3 can be adapted", "2.2.3"),
        (
            "--cc 6.1 --tensorflow 1.15.1",
            "It has 1.15.0, 1.15.2, 1.15.3, 1.15.4, 1.15.5.",
            "1.15.5",
        ),
        ("--cc 6.1 --tensorflow ==2.0.0-beta1", "no tensorflow-gpu ==2.0.0-beta1", "2.0.4"),
        ("libtensorflow@2.8.0 --cc 8.6", "no libtensorflow 2.8.0", "2.8.4"),
        ("--cc 6.1 --tensorflow 2.14.0 --source", "cannot build tensorflow-gpu 2.14.0", "2.14.1"),
    ],
)
def test_a_refusal_names_the_nearest_release_that_runs_on_the_card(plan, line, reason, nearest):
    answer = plan(line, code=1)
    assert reason in answer["reasons"][0] and answer["nearest"][0].startswith(
        f"TensorFlow {nearest or '2.'}"
    )


def test_a_range_avoids_a_release_that_is_reported_to_fail_unless_it_has_no_other(plan):
    avoided = plan("--cc 8.6 --virtual wsl2 --tensorflow >=2.16")
    taken = plan("--cc 8.6 --virtual wsl2 --tensorflow >=2.22")
    assert (avoided["tensorflow"], avoided["warnings"]) == ("2.21.0", [])
    passed_over = [entry["id"] for entry in avoided["passed_over"]]
    assert passed_over == ["2.22.1-cuda12.5", "2.22.1-cuda12.9"]
    assert taken["tensorflow"] == "2.22.1" and "WSL2" in taken["warnings"][0]


@pytest.mark.parametrize(
    ("text", "hint"), [("latest", "Write a series"), ("=>2.4", "a range"), ("2,8", "mean 2.8?")]
)
def test_an_unreadable_release_is_an_error_that_shows_how_to_write_one(plan, text, hint):
    assert hint in plan(f"--cc 8.6 --tensorflow {text}", code=2)["error"]


def test_explain_answers_from_the_matrix_as_plan_does_from_the_tap(plan):
    line = "--cc 8.6 --tensorflow 2.6.2"
    assert plan(line, command="explain") == plan(line)


@pytest.mark.parametrize(
    "line", ["requirements.txt --cc 8.6", "--cc 8.6 requirements.txt", ". --with-cc=8.6"]
)
def test_a_projects_file_or_folder_is_planned_as_setup_would(plan, line, tmp_path, monkeypatch):
    (tmp_path / "requirements.txt").write_text("# ours\ntensorflow==2.8.0\n")
    (tmp_path / ".venv/bin").mkdir(parents=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("UV_OFFLINE", "1")
    answer = plan(line)
    assert (answer["tensorflow"], answer["source"]) == ("2.8.0", "requirements.txt:2")
    assert sorted(path.name for path in tmp_path.iterdir()) == [".venv", "requirements.txt"]


def answer_with(release, **changes):
    """The answer for 8.6 if 2.8.3 had these facts."""
    table = Table(data.load("verdicts"), reader.HOMEBREW)
    table.releases = lambda: {
        **releases.load(),
        "2.8.3": releases.load()["2.8.3"]._replace(**changes),
    }
    return Search(table, Request(("8.6",), release=release)).to_json()


def test_a_yanked_patch_is_served_only_when_it_is_named():
    assert answer_with("<2.8.4", yanked=True)["tensorflow"] == "2.8.2"
    assert answer_with("==2.8.3", yanked=True)["tensorflow"] == "2.8.3"


def test_a_patch_that_is_left_out_is_refused_with_its_reason():
    assert answer_with("2.8.3", left_out="it crashes")["reasons"] == [
        "TensorFlow 2.8.3 is not served: it crashes."
    ]
    assert answer_with("<2.8.4", left_out="it crashes")["tensorflow"] == "2.8.2"


def test_a_patch_is_judged_by_its_own_kernels_and_pythons():
    def differing(**cell):
        return {"2.8.4-cuda11.8": {"other_kernels": True, "verdicts": {"8.6": cell}}}

    assert (
        answer_with("<2.8.4", stacks=differing(why="no kernels", code="no_kernels"))["tensorflow"]
        == "2.8.2"
    )
    answer = answer_with(
        "2.8.3", stacks=differing(driver="470", evidence="inspected"), pythons=["3.8", "3.9"]
    )
    assert (answer["evidence"], answer["evidence_release"], answer["python"]) == (
        "inspected",
        "2.8.3",
        "3.9",
    )


def test_every_series_with_packaged_cuda_is_measured_and_its_stack_agrees_with_the_measurement():
    known = releases.load()
    for stack in Table.default().stacks:
        if (stack.route, stack.os) == ("wheel", "linux") and stack.libraries != "archives":
            assert stack.locked in known, f"Run: tfgpu releases {stack.series}"
            assert stack.python in known[stack.locked].pythons
            # A runtime is joined to the locked release alone, so its stack serves no patches.
            differences = known[stack.locked].stacks.get(stack.id)
            assert differences == (None if stack.runtime else {})
    assert not [
        release.version
        for release in known.values()
        if "tfgpu releases" in (release.left_out or "")
    ]


def test_no_upper_bound_contradicts_a_pin_of_the_patch_that_gets_it():
    pinned = [
        (bound, clause.version)
        for release in releases.load().values()
        for bound in map(Requirement, release.bounds)
        for own in map(Requirement, release.requires)
        for clause in own.specifier
        if own.name == bound.name and clause.operator in ("==", ">=", "~=")
    ]
    assert pinned and all(
        bound.specifier.contains(version, prereleases=True) for bound, version in pinned
    )
