"""The package as people install it, far from the checkout, with neither Ruby nor Homebrew on PATH."""

import ast
import json
import os
import shutil
import subprocess
import sys
import zipfile

import pytest
import uv

from pastes import SAMPLES, samples
from rubies import ROOT

# Many command lines in one process, which is far quicker.
RUN_ALL = """
import contextlib, io, json, sys
from tfgpu.cli import main
answers = []
for words in json.load(sys.stdin):
    with contextlib.redirect_stdout(io.StringIO()) as said:
        code = main([*words, "--json"])
    answers.append([code, json.loads(said.getvalue())])
json.dump(answers, sys.stdout)
"""


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder],
        cwd=ROOT,
        check=True,
    )
    return next(folder.glob("*.whl"))


@pytest.fixture
def run(tmp_path):
    """PATH has git, the few tools that scripts need, and a stand-in nvidia-smi."""
    tools = tmp_path / "tools"
    tools.mkdir()
    for name in ("git", "sh", "basename", "dirname", "realpath", "sed", "uname"):
        (tools / name).symlink_to(shutil.which(name))
    (tools / "nvidia-smi").write_text(
        "#!/bin/sh\necho 'NVIDIA GeForce RTX 3090, 8.6, 535.183.01'\n"
    )
    (tools / "nvidia-smi").chmod(0o755)
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("HOMEBREW", "PYTHON", "TFGPU"))
    }

    def start(*command, stdin="", code=0, **env):
        how = {
            "cwd": tmp_path,
            "env": kept | {"PATH": str(tools), "LC_ALL": "C"} | env,
            "input": stdin,
        }
        result = subprocess.run(command, capture_output=True, text=True, **how)
        assert result.returncode == code, result.stdout + result.stderr
        return result.stdout + result.stderr * bool(code)

    return start


def assert_gives_every_answer(run, *python):
    names = json.loads((SAMPLES / "names.json").read_text())
    cases = [
        (["detect", "--from", f"{SAMPLES}/machines/{file}"], 0, answer)
        for file, _, answer in samples("machines")
    ]
    cases += [
        (["doctor", f"{SAMPLES}/logs/{file}"], 0, answer) for file, _, answer in samples("logs")
    ]
    for cards, texts in names["read"].items():
        driver = "--driver=470" if cards.startswith("3") else "--driver=580"
        cases += [
            (["plan", f"--with-cc={text}", driver], 0, {"capabilities": cards.split()})
            for text in texts
        ]
    cases += [(["plan", f"--with-cc={text}"], 2, {}) for text in names["unreadable"]]
    # A driver could settle an ambiguous name, and this text has none.
    elsewhere = ["plan", "--from", f"{SAMPLES}/machines/lspci-amd-only.txt"]
    cases += [
        ([*elsewhere, f"--with-cc={text}"], 1, {"nearest": []})
        for text in names["ambiguous"] + names["arm"]
    ]
    answers = json.loads(
        run(*python, "-c", RUN_ALL, stdin=json.dumps([words for words, _, _ in cases]))
    )
    for (words, code, expected), (ended, answer) in zip(cases, answers, strict=True):
        answer["cause"] = answer["causes"][0]["id"] if "causes" in answer else None
        assert (ended, {key: answer.get(key) for key in expected}) == (code, expected), words


def assert_serves_a_user(run, folder, *tfgpu):
    """Returns how it tells the user to start it."""
    said = run(*tfgpu, "plan")
    assert "found on this machine: NVIDIA GeForce RTX 3090" in said and "brew" not in said
    run(*tfgpu, "export", "stack")
    assert "tensorflow" in (folder / "stack/pyproject.toml").read_text()
    return said.splitlines()[1].strip().removesuffix(" setup --with-cc=8.6")


