"""Which index serves which package, and what setup makes of an index or a mirror that fails."""

import signal
import threading

import pytest

from processes import running_commands
from standins.server import Server, wheel
from standins.sources import source_repository

OLD = "tensorflow==2.14.1"


@pytest.fixture
def other():
    server = Server()
    yield server
    server.close()


def refuse(server, status, part="/"):
    server.faults[part] = lambda handler, _: handler.send_error(status)


def test_the_users_own_settings_for_uv_hold_beside_a_projects_index(user, other):
    del user.variables["UV_DEFAULT_INDEX"]
    (user.home / ".config/uv").mkdir(parents=True)
    (user.home / ".config/uv/uv.toml").write_text(
        f'no-sources = true\n[[index]]\nurl = "{user.index.index}"\ndefault = true'
    )
    user.variables["UV_CACHE_DIR"] = "../relative-cache"
    user.index.publish("private", "9.0")
    other.add_wheel("private", "0.1", {"private.py": "version = '0.1'"})
    user.asks(f"-i {other.index}", OLD, "private")
    user.sets_up()
    assert user.version_of("private") == "0.1"
    assert (user.home / "relative-cache/CACHEDIR.TAG").exists()


def test_an_extra_index_may_lack_a_version_and_the_main_one_may_not(user, other):
    user.index.publish("tool", "2.0")
    other.add_wheel("tool", "1.0", {"tool.py": ""})
    user.asks(f"--index-url {other.index}", OLD, "tool==2.0")
    assert "requirements.txt:3: tool==2.0" in user.sets_up(code=1)["error"]
    user.asks(f"--extra-index-url {other.index}", OLD, "tool==2.0")
    user.sets_up()
    assert user.version_of("tool") == "2.0"


def test_the_date_does_not_swap_a_private_dependency_for_a_public_one(user, other):
    user.index.publish("helper", "9.0")
    user.index.publish("pandas", "1.0")
    user.index.publish("pandas", "3.0", "2026-01-01")
    other.add_wheel("private", "0.1", {"private.py": ""}, ["helper", "pandas"])
    other.add_wheel("helper", "0.1", {"helper.py": "version = '0.1'"})
    user.asks(f"--extra-index-url {other.index}", OLD, "private")
    user.sets_up()
    assert (user.version_of("helper"), user.version_of("pandas")) == ("0.1", "1.0")
    assert not [path for path in user.index.requests if path.startswith("/wheels/helper/")]


def test_pips_several_indexes_stay_merged_beside_a_projects_index(user, other):
    user.variables["PIP_INDEX_URL"] = user.variables.pop("UV_DEFAULT_INDEX")
    wheelhouse = Server()
    user.variables["PIP_EXTRA_INDEX_URL"] = wheelhouse.index
    wheelhouse.add_wheel("public", "1.0", {"public.py": ""})
    other.add_wheel("private", "0.1", {"private.py": "version = '0.1'"})
    for name in ("public", "private"):
        user.index.publish(name, "2.0")
    try:
        user.asks(f"-i {other.index}", OLD, "public>=2", "private")
        user.sets_up()
        assert (user.version_of("public"), user.version_of("private")) == ("2.0", "0.1")
        user.asks(f"-i {other.index}", OLD, "public>=2", "private>=2")
        assert "requirements.txt:4: private>=2" in user.sets_up(code=1)["error"]
    finally:
        wheelhouse.close()


def test_a_folder_of_wheels_serves_the_projects_packages_and_not_tensorflows(user):
    (user.project / "wheels").mkdir()
    for name in ("vendored", "six"):
        file, data = wheel(name, "1.5", {f"{name}.py": "version = 'vendored'"})
        (user.project / "wheels" / file).write_bytes(data)
    user.asks("-f wheels", OLD, "vendored", "six")
    user.sets_up()
    assert user.version_of("vendored") == "vendored"
    assert user.runs("python -c 'import six; print(six.origin)'") == "keg"


def test_what_tensorflow_needs_beyond_the_lock_is_reserved_too(user, other):
    user.index.publish("six", "1.5", requires=["indirect"])
    user.index.publish("indirect", "1.0")
    other.add_wheel("indirect", "9.0", {"indirect.py": "version = 'project'"})
    user.asks(f"-i {other.index}", OLD, "indirect")
    user.sets_up()
    assert user.version_of("indirect") == "1.0"
    assert other.requests == []


def test_a_url_supplies_what_tensorflow_needs_only_if_the_project_itself_names_it(user, other):
    other.add_wheel("six", "1.5", {"six.py": "origin = 'project'"})
    six = f"{other.url}/wheels/six/six-1.5-py3-none-any.whl"
    user.asks(OLD, f"six @ {six}", f"pip @ {other.url}/wheels/pip/pip-1.0-py3-none-any.whl")
    (not_followed,) = user.sets_up()["changes"]
    assert not_followed["requirement"].startswith("pip")
    assert not [path for path in other.requests if "pip" in path]
    assert user.runs("python -c 'import six; print(six.origin)'") == "project"

    other.add_wheel("carrier", "1.0", {"carrier.py": ""}, [f"six @ {six}"])
    user.asks(OLD, f"{other.url}/wheels/carrier/carrier-1.0-py3-none-any.whl")
    assert "would take six from 127.0.0.1" in user.sets_up(code=1)["error"]


