"""setup from end to end, with the real uv and rattler and stand-in packages."""

import json
import os
import re
import shutil
import signal
import ssl
import subprocess
import sys
import threading

import pytest

from rubies import ROOT
from standins import kepler
from tfgpu_cli.setup.clients import ClientError, Clients
from tfgpu_cli.setup.progress import Progress
from tfgpu_cli.setup.restart import DEPENDENCIES
from tfgpu_stack.packages import in_folder

OLD = "tensorflow-gpu==2.14.1"


def downloads(user):
    return [path for path in user.index.requests if path.startswith(("/wheels/", "/channel/"))]


def test_a_project_gets_packages_of_its_time_in_an_environment_that_works(user):
    script = {
        "tool-1.0.data/scripts/tool": "#!python\nimport sys; print(sys.prefix)",
        "tool.py": "version = '1.0'",
    }
    user.index.publish("tool", "1.0", "2021-06-30", ["tensorflow-cpu"], script)
    user.index.publish("tool", "2.0", "2021-07-01")
    user.asks(OLD, "tool", "nvidia-cudnn-cu11==8.1", "six==2.0")
    answer = user.sets_up(verify=True)
    assert (answer["tensorflow"], answer["source"], answer["requirement"]) == (
        "2.14.1",
        "requirements.txt:1",
        OLD,
    )
    assert (answer["as_of"], answer["verified"]) == ("2021-06-30", "cpu")
    assert [(change["source"], change["instead"]) for change in answer["changes"]] == [
        ("requirements.txt:3", None),
        ("requirements.txt:4", "six==1.0"),
    ]
    assert "==> Installing TensorFlow 2.14.1" in user.said
    assert user.version_of("tool") == "1.0" and user.runs("tool") == str(user.venv)
    assert (user.venv / "cuda/lib/libcudnn.so.8").exists() and (
        user.venv / "cuda/bin/ptxas"
    ).exists()
    assert user.beside() == [".venv", "requirements.txt"]

    user.index.requests.clear()
    assert user.sets_up(verify=True) == answer
    assert (user.index.requests, user.said) == ([], "")

    next(user.venv.glob("lib/*/site-packages/nvidia/cudnn/lib/libcudnn.so.8")).unlink()
    user.sets_up()
    assert (user.venv / "cuda/lib/libcudnn.so.8").exists()


def test_a_later_pin_moves_the_date_and_a_younger_package_gets_its_own(user):
    for name, version, date in [
        ("pinned", "1.0", "2022-03-01"),
        ("free", "1.0", "2022-02-01"),
        ("free", "2.0", "2022-04-01"),
        ("young", "1.0", "2025-01-01"),
        ("tf-agents", "1.0", "2021-05-01"),
        ("tf-agents", "2.0", "2021-08-01"),
        ("tensorflow-io", "1.0", "2021-05-01"),
        ("tensorflow-io", "2.0", "2021-08-01"),
    ]:
        user.index.publish(name, version, date, ["later"] * (name == "young"))
    user.index.publish("later", "1.0", "2024-12-01", ["tensorflow-io"])
    user.asks(OLD, "pinned==1.0", "free", "young", "tf-agents")
    answer = user.sets_up()
    assert answer["as_of"] == "2022-03-01" and "pinned==1.0 (requirements.txt:2)" in " ".join(
        answer["notes"]
    )
    for name in ("free", "young", "tf_agents", "tensorflow_io"):
        assert user.version_of(name) == "1.0"


def test_the_known_bounds_hold_beside_the_newest_release(user):
    user.index.publish("wrapper", "1.0", requires=["tensorflow-hub"])
    user.index.publish("tensorflow-hub", "1.0")
    for release in ("setuptools 80.0", "setuptools 82.0", "transformers 4.9", "transformers 5.0"):
        user.index.publish(*release.split())
    for version in ("2.22.0", "2.23.0"):
        user.index.publish("tf-keras", version)
    user.asks("tensorflow[and-cuda]", "wrapper", "transformers")
    assert user.sets_up()["as_of"] is None
    assert [user.version_of(name) for name in ("setuptools", "transformers", "tf_keras")] == [
        "80.0",
        "4.9",
        "2.22.0",
    ]


def test_what_tensorflow_needs_is_as_the_stack_locks_it_unless_the_user_asks_for_newer(user):
    user.index.publish("six", "9.0", "2026-06-01")

    def six(*lines, options=()):
        user.asks("tensorflow", *lines)
        user.sets_up(*options)
        return in_folder(str(user.site))["six"].version

    assert [six("six"), six("six>1"), six(options=["--as-of", "today"])] == ["1.0", "9.0", "9.0"]


