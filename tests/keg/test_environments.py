"""Which Python `verify` and `doctor` look at."""

import json

import pytest

from tfgpu_cli.errors import InputError, TfgpuError
from tfgpu_cli.keg import environments

FILES = [
    "usr/bin/python3",
    "véñv/bin/python",
    "véñv/bin/python3.11",
    "véñv/pyvenv.cfg",
    "conda/bin/python",
    "conda/condabin/conda",
    "conda/conda-meta/history",
    "conda/envs/a/bin/python",
    "conda/envs/a/conda-meta/history",
]


def make(file):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.touch(0o755)


@pytest.fixture
def chosen(tmp_path, monkeypatch):
    for name in FILES:
        make(tmp_path / name)
    monkeypatch.chdir(tmp_path)

    def choose(named, *prefixes):
        folders = [f"{tmp_path}/{prefix}/bin" for prefix in ("empty", *prefixes)]
        monkeypatch.setenv("HOMEBREW_PATH", ":".join(folders))
        python = environments.chosen(named)
        return python and python.removeprefix(f"{tmp_path}/")

    return choose


def test_the_active_environment_is_the_one_whose_python_comes_first(chosen):
    assert chosen(None, "véñv", "usr") == "véñv/bin/python"
    assert chosen(None, "conda/envs/a", "conda") == "conda/envs/a/bin/python"
    assert chosen(None, "usr", "véñv") is None
    assert chosen(None) is None


def test_condas_base_counts_only_with_a_tensorflow(chosen, tmp_path):
    assert chosen(None, "conda") is None
    make(tmp_path / "conda/lib/python3.12/site-packages/tensorflow/__init__.py")
    assert chosen(None, "conda") == "conda/bin/python"


def test_a_python_is_named_by_its_file_its_folder_or_its_command(chosen):
    for text in ("véñv", "./véñv/", "véñv/bin", "véñv/bin/python"):
        assert chosen(text) == "véñv/bin/python"
    assert chosen("python3.11", "usr", "véñv") == "véñv/bin/python3.11"
    for text in ("", "python9", "conda/envs"):
        with pytest.raises(InputError, match="is no Python that can be run"):
            chosen(text)


@pytest.mark.parametrize("named", [None, "véñv", "véñv/bin/python", "python"])
@pytest.mark.parametrize(
    ("marker", "own_python"), [({}, False), ({"keg": "gone"}, False), ({"keg": "gone"}, True)]
)
def test_a_venv_whose_keg_was_uninstalled_is_told_to_install_it(
    chosen, tmp_path, named, marker, own_python
):
    (tmp_path / "véñv/tfgpu-venv.json").write_text(
        json.dumps({"formula": "tensorflow-gpu@2.14", **marker})
    )
    if not own_python:
        (tmp_path / "véñv/bin/python").unlink()
        (tmp_path / "véñv/bin/python").symlink_to(tmp_path / "gone/libexec/bin/python")
    with pytest.raises(
        environments.KegGone, match=r"was uninstalled\. Run: brew install tensorflow-gpu@2\.14"
    ):
        chosen(named, "véñv", "usr")


def test_a_venv_of_a_newer_release_is_not_guessed_at(chosen, tmp_path):
    (tmp_path / "véñv/tfgpu-venv.json").write_text('{"format": 99}')
    with pytest.raises(TfgpuError, match="A newer release"):
        chosen("véñv")
