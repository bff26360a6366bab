"""Which modules are a project's own, which files are main code, and what is read at all."""

import os

import pytest

from tfgpu_cli.setup.code import cache, scanning, source, walking

TF = "import tensorflow as tf\n"
SCRIPT = "\nif __name__ == '__main__':\n    pass\n"

BACKENDS = {
    "p/__init__.py": TF + "from .b import jax",
    "p/b/__init__.py": "",
    "p/b/jax/__init__.py": "import jax, extra",
}


def outside(code):
    return {use.name for use in code.imports} - {"tensorflow", "sys"}


def role(code, name):
    (use,) = [use for use in code.imports if use.name == name]
    if use.is_central:
        return "central"
    if not use.is_main:
        return "side"
    if use.is_optional:
        return "optional"
    return "main"


@pytest.mark.parametrize(
    "files",
    [
        {"a/train.py": "import mine", "a/mine.py": ""},
        {"tests/test_a.py": "import mine.core", "src/mine/__init__.py": ""},
        {"train.py": "import sys\nsys.path.append('utils')\nimport mine", "utils/mine.py": ""},
        {"train.py": "from mine.deep import a", "mine/deep/a.py": ""},
        {"train.py": "import mine", "mine.pyx": ""},
        {"train.py": "import mine", "mine.cpython-37m-x86_64-linux-gnu.so": ""},
        {"train.py": "import mine", "setup.py": "Extension('mine', ['a.cc'])"},
    ],
)
def test_the_projects_own_modules_are_no_imports(scan, files):
    code = scan(files)
    assert not outside(code)
    assert "mine" in code.own_modules


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"train.py": "from datasets import coco", "datasets/coco.py": ""}, set()),
        ({"a/train.py": "import evaluate", "a/evaluate.py": ""}, set()),
        ({"train.py": "import wandb", "wandb/run-1/code/train.py": ""}, {"wandb"}),
        ({"p/__init__.py": "", "p/a.py": "import wandb", "p/wandb.py": ""}, {"wandb"}),
        ({"p/__init__.py": "", "p/unheard.py": "import unheard"}, {"unheard"}),
        ({"demo/a.py": "import keras.layers", "demo/keras/layers.py": ""}, {"keras.layers"}),
    ],
)
def test_a_known_package_is_hidden_only_as_python_would_hide_it(scan, files, expected):
    assert outside(scan(files)) == expected


@pytest.mark.parametrize(
    "name",
    [
        "tests/a.py",
        "model_test.py",
        "docs/conf.py",
        "benchmarks/a.py",
        "tools/a.py",
        "setup.py",
        "third_party/b/a.py",
        "examples/a.py",
        "build/lib/a.py",
    ],
)
def test_side_scripts_beside_a_program(scan, name):
    assert role(scan({"train.py": TF, name: TF + "import extra"}), "extra") == "side"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"train.py": TF, "test.py": TF + "import extra"}, "central"),
        ({"train.py": TF + "from tools import a", "tools/a.py": "import extra"}, "central"),
        ({"train.py": TF, "a.py": "import b, extra", "b.py": "import torch"}, "side"),
        ({"train.py": TF + "import b", "b.py": "import jax, extra"}, "central"),
        ({"train.py": TF, "train_torch.py": "import torch, m, extra", "m.py": TF}, "side"),
        ({"eval.py": TF, "train.py": "import torch, m, extra", "m.py": TF}, "central"),
        ({"train.py": TF + "import torch_io", "torch_io.py": "import torch, extra"}, "central"),
        (BACKENDS | {"p/b/tensorflow/__init__.py": TF}, "optional"),
        (BACKENDS, "central"),
        ({"train.py": TF, "plot.ipynb": [TF + "import extra"]}, "side"),
        ({"helper.py": TF, "a.ipynb": ["import helper, extra"]}, "central"),
        ({"get_data.py": "", "examples/a.py": TF + "import extra"}, "central"),
        ({"train.py": TF + "def f():\n  import b", "b.py": "import extra"}, "optional"),
        ({"a.py": TF + "import b", "b.py": "import a, extra"}, "central"),
        ({"p/__init__.py": "from . import a", "p/a.py": TF + "import extra"}, "central"),
        ({"src/train.py": TF + "import extra", "src/a.py": TF, "src/b.py": TF}, "central"),
        ({"run.py": TF, "x/a.py": TF, "y/a.py": TF + "import extra" + SCRIPT}, "main"),
        ({"a.ipynb": [TF], "b.ipynb": [TF], "c.ipynb": [TF + "import extra"]}, "main"),
        ({f"lab_{n}.py": TF for n in range(20)} | {"z.py": TF + "import extra"}, "main"),
    ],
)
def test_how_much_depends_on_an_import(scan, files, expected):
    assert role(scan(files), "extra") == expected


