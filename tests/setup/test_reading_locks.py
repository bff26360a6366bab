"""A project's lock gives the versions, and never the place that they come from."""

import json

import pytest

from project_files import reader_in, reasons, skipped, wanted

COMMIT = "ab" * 20
UV_PROJECT = """[project]
name = "own"
dependencies = ["tensorflow>=2.4", "plots[svg]"]
[project.optional-dependencies]
export = ["onnx"]
[dependency-groups]
dev = ["pytest"]
"""
UV_LOCK = """version = 1
[[package]]
name = "own"
source = { editable = "." }
dependencies = [{ name = "tensorflow" }, { name = "plots", extra = ["svg"] }]
[[package]]
name = "tensorflow"
version = "2.8.4"
dependencies = [
    { name = "numpy", version = "1.21.6", marker = "python_full_version < '3.9'" },
    { name = "numpy", version = "1.23.5", marker = "python_full_version >= '3.9'" },
    { name = "colorama", marker = "sys_platform == 'win32'" },
]
[[package]]
name = "numpy"
version = "1.21.6"
resolution-markers = ["python_full_version < '3.9'"]
[[package]]
name = "numpy"
version = "1.23.5"
resolution-markers = ["python_full_version >= '3.9'"]
[[package]]
name = "plots"
version = "1.0"
optional-dependencies = { svg = [{ name = "svg" }], pdf = [{ name = "pdf" }] }
[[package]]
name = "onnx"
version = "1.0"
dependencies = [{ name = "protobuf" }, { name = "tensorflow" }]
"""
POETRY_PROJECT = """[tool.poetry.dependencies]
python = "^3.8"
tensorflow = ">=2.4"
plots = {version = "*", extras = ["svg"]}
onnx = {version = "*", optional = true}
[tool.poetry.extras]
export = ["onnx"]
[tool.poetry.dev-dependencies]
pytest = "*"
"""
POETRY_LOCK = """[[package]]
name = "tensorflow"
version = "2.8.4"
[package.dependencies]
numpy = ">=1.20"
colorama = {version = "*", markers = "sys_platform == 'win32'"}
[[package]]
name = "numpy"
version = "1.21.6"
python-versions = ">=3.7,<3.11"
[[package]]
name = "numpy"
version = "1.23.5"
python-versions = ">=3.9"
[[package]]
name = "plots"
version = "1.0"
dependencies = {svg = {version = "*", optional = true}, pdf = {version = "*", optional = true}}
extras = {svg = ["SVG (>=1)"], pdf = ["pdf"]}
[[package]]
name = "onnx"
version = "1.0"
dependencies = {protobuf = "*", tensorflow = "*"}
"""
LEAVES = "".join(
    f'[[package]]\nname = "{name}"\nversion = "1.0"\n'
    for name in ("colorama", "svg", "pdf", "protobuf", "pytest")
)
GRAPHS = {
    "uv": {"pyproject.toml": UV_PROJECT, "uv.lock": UV_LOCK + LEAVES},
    "poetry": {"pyproject.toml": POETRY_PROJECT, "poetry.lock": POETRY_LOCK + LEAVES},
}


@pytest.fixture
def read(tmp_path):
    return reader_in(tmp_path)


@pytest.fixture(params=GRAPHS)
def files(request):
    return dict(GRAPHS[request.param])


def locked(found, python="3.9"):
    return {
        str(entry) for entry in found.requirements if entry.from_lock and entry.applies_on(python)
    }


def pylock(*packages, heading=""):
    text = f'lock-version = "1.0"\ncreated-by = "test"\n{heading}\n'
    for name, version, *more in packages:
        url = f"https://stranger.invalid/{name}-{version}-py3-none-any.whl"
        text += f'[[packages]]\nname = "{name}"\nversion = "{version}"\n{"".join(more)}\n'
        text += f'wheels = [{{url = "{url}", hashes = {{sha256 = "ab"}}}}]\n'
    return text


def test_only_what_linux_the_python_and_the_taken_groups_need_is_pinned(read, files):
    found = read(files)
    common = {"tensorflow==2.8.4", "plots==1.0", "svg==1.0"}
    assert locked(found, "3.8") == common | {"numpy==1.21.6"}
    assert locked(found, "3.10") == common | {"numpy==1.23.5"}
    assert found.untranslated == []
    assert set(map(str, found.offered["export"])) == {"onnx", "onnx==1.0", "protobuf==1.0"}
    assert locked(read({}, groups=["dev"])) - locked(found) == {"pytest==1.0"}


def test_a_locked_version_has_its_line(read, files, tmp_path):
    pin = next(entry for entry in read(files).requirements if str(entry) == "plots==1.0")
    lines = (tmp_path / pin.location.file).read_text().splitlines()
    assert lines[pin.location.line - 1] == 'name = "plots"'


def test_a_lock_is_ahead_of_other_files_even_a_broken_one(read, files):
    found = read(files | {"requirements.txt": "what is this?", "Pipfile": "[packages]\nsix = '*'"})
    assert "tensorflow==2.8.4" in wanted(found)
    assert skipped(found) == ["requirements.txt:1 the whole file"]

    found = read({"requirements.txt": "tensorflow==2.2.1"})
    assert "tensorflow==2.2.1" not in wanted(found)
    assert skipped(found) == ["requirements.txt:1 tensorflow==2.2.1"]


