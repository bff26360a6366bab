"""pylock.tfgpu.toml gives a colleague, or a later run, the same packages."""

import shutil
import tomllib

import pytest
from packaging.pylock import Pylock

from standins.sources import source_repository

OLD = "tensorflow==2.14.1"


@pytest.fixture
def user(user):
    user.index.publish("part", "1.0")
    user.index.publish("tool", "1.0", requires=["part"])
    user.lock = user.project / "pylock.tfgpu.toml"
    return user


def publish_later_versions(user):
    for name in ("part", "tool"):
        user.index.publish(name, "2.0")


def test_a_colleague_gets_the_same_packages_and_the_file_is_standard(user):
    user.variables["UV_DEFAULT_INDEX"] = user.index.index.replace("//", "//me:hunter2@")
    user.asks(OLD, "tool", "absent==1")
    first = user.sets_up("--lock", "--nearest")
    text = user.lock.read_text()
    locked = {package.name for package in Pylock.from_dict(tomllib.loads(text)).packages}
    assert {"tensorflow", "tool", "part"} <= locked
    assert "nvidia" not in text and "hunter2" not in text

    user.sets_up()
    assert "Installing" not in user.said
    publish_later_versions(user)
    shutil.rmtree(user.venv)
    second = user.sets_up(card="7.5")
    assert second["packages"] == first["packages"] and user.lock.read_text() == text
    assert [change["requirement"] for change in second["changes"]] == ["absent==1"]
    user.runs("uv venv -q ../plain; uv pip install -q -p ../plain -r pylock.tfgpu.toml")


def test_a_changed_list_moves_only_what_it_must_and_lock_records_it(user):
    user.asks(OLD, "tool")
    user.sets_up("--lock")
    publish_later_versions(user)
    user.index.publish("more", "1.0")
    user.asks(OLD, "part", "more")

    answer = user.sets_up()
    assert "--lock brings it up to date" in " ".join(answer["notes"])
    assert (answer["packages"]["part"], answer["packages"]["more"]) == ("1.0", "1.0")
    user.sets_up("--lock")
    assert '"more"' in user.lock.read_text() and '"tool"' not in user.lock.read_text()


def test_hashes_are_followed_and_addresses_are_not(user):
    user.asks(OLD, "tool")
    user.sets_up("--lock")
    user.lock.write_text(user.lock.read_text().replace("/wheels/", "/elsewhere/"))
    shutil.rmtree(user.venv)
    user.sets_up()
    assert not [path for path in user.index.requests if "elsewhere" in path]

    user.index.publish("tool", "1.0", files={"tool.py": "other = 1"})
    user.variables["UV_CACHE_DIR"] = str(user.home / "another cache")
    shutil.rmtree(user.venv)
    assert "Hash mismatch" in user.sets_up(code=1)["error"]


def test_a_git_repository_stays_at_its_commit(user):
    url = source_repository(user.home, "library", {"library.py": "version = 'locked'"})
    user.asks(OLD, f"library @ {url}")
    user.sets_up("--lock")
    source_repository(user.home, "library", {"library.py": "version = 'later'"})
    user.variables["UV_CACHE_DIR"] = str(user.home / "another cache")
    shutil.rmtree(user.venv)

    user.sets_up()
    assert user.version_of("library") == "locked"


@pytest.mark.parametrize(
    ("text", "code", "said"),
    [
        ("<<<<<<< HEAD\n", 2, "delete it"),
        ('lock-version = "1.0"\npackages = []\n', 2, "delete it"),
        ("[tool.tfgpu]\nformat = 2\n", 1, "Upgrade"),
    ],
)
def test_a_file_that_setup_cannot_follow_is_left_alone(user, text, code, said):
    user.asks(OLD)
    user.lock.write_text(text)
    assert said in user.sets_up("--lock", code=code)["error"]
    assert user.lock.read_text() == text


def test_a_dry_run_writes_no_lock(user):
    user.asks(OLD)
    user.sets_up("--lock", "--dry-run")
    assert not user.lock.exists()
