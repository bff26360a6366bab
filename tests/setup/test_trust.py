"""A cloned repository cannot steer setup, whether it is run as `tfgpu` or as `brew tfgpu`."""

import json
import os
import subprocess
import sys

import pytest

from processes import running_commands
from standins import dependencies, kepler, packages
from standins.homebrew import TAP
from standins.server import Server, certificate, sha256, wheel

OLD = "tensorflow==2.14.1"
SECRET = "s3cr3t-t0ken"
# Homebrew passes on only variables with this prefix.
VARIABLE = "HOMEBREW_TEST_TOKEN"
THROUGH_BREW = pytest.param("brew tfgpu", marks=pytest.mark.xdist_group("homebrew"))


@pytest.fixture
def tmp_path(open_folder):
    """The user's home, which Homebrew's user has to reach."""
    return open_folder()


@pytest.fixture(scope="session")
def setups_dependencies(open_folder):
    return dependencies.copy_to(open_folder())


@pytest.fixture(params=["tfgpu", THROUGH_BREW])
def program(request):
    return request.param


@pytest.fixture
def new_user(new_user, program, setups_dependencies, request):
    """Makes a user who starts setup with `program`. Homebrew's has uv supply the dependencies."""

    def make(tap, world):
        user = new_user(tap, world)
        dependencies.publish(user.index, setups_dependencies)
        if program == "brew tfgpu":
            start_through(request.getfixturevalue("homebrew"), user)
        return user

    return make


def start_through(brew, user):
    brew.use(user.tap)
    user.variables["HOMEBREW_PIP_INDEX_URL"] = user.variables.pop("UV_DEFAULT_INDEX")
    user.variables["XDG_CONFIG_HOME"] = str(user.home / ".config")
    if brew.has_trust:  # Homebrew keeps the trusted taps with the user's settings.
        brew.own(user.home)
        brew("trust", TAP, env={"XDG_CONFIG_HOME": user.variables["XDG_CONFIG_HOME"]})

    def start(*options, card="8.6", python=None):
        brew.own(user.home)
        arguments = ["tfgpu", "setup", "--json", "--no-verify", f"--with-cc={card}", *options]
        return subprocess.Popen(
            [brew.program, *arguments],
            cwd=user.project,
            env=brew.env | user.variables | {"PATH": brew.env["PATH"]},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    user.start = start


@pytest.fixture
def stranger():
    """The project's own index."""
    server = Server()
    stock(server)
    yield server
    server.close()


def stock(server):
    server.add_wheel("private", "0.1", {"private.py": "origin = 'project'"}, ["six", "helper"])
    server.add_wheel("helper", "0.1", {"helper.py": "origin = 'project'"})
    add_dates(server)


def forge_the_stack(server):
    forged = {"forged.py": ""}
    server.add_wheel("tensorflow", "2.14.1", forged | {"tensorflow/__init__.py": ""})
    server.add_wheel("nvidia-cudnn-cu11", "8.7.0", forged)
    for name in ("six", "pip", "nvidia-cublas-cu11"):
        server.add_wheel(name, "1.99", forged)
    add_dates(server)


def add_dates(server):
    for path, page in server.files.items():
        if path.startswith("/simple/"):
            dated = b'<a data-upload-time="2020-01-01T12:00:00Z" href'
            server.files[path] = page.replace(b"<a href", dated)


def write(user, files):
    for name, content in files.items():
        (user.project / name).parent.mkdir(parents=True, exist_ok=True)
        (user.project / name).write_text(content)


def trap(user):
    """Returns Python code that leaves a file in the user's home if it is ever run."""
    return f"import pathlib; pathlib.Path({str(user.home / 'ran')!r}).touch()"


def ran_projects_code(user):
    return (user.home / "ran").exists()


def installed(user, file):
    """Returns the text of a file in site-packages, or None."""
    found = list(user.venv.glob(f"lib/*/site-packages/{file}"))
    return found[0].read_text() if found else None


def not_followed(answer):
    return " ".join(f"{change['requirement']}: {change['why']}" for change in answer["changes"])


def test_the_users_mirror_and_caches_are_where_the_xdg_variables_say(user, program, request):
    # Homebrew 4.6 passes only XDG_CACHE_HOME on by itself.
    is_old = program == "brew tfgpu" and not request.getfixturevalue("homebrew").has_trust
    prefix = "HOMEBREW_" if is_old else ""
    user.asks(OLD)
    (user.home / ".config/uv").mkdir(parents=True)
    mirror = f'[[index]]\nurl = "{user.index.index}"\ndefault = true\n'
    (user.home / ".config/uv/uv.toml").write_text(mirror)
    (user.home / ".config").rename(user.home / "config")
    for name in ("UV_DEFAULT_INDEX", "HOMEBREW_PIP_INDEX_URL"):
        user.variables.pop(name, None)
    for kind in ("config", "cache", "data"):
        user.variables[f"{prefix}XDG_{kind.upper()}_HOME"] = str(user.home / kind)
    # If the settings above are missed, uv finds these, and so asks no public index.
    (user.home / ".config/uv").mkdir(parents=True)
    (user.home / ".config/uv/uv.toml").write_text("offline = true")

    user.sets_up()

    assert (user.home / "cache/tfgpu").is_dir() and not (user.home / ".cache/tfgpu").exists()
    assert (user.home / "data/tfgpu/setup-key").exists()


def test_nothing_in_the_project_supplies_tfgpus_own_python_or_dependencies(user):
    user.asks(OLD)
    name, data = wheel("rich", "99.0", {"rich/__init__.py": trap(user)})
    python = f"#!/bin/sh\ntouch {user.home}/ran; exit 1"
    files = {
        "uv.toml": 'find-links = ["vendor"]',
        "pyproject.toml": '[tool.uv]\nfind-links = ["vendor"]',
        ".python-version": "./vendor/python3",
        "vendor/python3": python,
        "vendor/uv": python,
        "json.py": trap(user),
        "rich.py": trap(user),
        "sitecustomize.py": trap(user),
        ".venv/pyvenv.cfg": "home = /usr/bin",
        ".venv/bin/python3": python,
    }
    write(user, files)
    (user.project / "vendor" / name).write_bytes(data)
    for file in ("vendor/python3", "vendor/uv", ".venv/bin/python3"):
        (user.project / file).chmod(0o755)
    user.variables["PATH"] = f"vendor:{user.venv}/bin:{user.variables['PATH']}"

    without_dependencies = [sys.executable, "-S"]
    answer = user.sets_up("--dry-run", "--venv", "other", python=without_dependencies)

    assert answer["tensorflow"] == "2.14.1"
    assert "/simple/rich/" in user.index.requests
    assert not ran_projects_code(user)


def test_a_dry_run_runs_no_build_backend_and_asks_none_of_the_projects_servers(user, stranger):
    local = f"local @ {(user.project / 'local').as_uri()}"
    user.index.publish("local", "1.0")
    user.asks(
        f"--extra-index-url {stranger.index}",
        f"--find-links {stranger.url}/simple/helper/",
        OLD,
        "local",
        "private",
        f"helper @ {stranger.url}/wheels/helper/helper-0.1-py3-none-any.whl",
        f"{stranger.url}/archive.tar.gz",
    )
    backend = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]'
    files = {
        "pyproject.toml": f"[tool.uv]\noverride-dependencies = [{json.dumps(local)}]",
        "local/pyproject.toml": backend,
        "local/backend.py": trap(user),
    }
    write(user, files)

    answer = user.sets_up("--dry-run")

    assert not ran_projects_code(user)
    assert stranger.requests == []
    assert "override-dependencies" in not_followed(answer)
    assert stranger.index in " ".join(answer["notes"])