def test_pins_that_contradict_each_other_are_named_and_nearest_relaxes_one(user):
    user.index.publish("app", "1.0", requires=["base>=2"])
    for version in ("1.0", "2.0"):
        user.index.publish("base", version)
    user.asks(OLD, "app==1.0", "base==1.0")
    assert "requirements.txt:3: base==1.0" in user.sets_up(code=1)["error"]
    assert user.beside() == ["requirements.txt"] and not any(
        "nvidia" in path for path in downloads(user)
    )
    assert [
        (change["requirement"], change["instead"])
        for change in user.sets_up("--nearest")["changes"]
    ] == [("base==1.0", "base==2.0")]


def test_what_the_index_lacks_is_an_error_for_pip_and_a_change_for_conda(user):
    user.index.publish("tqdm", "1.0")
    user.asks(OLD, "tqdm==0.9", "conda-only")
    assert re.search(
        r"requirements.txt:[23]: .*\n.*requirements.txt:[23]: ", user.sets_up(code=1)["error"]
    )
    assert not [path for path in downloads(user) if "channel" in path]
    (user.project / "environment.yml").write_text(
        "dependencies: [tensorflow=2.14.1, tqdm=0.9, gensim=1.0.0]"
    )
    changes = user.sets_up("--requirements", "environment.yml")["changes"]
    assert {change["requirement"]: change["instead"] for change in changes} == {
        "tqdm==0.9.*": "tqdm==1.0",
        "gensim==1.0.0.*": None,
    }


@pytest.mark.parametrize(
    ("files", "card", "message"),
    [
        ({}, "12.0", "requirements.txt:1 asks for tensorflow-gpu==2.14.1"),
        ({"pyvenv.cfg": "home = /usr/bin"}, "8.6", "was not made by setup"),
        ({"tfgpu-setup.json": '{"format": 3}'}, "8.6", "was made by a later tfgpu"),
        ({"tfgpu-setup.json": '{"format": 1, "inp'}, "8.6", "is damaged"),
    ],
)
def test_a_refusal_comes_before_any_download_and_changes_nothing(user, files, card, message):
    user.asks(OLD)
    user.venv.mkdir()
    for name, text in files.items():
        (user.venv / name).write_text(text)
    assert message in user.sets_up(card=card, code=1)["error"]
    assert (
        user.index.requests == []
        and {path.name: path.read_text() for path in user.venv.iterdir()} == files
    )


def test_a_failed_or_killed_run_leaves_the_last_good_environment(user):
    for version in ("1.0", "2.0"):
        user.index.publish("tool", version)
    user.index.publish(
        "breaker", "1.0", files={"breaker.pth": "import sys; sys.modules['tensorflow'] = None"}
    )
    user.asks(OLD, "tool==1.0")
    user.sets_up(verify=True)

    user.asks(OLD, "breaker")
    assert "TensorFlow does not import" in user.sets_up(code=1)["error"]
    user.asks(OLD, "tool==2.0 --hash=sha256:" + "0" * 64)
    assert "does not match" in user.sets_up(code=1)["error"]
    assert user.version_of("tool") == "1.0"

    user.asks("tensorflow", "tool==2.0")
    reached, killed = threading.Event(), threading.Event()
    user.index.faults["nvidia_cudnn_cu12"] = lambda *_: (reached.set(), killed.wait(120))
    process = user.start()
    assert reached.wait(120)
    assert "Another run of setup" in user.sets_up(code=1)["error"]
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    killed.set()
    assert user.version_of("tool") == "1.0"

    user.index.faults.clear()
    user.sets_up()
    assert user.version_of("tool") == "2.0" and user.beside() == [".venv", "requirements.txt"]


def test_an_environment_that_fails_verify_does_not_replace_one_that_passed(user):
    user.index.publish("tool", "1.0")
    user.asks(OLD, "tool")
    user.sets_up(verify=True)
    user.asks("tensorflow")
    user.has_card("NVIDIA GeForce RTX 3090", "8.6")
    assert "which had passed, stays" in user.sets_up(verify=True, code=1)["error"]
    assert user.version_of("tool") == "1.0"


def test_what_the_user_added_is_not_lost(user):
    for name in ("tool", "mine"):
        user.index.publish(name, "1.0")
    user.asks(OLD)
    user.sets_up()
    user.runs("uv pip install mine")
    user.sets_up()
    assert user.said == ""
    user.asks(OLD, "tool")
    user.sets_up()
    assert user.version_of("mine") == "1.0" and user.beside() == [".venv", "requirements.txt"]

    (user.venv / "notes.txt").write_text("mine")
    edited = user.site / "tool.py"
    edited.unlink()
    edited.write_text("patched = True")
    user.asks(OLD)
    user.sets_up()
    [kept] = user.project.glob(".venv.before-*")
    assert (user.venv / "notes.txt").read_text() == "mine" and user.version_of("mine") == "1.0"
    assert f"kept as {kept}" in user.said and "site-packages/tool.py." in user.said