def test_the_wheel_serves_users_with_none_of_its_dependencies(wheel, run, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    run(
        uv.find_uv_bin(),
        "pip",
        "install",
        "--no-deps",
        "--no-cache",
        "--offline",
        "--python",
        "env",
        wheel,
    )
    assert assert_serves_a_user(run, tmp_path, "env/bin/tfgpu") == "env/bin/tfgpu"
    assert_gives_every_answer(run, "env/bin/python")
    assert "`render` is for maintainers" in run("env/bin/tfgpu", "render", code=1)
    assert not list(tmp_path.glob("env/lib/*/site-packages/tfgpu_*")), (
        "an exported tfgpu_stack would be overwritten"
    )


def test_it_runs_in_an_environment_that_has_an_earlier_releases_export(wheel, run, tmp_path):
    """That package's .pth file imports its own tfgpu_stack before ours can be."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    run(
        uv.find_uv_bin(),
        "pip",
        "install",
        "--no-deps",
        "--no-cache",
        "--offline",
        "--python",
        "env",
        wheel,
    )
    shutil.unpack_archive(ROOT / "tests/released/a78d3b3/export.tar.xz", tmp_path / "old")
    for path in (tmp_path / "old").rglob("tfgpu_stack.pth"):
        shutil.copytree(
            path.parent, next(tmp_path.glob("env/lib/*/site-packages")), dirs_exist_ok=True
        )
    run("env/bin/python", "-c", "import sys; sys.modules['tfgpu_stack']")
    assert_serves_a_user(run, tmp_path, "env/bin/tfgpu")
    assert "TensorFlow is not installed here" in run(
        "env/bin/tfgpu", "doctor", "--python", "env", code=1
    )


def test_a_projects_modules_with_the_names_of_our_probes_are_not_run(run, tmp_path):
    for probe in (ROOT / "lib/python/tfgpu_stack/probes").glob("*.py"):
        (tmp_path / probe.name).write_text("raise SystemExit('the project was run')")
    assert "Examined" in run(
        sys.executable, "-m", "tfgpu", "doctor", "--python", sys.executable, code=1, PYTHONPATH="."
    )


def test_the_users_commands_keep_to_python_3_6_and_its_library():
    files = [
        path
        for path in (ROOT / "lib/python/tfgpu_cli").rglob("*.py")
        if "setup" not in path.parts[-3:]
    ]
    probes = [path.stem for path in (ROOT / "lib/python/tfgpu_stack/probes").glob("*.py")]
    for path in [
        *files,
        *(ROOT / "generator/tfgpu" / name for name in ("__init__.py", "cli/__init__.py")),
    ]:
        for node in ast.parse(path.read_text(), path, feature_version=(3, 6)).body:
            imported = [node.module] if isinstance(node, ast.ImportFrom) else []
            for name in (
                [each.name for each in node.names] if isinstance(node, ast.Import) else imported
            ):
                package = name.partition(".")[0]
                assert package.startswith("tfgpu") or package in {
                    *sys.stdlib_module_names,
                    *probes,
                }, path
                assert package not in ("dataclasses", "tomllib", "__future__"), path


@pytest.mark.install
def test_the_wheel_installs_and_serves_users_on_python_3_6(wheel, run, tmp_path):
    command = [
        sys.executable,
        ROOT / "scripts/conda_install.py",
        tmp_path / "env",
        "python 3.6.*",
        "pip",
    ]
    subprocess.run(command, check=True)
    run("env/bin/python", "-m", "pip", "install", "--no-index", wheel)
    assert_serves_a_user(run, tmp_path, "env/bin/tfgpu")
    assert_gives_every_answer(run, "env/bin/python")
    assert "this is Python 3.6" in run("env/bin/tfgpu", "render", code=1)


@pytest.mark.install
@pytest.mark.parametrize("runner", ["uvx --from", "pipx run --spec"])
@pytest.mark.parametrize("origin", ["git", "wheel"])
def test_uvx_and_pipx_run_it_and_its_advice_starts_it_the_same_way(
    wheel, run, tmp_path, runner, origin
):
    """From git this is the last commit, without any changes since."""
    source = f"git+{ROOT.resolve().as_uri()}" if origin == "git" else wheel.as_uri()
    uvx = [uv.find_uv_bin(), "tool", "run", "--system-certs", "--python", sys.executable]
    pipx = [*uvx, "pipx", "run", "--spec"]
    tfgpu = [*([*uvx, "--from"] if runner.startswith("uvx") else pipx), source, "tfgpu"]

    def isolated(*command, **how):
        return run(
            *command, PIPX_HOME=str(tmp_path / "pipx"), UV_CACHE_DIR=str(tmp_path / "uv"), **how
        )

    assert assert_serves_a_user(isolated, tmp_path, *tfgpu) == f"{runner} {source} tfgpu"
    environment = next(
        tmp_path.glob(
            "pipx/**/bin/tfgpu" if runner.startswith("pipx") else "uv/archive*/*/bin/tfgpu"
        )
    )
    assert_gives_every_answer(run, environment.with_name("python"))


def test_the_wheel_alone_renders_the_committed_tap_and_spares_an_edited_matrix(wheel, tmp_path):
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")

    assert any((tmp_path / "site/tfgpu").glob("measuring/rehearsal/**/*.c")), (
        "`tfgpu rehearse` compiles these"
    )

    def tfgpu(*arguments):
        environment = {**os.environ, "PYTHONPATH": str(tmp_path / "site")}
        command = [sys.executable, "-m", "tfgpu", *arguments]
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    assert "tfgpu render --out DIR" in tfgpu("render").stderr
    assert tfgpu("render", "--out", "tap").returncode == 0
    for folder in ("Formula", "cmd", "lib", "matrix"):
        for path in (ROOT / folder).rglob("*"):
            if path.is_file() and "__pycache__" not in path.parts:
                assert (tmp_path / "tap" / path.relative_to(ROOT)).read_bytes() == path.read_bytes()

    name = tmp_path / "tap/matrix/tap.yaml"
    name.write_text(name.read_text().replace("tap: org/tfgpu", "tap: lab/gpu"))
    assert tfgpu("render", "--out", "tap").returncode == 0
    assert 'Tap.fetch("lab", "gpu")' in (tmp_path / "tap/Formula/tensorflow-gpu.rb").read_text()