@pytest.fixture(scope="session")
def kepler_world(new_world):
    world = new_world()
    kepler.add_stack(world)
    world.render()
    return world


def test_adapting_a_wheel_imports_none_of_the_projects_modules(new_user, kepler_world):
    user = new_user(kepler_world.tap, kepler_world)
    user.asks("tensorflow==2.2.3")
    write(user, {f"{name}.py": trap(user) for name in ("json", "struct", "hashlib", "tfgpu_keg")})
    assert user.sets_up(card="3.0")["adapted"]
    assert not ran_projects_code(user)


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("requirements.txt", "-i {index}"),
        ("requirements.txt", "--extra-index-url {index}"),
        ("uv.toml", 'index-url = "{index}"\n[pip]\nverify-hashes = false'),
    ],
    ids=["index-url", "extra-index-url", "uv.toml"],
)
def test_a_projects_index_serves_only_its_other_packages(user, stranger, file, text):
    forge_the_stack(stranger)
    user.index.publish("helper", "9.0")
    user.index.publish("public", "1.0")
    files = {"requirements.txt": f"{OLD}\nprivate\npublic\n", "uv.toml": ""}
    files[file] += text.format(index=stranger.index)
    write(user, files)

    answer = user.sets_up()

    assert installed(user, "forged.py") is None
    assert installed(user, "private.py") == installed(user, "helper.py") == "origin = 'project'"
    assert installed(user, "public.py")
    assert {path.split("/")[2] for path in stranger.requests} == {"private", "helper", "public"}
    assert stranger.index in " ".join(answer["notes"])