def test_a_git_repository_with_no_name_is_installed(user):
    user.asks(OLD, source_repository(user.home, "library", {"library.py": "version = 'git'"}))
    user.sets_up()
    assert user.version_of("library") == "git"


def test_git_gets_a_password_without_its_command_line(user, other):
    command_lines = []

    def ask_for_login(handler, _):
        command_lines.append(running_commands())
        handler.send_response(404 if other.logins else 401)
        handler.send_header("WWW-Authenticate", "Basic")
        handler.end_headers()

    other.faults["/"] = ask_for_login
    repository = other.url.replace("//", "//me:g1t%2Fpassword@") + "/tool.git"
    user.asks(OLD, f"tool @ git+{repository}@main")
    user.sets_up(code=1)
    assert "me:g1t/password" in other.logins
    assert "tool.git" in "".join(command_lines) and "g1t%2F" not in "".join(command_lines)


def test_a_variable_in_a_path_stays_out_of_uvs_errors(user, other):
    user.variables["TOKEN"] = "s3cr3t-t0ken"
    user.asks(OLD, f"tool @ {other.url}/${{TOKEN}}/tool-1-py3-none-any.whl")
    error = user.sets_up("--trust-project", code=1)["error"]
    assert other.requests[0].startswith("/s3cr3t-t0ken/")
    assert "${TOKEN}" in error and "s3cr3t" not in error + user.said


def test_a_project_cannot_borrow_the_password_of_the_users_named_index(user, other):
    user.variables |= {"UV_INDEX_WORK_USERNAME": "me", "UV_INDEX_WORK_PASSWORD": "secret"}
    other.add_wheel("tool", "1.0", {"tool.py": ""})
    user.asks(OLD, "tool")
    (user.project / "uv.toml").write_text(f'[[index]]\nname = "work"\nurl = "{other.index}"')
    user.sets_up()
    assert other.requests and not other.logins
    user.sets_up("--trust-project", "--venv", "trusting")
    assert "me:secret" in other.logins


def test_a_dependencys_bound_on_another_name_of_tensorflow_holds(user):
    user.index.publish("model", "1.0", requires=["tensorflow-gpu>=2"])
    user.index.publish("model", "2.0", requires=["tensorflow-gpu>=2.20"])
    user.asks(OLD, "model")
    user.sets_up()
    assert user.version_of("model") == "1.0"
    assert not list(user.venv.glob("lib/*/site-packages/tensorflow_gpu*"))

    user.asks(OLD, "model==2.0")
    assert "tensorflow-gpu>=2.20" in user.sets_up(code=1)["error"]


@pytest.mark.parametrize("status", [401, 403])
def test_an_index_that_refuses_is_not_taken_to_lack_the_package(user, status):
    refuse(user.index, status, "/simple/tqdm/")
    (user.project / "environment.yml").write_text("dependencies: [tensorflow=2.14.1, tqdm]")
    error = user.sets_up(code=1)["error"]
    assert "refuses access" in error and str(status) in error


def test_a_projects_index_that_refuses_is_not_replaced_by_the_public_one(user, other):
    refuse(other, 401)
    user.index.publish("private", "9.0")
    user.asks(f"--extra-index-url {other.index}", OLD, "private")
    assert "refuses access" in user.sets_up(code=1)["error"]


def test_one_of_pips_several_indexes_that_refuses_is_named(user, other):
    refuse(other, 401, "/private/")
    user.variables["PIP_INDEX_URL"] = user.variables.pop("UV_DEFAULT_INDEX")
    user.variables["PIP_EXTRA_INDEX_URL"] = other.index
    user.asks(OLD, "private")
    assert other.index in user.sets_up("--dry-run", code=1)["error"]


def test_pins_that_the_index_lacks_cost_a_linear_number_of_requests(user):
    count = 30
    user.asks(OLD, *(f"lacking{number}==1" for number in range(count)))
    assert user.sets_up("--dry-run", code=1)["error"].count("requirements.txt:") == count
    assert len(user.index.requests) < 3 * count


@pytest.fixture
def stalled_mirror(user):
    """Makes the conda channel accept and send nothing. The event is set once it has been asked."""
    asked = threading.Event()
    over = threading.Event()

    def stall(*_):
        asked.set()
        over.wait(120)

    user.index.faults["/channel/"] = stall
    user.asks(OLD)
    yield asked
    over.set()


def test_a_conda_mirror_that_sends_nothing_times_out(user, stalled_mirror):
    (user.home / ".condarc").write_text("remote_read_timeout_secs: 1")
    process = user.start()
    try:
        assert "nothing came from the conda channel" in process.communicate(timeout=60)[1]
    finally:
        process.kill()


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_the_conda_client_ends_with_setup_and_blocks_no_later_run(user, stalled_mirror, ending):
    process = user.start()
    assert stalled_mirror.wait(120)
    process.send_signal(ending)
    process.wait()
    user.index.faults.clear()
    later = user.start()
    try:
        later.communicate(timeout=60)
    finally:
        later.kill()
    assert later.returncode == 0