def test_a_package_is_central_though_programs_take_different_parts(scan):
    parts = ["import extra.a", "import extra.a", "import extra.b", "", "", ""]
    code = scan({f"{n}.ipynb": [TF + part] for n, part in enumerate(parts)})
    assert [role(code, "extra.a"), role(code, "extra.b")] == ["central", "main"]


def test_a_use_is_told_where_it_matters_most(scan):
    files = {
        "a.py": TF + "def f():\n  import extra",
        "tests/a.py": "import extra",
        "z.py": TF + "import extra",
    }
    (use,) = [use for use in scan(files).imports if use.name == "extra"]
    assert (str(use.location), use.files, use.is_optional) == ("z.py:2", 2, False)


def test_environments_links_out_and_pipes_are_not_read(scan, project, tmp_path):
    (tmp_path / "private").mkdir()
    (tmp_path / "private/a.py").write_text("import secret")
    (project / "linked.py").symlink_to(tmp_path / "private/a.py")
    (project / "folder").symlink_to(tmp_path / "private")
    (project / "loop").symlink_to(project)
    os.mkfifo(project / "pipe.py")
    folders = ["env", "conda", ".git", "node_modules", "lib/site-packages", "skipped"]
    files = {f"{folder}/a.py": "import hidden" for folder in folders}
    files |= {"env/pyvenv.cfg": "", "conda/conda-meta/history": ""}
    code = scan(files | {"train.py": "import linked, folder"}, [project / "skipped"])
    assert (code.files, code.imports) == (1, [])
    assert [change.location.file for change in code.unread] == ["linked.py", "pipe.py"]


def test_what_is_past_a_limit_is_listed(scan, monkeypatch):
    monkeypatch.setattr(walking, "MOST_PYTHON_BYTES", 100)
    monkeypatch.setattr(walking, "MOST_ENTRIES_WITHOUT_CODE", 15)
    monkeypatch.setattr(walking, "MOST_FILES", 2)
    files = {"a.py": "import big", "big.py": "#" * 101, "z/a.py": "", "z/b.py": "", "z/c.py": ""}
    files |= {f"flat/{n}.png": "" for n in range(20)}
    files |= {f"images/{n}/a.png": "" for n in range(12)}
    code = scan(files)
    unread = [change.location.file for change in code.unread]
    assert unread == ["big.py", "flat/", "images/", "z/b.py"]
    assert (code.files, code.imports) == (2, [])


def test_a_project_without_code_leaves_no_cache(scan, tmp_path):
    assert scan({"requirements.txt": "tensorflow"}).files == 0
    assert not (tmp_path / "cache").exists()


@pytest.fixture
def files_read(monkeypatch):
    """The names of the files that are opened. Every file counts as old enough to be cached."""
    names = []
    read = source.read
    monkeypatch.setattr(cache, "_has_settled", lambda file, started_ns: True)
    monkeypatch.setattr(source, "read", lambda path: names.append(path[-4:]) or read(path))
    return names


def test_a_second_scan_reads_only_what_changed(scan, project, files_read):
    first = scan({"a.py": TF + "tf.Session()\nprint 1", "b.py": "import one"})
    assert scan({}) == first
    assert outside(scan({"b.py": "import three"})) == {"three"}
    assert files_read == ["a.py", "b.py", "b.py"]
    assert sorted(os.listdir(project)) == ["a.py", "b.py"]


def test_a_damaged_cache_is_not_believed(scan, tmp_path, files_read):
    first = scan({"a.py": "import one"})
    for kept in (tmp_path / "cache").rglob("*.jsonl"):
        kept.write_bytes(kept.read_bytes().replace(b'"one"', b'"two"'))
    assert scan({}) == first
    assert files_read == ["a.py", "a.py"]


def test_the_kept_result_is_whole_and_ends_with_any_change(scan, project, files_read):
    files = {"a.ipynb": [TF + "import mine\ndef f():\n  import late"], "bad.ipynb": "", "b.py": TF}
    first = scan(files)
    files_read.clear()
    assert scan({}) == first
    assert not files_read
    assert outside(scan({"mine.so": ""})) == {"late"}
    (project / "a.ipynb").unlink()
    assert not outside(scan({}))


def test_a_file_that_may_change_within_the_same_tick_is_not_cached(project):
    fresh = walking.File("fresh.py", 1, 5_000_000_001, 5_000_000_001)
    old = walking.File("old.py", 1, 1, 1)
    cache.save(project, dict.fromkeys([fresh, old], source.of_python("")), 5_000_000_002)
    assert list(cache.load(project)) == [old]


def test_several_processes_find_the_same(scan, project, tmp_path, monkeypatch):
    alone = scan({f"{n}.py": f"{TF}import extra_{n}\ntf.name_{n}" for n in range(120)})
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "another"))
    monkeypatch.setattr(scanning, "_BYTES_FOR_A_PROCESS", 1)
    assert scanning.scan(project) == alone