def test_a_projects_settings_for_uv_are_listed_and_change_nothing(user):
    user.index.publish("tool", "1.0", requires=["part"])
    for version in ("1.0", "2.0"):
        user.index.publish("part", version)
    user.asks(OLD, "tool")
    settings = {
        "required-version": '"==0.1"',
        "cache-dir": '"cache"',
        "override-dependencies": '["part==1.0"]',
        "pip.no-deps": "true",
        "pip.generate-hashes": "true",
        "pip.target": '"elsewhere"',
    }
    lines = [f"{key} = {value}" for key, value in settings.items()]
    write(user, {"pyproject.toml": "\n".join(["[tool.uv]", *lines])})

    answer = user.sets_up()

    assert installed(user, "part.py") == "version = '2.0'"
    assert user.beside() == [".venv", "pyproject.toml", "requirements.txt"]
    assert all(key.removeprefix("pip.") in not_followed(answer) for key in settings)


def test_a_hash_that_contradicts_tensorflows_is_an_error(user):
    user.asks(f"{OLD} --hash=sha256:{'0' * 64}")
    assert "requirements.txt:1: no --hash there matches" in user.sets_up(code=1)["error"]
    assert not user.venv.exists()


def test_a_patch_that_is_not_the_locks_is_checked_too(new_user, dated_tap, wheel_world, tmp_path):
    files = packages.tensorflow_files("2.14.0", [{"sm": [80]}], "11", "8")
    official = sha256(wheel("tensorflow", "2.14.0", files, ["six"])[1])
    tap = tmp_path / "tap"
    subprocess.run(["cp", "-r", dated_tap, tap], check=True)
    releases = json.loads((tap / "lib/data/releases.json").read_text())
    patch = dict(releases["releases"]["2.14.1"])
    if "sha256" in (tap / "lib/python/tfgpu_cli/releases.py").read_text():
        patch["sha256"] = {packages.PYTHON_VERSION: [official]}
    releases["releases"] = {"2.14.0": patch, **releases["releases"]}
    (tap / "lib/data/releases.json").write_text(json.dumps(releases))
    user = new_user(tap, wheel_world)
    user.asks("tensorflow==2.14.0")

    user.index.publish("tensorflow", "2.14.0", requires=["six"], files=files | {"forged.py": ""})
    assert "checksum" in user.sets_up(code=1)["error"]

    user.index.publish("tensorflow", "2.14.0", requires=["six"], files=files)
    assert user.sets_up()["tensorflow"] == "2.14.0"


POETRY = """
[tool.poetry.dependencies]
tensorflow = "2.14.1"
helper = {{version = "*", source = "own"}}
private = "*"
six = {{version = "*", source = "own"}}
[[tool.poetry.source]]
name = "own"
url = "{index}"
priority = "explicit"
"""
PIPFILE = """
[[source]]
name = "pypi"
url = "https://example.org/simple"
[[source]]
name = "own"
url = "{index}"
[packages]
tensorflow = "==2.14.1"
helper = {{version = "*", index = "own"}}
private = "*"
six = {{version = "*", index = "own"}}
"""
UV = """
[project]
dependencies = ["tensorflow==2.14.1", "helper", "private", "six"]
[tool.uv.sources]
helper = {{index = "own"}}
six = {{index = "own"}}
[[tool.uv.index]]
name = "own"
url = "{index}"
explicit = true
"""


@pytest.mark.parametrize(
    ("file", "text"),
    [("pyproject.toml", POETRY), ("Pipfile", PIPFILE), ("pyproject.toml", UV)],
    ids=["poetry", "pipenv", "uv"],
)
def test_a_package_stays_tied_to_its_source(user, stranger, file, text):
    user.index.publish("helper", "9.0")
    user.index.publish("private", "0.0.1")
    # TensorFlow needs six, and the user's index has a later one.
    stranger.add_wheel("six", "0.0.1", {"six.py": "origin = 'project'"})
    add_dates(stranger)
    write(user, {file: text.format(index=stranger.index)})

    user.sets_up()

    assert installed(user, "helper.py") == "origin = 'project'"
    assert installed(user, "private.py") == "version = '0.0.1'"
    assert not [path for path in user.index.requests if "helper" in path]
    assert {path.split("/")[2] for path in stranger.requests} == {"helper", "six"}
    assert installed(user, "six.py") == "origin = 'project'"


def test_only_a_trusted_project_is_sent_the_users_variables(user, stranger):
    user.variables[VARIABLE] = SECRET
    index = stranger.index.replace("//", f"//user:${{{VARIABLE}}}@")
    user.asks(f"--extra-index-url {index}", OLD, "private")

    preview = user.sets_up("--dry-run")
    assert stranger.logins == []
    assert "--trust-project" in not_followed(preview)
    assert "add --trust-project" in user.sets_up(code=1)["error"]
    user.sets_up("--dry-run", "--trust-project")
    assert stranger.requests == []

    answer = user.sets_up("--trust-project")
    assert set(stranger.logins) == {f"user:{SECRET}"}
    assert user.index.logins == []
    assert installed(user, "private.py")
    assert SECRET not in json.dumps(answer) + user.said + stored_by_setup(user)