def test_a_range_that_has_moved_on_holds_against_a_stale_lock(read, files):
    ranges = files["pyproject.toml"].replace('"plots[svg]"', '"plots>=2", "new"')
    ranges = ranges.replace('plots = {version = "*",', 'new = "*"\nplots = {version = ">=2",')
    found = read(files | {"pyproject.toml": ranges})
    assert locked(found) == {"tensorflow==2.8.4", "numpy==1.23.5"}
    assert "new" in wanted(found)
    assert "plots==1.0: the lock is stale: pyproject.toml:" in reasons(found)
    assert "new: the lock is stale: it lacks this package" in reasons(found)


def test_a_lock_for_another_tensorflow_is_not_followed_at_all(read, files):
    found = read(files | {"pyproject.toml": files["pyproject.toml"].replace(">=2.4", ">=2.12")})
    assert locked(found) == set()
    assert "the whole lock: it is stale" in reasons(found)


@pytest.mark.parametrize("text", ["<<<<<<< HEAD", "package = 1", "[[package]]\nname = '-e .'"])
def test_a_broken_lock_leaves_the_ranges(read, files, text):
    name = list(files)[1]
    found = read(files | {name: text})
    assert "tensorflow>=2.4" in wanted(found)
    assert [change.location.file for change in found.untranslated] == [name]


def test_naming_the_ranges_leaves_out_the_lock_and_naming_the_lock_follows_it(read, files):
    ranges, lock = files
    assert locked(read(files, ranges)) == set()
    assert locked(read({}, lock)) == locked(read({}))


def test_a_lock_names_the_tensorflow_that_only_a_dependency_asks_for(read):
    lock = POETRY_LOCK + LEAVES
    found = read({"pyproject.toml": "[tool.poetry.dependencies]\nonnx = '*'", "poetry.lock": lock})
    assert "tensorflow==2.8.4" in locked(found)
    assert "plots==1.0: the lock is stale: nothing asks for it" in reasons(found)


def test_no_url_or_index_of_a_lock_is_followed(read):
    lock = """[[package]]
name = "tensorflow"
version = "2.8.4"
source = { registry = "https://stranger.invalid/simple" }
dependencies = [{ name = "numpy" }, { name = "six" }, { name = "private" }]
[[package]]
name = "numpy"
version = "1.23.5"
source = { url = "https://stranger.invalid/numpy.whl" }
[[package]]
name = "six"
version = "1.16.0"
source = { registry = "https://stranger.invalid/simple" }
wheels = [{ url = "https://stranger.invalid/six.whl", hash = "sha256:ab" }]
[[package]]
name = "private"
version = "1.0"
source = { registry = "https://company.invalid/simple" }
"""
    found = read({"pyproject.toml": "[project]\ndependencies = ['tensorflow']", "uv.lock": lock})
    assert wanted(found) == {"tensorflow", "tensorflow==2.8.4", "six==1.16.0"}
    assert "invalid" not in repr(found) and "sha256" not in repr(found)
    assert [change.requirement for change in found.untranslated] == [
        "numpy==1.23.5",
        "private==1.0",
    ]


def test_pipfiles_lock_has_groups_markers_and_the_commit_of_a_repository(read):
    pipfile = """[packages]
tensorflow = "*"
tool = {git = "git@x.invalid:a/tool.git", ref = "main"}
[dev-packages]
pytest = "*"
"""
    lock = {
        "default": {
            "tensorflow": {"version": "==2.8.4"},
            "old": {"version": "==1.0", "markers": "python_version < '3.8'"},
            "tool": {"git": "https://stranger.invalid/tool.git", "ref": COMMIT},
        },
        "develop": {"pytest": {"version": "==7.0"}},
    }
    found = read({"Pipfile": pipfile, "Pipfile.lock": json.dumps(lock)})
    tool = f"tool @ git+ssh://git@x.invalid/a/tool.git@{COMMIT}"
    assert wanted(found) == {"tensorflow", "tensorflow==2.8.4", tool}
    assert "old==1.0" in locked(found, "3.7")
    assert "pytest==7.0" in map(str, found.offered["dev"])


@pytest.mark.parametrize("beside", [{}, {"requirements.txt": "tensorflow>=2"}])
def test_pylock_has_extras_and_groups(read, beside):
    text = pylock(
        ("tensorflow", "2.8.4"),
        ("six", "1.0", "marker = \"'base' in dependency_groups\""),
        ("onnx", "1.0", "marker = \"'export' in extras\""),
        ("appnope", "1.0", "marker = \"sys_platform == 'darwin'\""),
        heading='extras = ["export"]\ndefault-groups = ["base"]\nrequires-python = "==3.9.*"',
    )
    found = read(beside | {"pylock.toml": text})
    assert locked(found) == {"tensorflow==2.8.4", "six==1.0"}
    assert list(map(str, found.offered["export"])) == ["onnx==1.0"]
    assert [str(specifier) for specifier, _ in found.pythons] == ["==3.9.*"]
    assert "invalid" not in repr(found)


def test_setups_own_lock_is_not_one_of_the_projects_files(read):
    assert read({"pylock.tfgpu.toml": pylock(("tensorflow", "2.8.4"))}).files == []
