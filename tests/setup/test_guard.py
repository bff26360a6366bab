"""What the real pip and uv can do to an environment that setup has made."""

import pytest

from standins import packages

OLD = "tensorflow==2.14.1"
NEWEST_OF_FITTING = "1.0"


@pytest.fixture
def user(user):
    """TensorFlow needs six 1, and the newest `plot` needs six 2."""
    user.index.publish("six", "2.0", "2026-01-01")
    user.index.publish("plot", "1.0", requires=["six"])
    user.index.publish("plot", "2.0", requires=["six>=2", "tool>=2"])
    user.index.publish("tool", "1.0")
    user.index.publish("tool", "2.0", "2026-01-01")
    return user


def six_is_tensorflows(user):
    return user.runs("python -c 'import tensorflow, six; print(six.origin)'") == "keg"


def manage_with_uv(user, *dependencies):
    (user.project / "pyproject.toml").write_text(
        f'[project]\nname = "mine"\nversion = "1"\ndependencies = {list(dependencies)}\n'
        f'requires-python = "=={packages.PYTHON_VERSION}.*"\n'
    )
    assert user.tries("uv lock").returncode == 0


def test_pip_takes_versions_that_fit_or_refuses(user):
    user.index.publish_real_pip()
    user.index.publish("tensorflow-cpu", "2.14.1", files={"tensorflow/__init__.py": "cpu = 1"})
    user.index.publish("nvidia-cudnn-cu13", "9.0")
    user.asks(OLD)
    user.sets_up()

    assert user.tries(".venv/bin/pip install plot").returncode == 0
    assert user.version_of("plot") == NEWEST_OF_FITTING
    for refused in ("tensorflow-cpu", "nvidia-cudnn-cu13"):
        assert "conflict" in user.tries(f".venv/bin/python -m pip install {refused}").stderr
    assert six_is_tensorflows(user)


def test_uv_takes_versions_that_fit_when_activated_and_else_refuses_to_replace_any(user):
    user.index.publish("lone", "1.0")
    user.asks(OLD, "tool")
    user.sets_up()

    assert "activate the environment" in user.tries("uv pip install plot").stderr
    assert six_is_tensorflows(user) and user.version_of("tool") == "1.0"
    assert user.tries("uv pip install lone").returncode == 0

    user.runs("uv pip install plot tool==2.0")
    assert (user.version_of("plot"), user.version_of("tool")) == (NEWEST_OF_FITTING, "2.0")
    assert six_is_tensorflows(user)
    assert user.tries("uv pip uninstall tool").returncode != 0


def test_activation_does_not_constrain_the_next_environment(user):
    user.asks(OLD)
    user.sets_up()
    user.runs("uv venv ../other; . ../other/bin/activate; uv pip install six==2.0")


def test_uv_sync_and_uv_run_leave_the_environment_alone(user):
    manage_with_uv(user, OLD, "tool")
    files = {path: path.read_bytes() for path in user.project.iterdir()}
    answer = user.sets_up()
    for command in ("uv sync", "uv run python -V"):
        user.tries(command)
        assert (user.venv / "cuda/lib/libcudnn.so.8").exists() and six_is_tensorflows(user)

    assert "uv run --no-sync" in " ".join(answer["notes"])
    assert user.tries("uv run --no-sync python -c 'import tensorflow'").returncode == 0
    assert {path: path.read_bytes() for path in files} == files


def test_no_environment_is_made_where_uv_would_delete_it(user):
    manage_with_uv(user, OLD)
    (user.project / ".python-version").write_text(f"{packages.PYTHON_VERSION}.99\n")
    assert "would delete it" in user.sets_up(code=1)["error"]
    user.sets_up("--venv", ".venv-gpu")