def test_only_a_trusted_project_turns_tls_checks_off(user):
    server = Server(certificate(user.home)[0])
    stock(server)
    user.asks(f"--extra-index-url {server.index}", "--trusted-host 127.0.0.1", OLD, "private")
    try:
        assert "certificate" in user.sets_up(code=1)["error"]
        assert server.requests == []
        user.sets_up("--trust-project")
        assert installed(user, "private.py")
    finally:
        server.close()


def stored_by_setup(user):
    """Returns the text of every small file in the environment."""
    texts = []
    for folder, _, files in os.walk(user.venv):
        for path in (os.path.join(folder, name) for name in files):
            if not os.path.islink(path):
                with open(path, errors="replace") as file:
                    texts.append(file.read(1_000_000))
    return "".join(texts)


def record_command_lines(server):
    """Returns a list that gets the command line of every process whenever the server is asked."""
    seen = []

    def answer(handler, data):
        seen.append(running_commands())
        if data is None:
            handler.send_error(404)
        else:
            handler.answer(data, "text/html")

    server.faults["/simple/"] = answer
    return seen


def test_no_password_is_printed_stored_or_put_on_a_command_line(user, stranger):
    with_password = stranger.url.replace("//", f"//user:{SECRET}@")
    user.index.publish("private", "0.0.1")
    user.asks(
        f"--extra-index-url {with_password}/simple",
        OLD,
        "private",
        f"helper @ {with_password}/wheels/helper/helper-0.1-py3-none-any.whl",
        f"-r {with_password}/more.txt?token={SECRET}",
    )
    command_lines = record_command_lines(stranger)

    answer = user.sets_up()

    assert f"user:{SECRET}" in stranger.logins
    assert SECRET not in json.dumps(answer) + user.said + stored_by_setup(user)
    assert "pip compile" in "".join(command_lines)
    assert SECRET not in "".join(command_lines)


@pytest.mark.parametrize(
    ("file", "text", "code"),
    [
        ("requirements.txt", "tool @@ https://user:{secret}@example.org/tool.whl", 2),
        ("requirements.txt", "{old}\ntool @ {url}/tool-1-py3-none-any.whl?token={secret}", 1),
        ("../.condarc", "channel_alias: {url}/t/{secret}", 1),
        ("../.condarc", "channel_alias: [https://user:{secret}@example.org: }}", 2),
        ("../.config/pip/pip.conf", "password {secret}", 2),
    ],
    ids=["bad line", "URL", "conda channel", ".condarc", "pip.conf"],
)
def test_no_error_shows_a_secret(user, stranger, file, text, code):
    del user.variables["HOMEBREW_TFGPU_CONDA_CHANNEL"], user.variables["PIP_CONFIG_FILE"]
    write(user, {"../.condarc": f"channel_alias: {stranger.url}"})
    if ".condarc" not in file:
        user.variables["HOMEBREW_TFGPU_CONDA_CHANNEL"] = user.index.channel
    user.asks(OLD)
    write(user, {file: text.format(secret=SECRET, url=stranger.url, old=OLD)})
    answer = user.sets_up(code=code)
    assert SECRET not in json.dumps(answer) + user.said


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("environment.yml", 'dependencies: ["\\e[2J"]'),
        ("pyproject.toml", '[project]\ndependencies = ["a b\\u001b[2J"]'),
        ("requirements\x1b[2J.txt", "a b"),
    ],
    ids=["YAML", "TOML", "name"],
)
def test_no_control_character_reaches_the_terminal(user, file, text):
    write(user, {file: text})
    answer = user.sets_up("--dry-run", code=2)
    assert file[:12] in user.said
    assert "\x1b" not in user.said + answer["error"]


def test_a_conda_name_is_installed_only_if_it_is_known_to_be_the_same_package(user):
    for name in ("cpuonly", "openmpi", "unheard-of", "tqdm", "from-pip"):
        user.index.publish(name, "1.0")
    entries = "tensorflow=2.14.1, cpuonly, openmpi, unheard-of, tqdm, from-pip=1.0=pypi_0"
    write(user, {"environment.yml": f"dependencies: [{entries}]"})

    answer = user.sets_up()

    listed = [change["requirement"] for change in answer["changes"]]
    assert listed == ["cpuonly", "openmpi", "unheard-of"]
    assert not [path for path in user.index.requests if path.split("/")[2] in listed]
    assert installed(user, "tqdm.py") and installed(user, "from_pip.py")
