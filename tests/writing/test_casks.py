import json
import shutil

import pytest

from rubies import ROOT
from tfgpu.files.yaml_tree import Problems
from tfgpu.model import matrix
from tfgpu.writing import casks
from tfgpu_cli.errors import TfgpuError


@pytest.fixture(scope="module")
def facts():
    return matrix.load(ROOT / "matrix", Problems())


@pytest.fixture
def render(facts, tmp_path):
    def run(old="", new=""):
        shutil.copytree(ROOT / "matrix/macos", tmp_path / "macos")
        text = (tmp_path / casks.FILE).read_text()
        assert old in text
        (tmp_path / casks.FILE).write_text(text.replace(old, new))
        problems = Problems()
        files = casks.files(tmp_path, facts, problems)
        problems.raise_any()
        return files

    return run


def test_each_toolkit_has_its_range_and_removes_itself_and_the_driver(render):
    files = render()
    assert "releases = [:el_capitan]\n" in files["Casks/nvidia-cuda@7.5.rb"]
    cask = files["Casks/nvidia-cuda@8.0.rb"]
    assert "releases = [:el_capitan, :sierra, :high_sierra]\n" in cask
    for part in (
        "uninstall_cuda_8.0.pl",
        "com.nvidia.cudad",
        '"com.nvidia.CUDA"',
        "CUDA.framework",
        "prefPane",
    ):
        assert part in cask.partition("uninstall ")[2]
    assert json.loads(files["lib/data/macos.json"])["toolkits"]["8.0"]["cask"] == "nvidia-cuda@8.0"


def test_the_matrixs_text_stays_text(render):
    assert r'"\#{exit}\""' in render("--silent", """'#{exit}"'""")["Casks/nvidia-cuda@8.0.rb"]


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("macos: 10.11\n", "macos: 10.10\n", "macOS 10.10 is not under `releases`"),
        ("  7.5:\n", "  7.0:\n", "CUDA 7.5 has no macOS toolkit"),
        ("- /usr/local/cuda ", "- /usr/local ", "at least three levels deep"),
        ("- /usr/local/cuda ", "- /usr/local/.. ", "at least three levels deep"),
        ("10.12: sierra", "10.12: a; exit", "Homebrew's name for a macOS release"),
    ],
)
def test_a_mistake_is_reported(render, old, new, said):
    with pytest.raises(TfgpuError, match=said):
        render(old, new)