def test_a_run_killed_between_two_renames_is_undone_by_the_next(user):
    user.asks("tensorflow")
    user.sets_up("--tensorflow", "2.14")
    work = user.project / ".venv.tfgpu-work"
    work.mkdir()
    (work / ".gitignore").write_text("*\n")
    user.venv.rename(work / "previous")
    assert user.sets_up()["tensorflow"] == "2.14.1" and user.said == ""
    assert user.beside() == [".venv", "requirements.txt"]


def test_pips_and_condas_own_mirrors_and_certificates_are_honoured(user):
    if not shutil.which("openssl"):
        pytest.skip("openssl is not on PATH, and the server needs a certificate")
    key, certificate = user.home / "key.pem", user.home / "company.pem"
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=mirror"
    command += " -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE"
    subprocess.run(
        [*command.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    user.index.close()
    user.index = type(user.index)(user.world, context)
    user.index.files |= {
        path.replace("/channel", "/conda-forge"): data for path, data in user.index.files.items()
    }
    del user.variables["UV_DEFAULT_INDEX"], user.variables["HOMEBREW_TFGPU_CONDA_CHANNEL"]
    user.variables["PIP_CONFIG_FILE"] = str(user.home / "pip.conf")
    (user.home / "pip.conf").write_text(f"[global]\nindex-url = {user.index.index}\n")
    (user.home / ".condarc").write_text(
        f"channel_alias: {user.index.url}\nssl_verify: {certificate}\n"
    )
    user.asks(OLD)
    assert "A certificate is not trusted" in user.sets_up(code=1)["error"]
    user.variables["PIP_CERT"] = str(certificate)
    user.sets_up()
    assert {"simple", "conda-forge"} <= {path.split("/")[1] for path in user.index.requests}


def test_a_mirror_without_upload_dates_gets_a_clear_answer(user):
    for path, page in user.index.files.items():
        if path.startswith("/simple"):
            user.index.files[path] = re.sub(rb' data-upload-time="\S+"', b"", page)
    user.asks(OLD)
    assert re.search("gives no upload dates.*--as-of today", user.sets_up(code=1)["error"])
    assert user.sets_up("--as-of", "today")["as_of"] is None


def test_a_full_cache_disk_is_named(tmp_path, monkeypatch):
    """uv is a script here, which says what the real one says."""
    complaint = f"failed to write to file {tmp_path}/cache/a: No space left on device (os error 28)"
    (tmp_path / "uv").write_text(
        f'#!/bin/sh\ncase "$*" in *"cache dir") echo {tmp_path}/cache; exit ;; esac\n'
        f'echo "{complaint}" >&2; exit 1'
    )
    (tmp_path / "uv").chmod(0o755)
    monkeypatch.setattr("uv.find_uv_bin", lambda: str(tmp_path / "uv"))
    with pytest.raises(
        ClientError,
        match=f"The disk of the download cache, {tmp_path}/cache, is full.*UV_CACHE_DIR",
    ):
        Clients(tmp_path / ".venv", Progress()).pip("install", ["six"], sys.executable)


def test_3_0_gets_condas_cuda_and_an_adapted_wheel(new_world, new_user):
    world = new_world()
    kepler.add_stack(world)
    user = new_user(world.render(), world)
    user.asks("tensorflow==2.2.3")
    assert user.sets_up(card="3.0")["adapted"]
    site = user.site
    assert b"\x003.0\x00" in (site / kepler.FRAMEWORK).read_bytes()
    assert (site / "tensorflow/libcudnn.so.7").resolve() == user.venv / "base/lib/libcudnn.so.7"
    assert json.loads((site / "tfgpu_stack/stack.json").read_text())["adapted"]
    assert not user.sets_up(card="5.0")["adapted"]
    assert b"\x003.5\x00" in (site / kepler.FRAMEWORK).read_bytes()


@pytest.mark.parametrize(("card", "is_advised"), [("3.0", False), ("5.0", True)])
def test_a_pin_that_does_not_build_gets_only_advice_that_can_help(
    new_world, new_user, card, is_advised
):
    world = new_world()
    kepler.add_stack(world)
    user = new_user(world.render(), world)
    user.index.publish_failing_build("compiled", "1.0")
    user.index.publish("compiled", "1.1")
    user.asks("tensorflow==2.2.3", "compiled==1.0")
    error = user.sets_up(card=card, code=1)["error"]
    assert "which needs a compiler" in error
    assert ("--python" in error) == is_advised
    user.sets_up("--nearest", card=card)
    assert in_folder(str(user.site))["compiled"].version == "1.1"


def test_without_its_dependencies_it_says_how_to_run_it(user):
    user.variables["PATH"] = str(user.home)
    error = user.sets_up(python=[sys.executable, "-S"], code=1)["error"]
    assert "this Python lacks packaging" in error and "install uv" in error
    declared = (ROOT / "pyproject.toml").read_text()
    assert all(f'"{requirement};' in declared for requirement in DEPENDENCIES)
