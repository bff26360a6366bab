"""The package as people install it: far from the checkout, with no Ruby or Homebrew on PATH."""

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
PLAN_AND_LIST_IMPORTS = """
import contextlib, io, json, sys
search_path = list(sys.path)
from tfgpu.cli import main
with contextlib.redirect_stdout(io.StringIO()):
    assert main(["plan"]) == 0
assert sys.path == search_path
json.dump(sorted(name for name in sys.modules if name.partition(".")[0] == "tfgpu"), sys.stdout)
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
        """Run a command that has to exit with `code`. Return its output, and a failure's errors."""
        environment = kept | {"PATH": str(tools), "LC_ALL": "C"} | env
        result = subprocess.run(
            command, cwd=tmp_path, env=environment, input=stdin, capture_output=True, text=True
        )
        assert result.returncode == code, result.stdout + result.stderr
        if code:
            return result.stdout + result.stderr
        return result.stdout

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
        if "causes" in answer:
            answer["cause"] = answer["causes"][0]["id"]
        assert (ended, {key: answer.get(key) for key in expected}) == (code, expected), words


def assert_serves_a_user(run, folder, *tfgpu):
    """Returns how it tells the user to start it."""
    said = run(*tfgpu, "plan")
    assert "found on this machine: NVIDIA GeForce RTX 3090" in said
    assert "brew" not in said
    run(*tfgpu, "export", "stack")
    assert "tensorflow" in (folder / "stack/pyproject.toml").read_text()
    return said.splitlines()[1].strip().removesuffix(" setup --with-cc=8.6")


@pytest.fixture
def installed(wheel, run, tmp_path):
    """The environment `env`, which has the wheel and none of its dependencies."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    options = ["--no-deps", "--no-cache", "--offline", "--python", "env"]
    run(uv.find_uv_bin(), "pip", "install", *options, wheel)


@pytest.mark.usefixtures("installed")
def test_the_wheel_serves_users_with_none_of_its_dependencies(run, tmp_path):
    assert assert_serves_a_user(run, tmp_path, "env/bin/tfgpu") == "env/bin/tfgpu"
    assert_gives_every_answer(run, "env/bin/python")
    assert "`render` is for maintainers" in run("env/bin/tfgpu", "render", code=1)
    assert not list(tmp_path.glob("env/lib/*/site-packages/tfgpu_*")), (
        "an exported tfgpu_stack would be overwritten"
    )


@pytest.mark.usefixtures("installed")
def test_a_users_command_imports_no_more_of_the_generator_and_leaves_sys_path_alone(run):
    assert json.loads(run("env/bin/python", "-c", PLAN_AND_LIST_IMPORTS)) == ["tfgpu", "tfgpu.cli"]


@pytest.mark.usefixtures("installed")
def test_it_runs_in_an_environment_that_has_an_earlier_releases_export(run, tmp_path):
    """That package's .pth file imports its own tfgpu_stack before ours can be."""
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


def imported_packages(path):
    """Yield the packages that a file imports as it loads. It has to parse as Python 3.6."""
    for node in ast.parse(path.read_text(), path, feature_version=(3, 6)).body:
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


def test_the_users_commands_keep_to_python_3_6_and_its_library():
    command = (ROOT / "lib/python/tfgpu_cli").rglob("*.py")
    files = [path for path in command if "setup" not in path.parts[-3:]]
    files += [ROOT / "generator/tfgpu/__init__.py", ROOT / "generator/tfgpu/cli/__init__.py"]
    allowed = sys.stdlib_module_names - {"dataclasses", "tomllib", "__future__"}
    for path in files:
        for package in imported_packages(path):
            assert package.startswith("tfgpu") or package in allowed, path


@pytest.mark.install
def test_the_wheel_installs_and_serves_users_on_python_3_6(wheel, run, tmp_path):
    conda_install = [sys.executable, ROOT / "scripts/conda_install.py"]
    subprocess.run([*conda_install, tmp_path / "env", "python 3.6.*", "pip"], check=True)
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
    if runner.startswith("uvx"):
        tfgpu = [*uvx, "--from", source, "tfgpu"]
        installed_script = "uv/archive*/*/bin/tfgpu"
    else:
        tfgpu = [*uvx, "pipx", "run", "--spec", source, "tfgpu"]
        installed_script = "pipx/**/bin/tfgpu"

    def isolated(*command, **how):
        return run(
            *command, PIPX_HOME=str(tmp_path / "pipx"), UV_CACHE_DIR=str(tmp_path / "uv"), **how
        )

    assert assert_serves_a_user(isolated, tmp_path, *tfgpu) == f"{runner} {source} tfgpu"
    assert_gives_every_answer(run, next(tmp_path.glob(installed_script)).with_name("python"))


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
