"""setup installs what the code imports, and says "ready" only when that code can run."""

import json

import pytest

from standins.project import commit

OLD = "tensorflow==2.14.1"
# A build backend that needs nothing from an index.
BACKEND = """
import os, zipfile

def build_editable(folder, *_):
    open("built", "a").write("x")
    with zipfile.ZipFile(f"{folder}/mine-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("mine.pth", os.path.abspath("src"))
        info = "mine-1.dist-info"
        wheel.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\\nName: mine\\nVersion: 1\\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
        wheel.writestr(f"{info}/RECORD", f"mine.pth,,\\n{info}/METADATA,,\\n{info}/WHEEL,,\\n")
    return "mine-1-py3-none-any.whl"
"""


def writes(user, files):
    for name, text in files.items():
        (user.project / name).parent.mkdir(parents=True, exist_ok=True)
        (user.project / name).write_text(text)


def publish(user, name, module, version="1.0", date="2020-01-01", code="", **more):
    files = {f"{module}.py": f"version = {version!r}\n{code}"}
    user.index.publish(name, version, date, files=files, **more)


def problems(answer):
    return {problem["name"]: (problem["source"], problem["main"]) for problem in answer["problems"]}


@pytest.fixture
def package(user):
    pyproject = (
        f'[project]\nname = "mine"\nversion = "1"\ndependencies = ["{OLD}"]\n'
        '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["build"]\n'
    )
    files = {"build/backend.py": BACKEND, "src/mine/__init__.py": "version = 'own'"}
    writes(user, {"pyproject.toml": pyproject, **files})
    return user.project / "built"


def test_known_imports_are_installed_from_the_codes_time_and_optional_ones_are_not(user):
    publish(user, "opencv-python", "cv2", "1.0", "2021-01-10")
    publish(user, "opencv-python", "cv2", "2.0", "2021-05-01")
    for name in ("tqdm", "ipykernel", "seaborn", "pandas"):
        publish(user, name, name)
    code = "import tensorflow, cv2\ntry:\n    import tqdm\nexcept ImportError:\n    pass\n"
    code += "def plot():\n    import seaborn\n"
    notebook = {"cells": [{"cell_type": "code", "source": ["import tensorflow, pandas"]}]}
    writes(user, {"train.py": code, "demo.ipynb": json.dumps(notebook)})
    writes(user, {"requirements-dev.txt": "seaborn"})
    user.asks(OLD)
    commit(user.project, "2021-02-01")
    wanted = {"opencv-python": "1.0", "ipykernel": "1.0", "pandas": "1.0"}

    for options in (["--dry-run"], []):
        answer = user.sets_up(*options)
        assert wanted.items() <= answer["packages"].items() and not answer["problems"]
        assert not {"tqdm", "seaborn"} & answer["packages"].keys()
    assert "opencv-python (train.py:1)" in " ".join(answer["notes"])

    # The user's own work does not move the packages, until --reset.
    writes(user, {"train.py": code + "# mine\n"})
    commit(user.project, "2021-06-01")
    assert user.sets_up()["packages"]["opencv-python"] == "1.0"
    assert user.sets_up("--reset")["packages"]["opencv-python"] == "2.0"


def test_an_unknown_name_is_never_asked_of_the_index_and_stops_only_main_code(user):
    for name in ("oddity", "rarity"):
        publish(user, name, name)
    user.asks(OLD)
    writes(user, {"train.py": "import tensorflow\nimport oddity\n", "tools/x.py": "import rarity"})

    answer = user.sets_up(code=1)
    assert problems(answer) == {"oddity": ("train.py:2", True), "rarity": ("tools/x.py:1", False)}
    assert "train.py:2" in answer["error"] and "train.py:2" in user.said
    assert not [path for path in user.index.requests if "ity" in path]

    user.runs("uv pip install oddity")
    assert problems(user.sets_up()) == {"rarity": ("tools/x.py:1", False)}
    assert "Checking" in user.said
    assert problems(user.sets_up()) and "Checking" not in user.said


def test_a_package_that_fails_exits_or_crashes_at_import_is_a_problem(user):
    faults = {"aborts": "import os; os.abort()", "exits": "raise SystemExit", "fails": "1 / 0"}
    for name, code in {**faults, "works": "print('noise', end='')"}.items():
        publish(user, name, name, code=code)
    user.asks(OLD, "works", *faults)
    code = "import aborts, exits, fails, works\nfrom works import version, gone\n"
    writes(user, {"train.py": code + "open('ran', 'w')\n"})
    assert problems(user.sets_up(code=1)).keys() == {*faults, "works.gone"}
    assert "ran" not in user.beside()


def test_no_second_package_is_added_for_a_module_that_a_dependency_gives(user):
    publish(user, "opencv-python", "cv2")
    publish(user, "opencv-python-headless", "cv2")
    publish(user, "tool", "tool", requires=["opencv-python-headless"])
    user.asks(OLD, "tool")
    writes(user, {"train.py": "import tensorflow, cv2"})
    assert "opencv-python" not in user.sets_up("--dry-run")["packages"]


def test_an_import_that_cannot_be_met_does_not_cost_the_environment(user):
    publish(user, "seaborn", "seaborn", requires=["six>=2"])
    user.asks(OLD)
    writes(user, {"train.py": "import tensorflow", "tools/plot.py": "import seaborn, tqdm"})
    answer = user.sets_up()
    assert {change["requirement"] for change in answer["changes"]} == {"seaborn", "tqdm"}
    assert problems(answer).keys() == {"seaborn", "tqdm"}


@pytest.mark.parametrize(("line", "as_of"), [("tool", "2021-06-30"), ("tool>=1", "2021-06-30")])
def test_a_late_upload_of_a_low_version_moves_no_date(user, line, as_of):
    for version, date in (("1.0", "2022-01-01"), ("2.0", "2020-01-01"), ("3.0", "2021-09-01")):
        publish(user, "tool", "tool", version, date)
    user.asks(OLD, line)
    answer = user.sets_up("--dry-run")
    assert (answer["as_of"], answer["packages"]["tool"]) == (as_of, "2.0")


def test_the_projects_own_package_is_installed_editable_unless_declined(user, package):
    user.sets_up("--dry-run")
    assert "mine" not in user.sets_up("--no-install-project")["packages"]
    assert "mine" not in user.sets_up()["packages"] and not package.exists()

    answer = user.sets_up("--reset")
    assert "runs its build" in " ".join(answer["notes"]) and answer["packages"]["mine"] == "1"
    writes(user, {"src/mine/__init__.py": "version = 'edited'"})
    assert user.version_of("mine") == "edited"
    user.sets_up()
    assert package.read_text() == "x"


def test_a_dependency_with_the_projects_own_module_does_not_hide_it(user, package):
    user.index.publish("mine-core", "1.0", files={"mine/__init__.py": "", "mine/core.py": ""})
    writes(user, {"src/mine/part.py": "version = 'own'"})
    user.asks(OLD, "mine-core")
    user.sets_up()
    assert user.runs("python -c 'import mine.core, mine.part; print(mine.part.version)'") == "own"


def test_a_package_with_poetrys_first_backend_is_installed_editable(user, package):
    user.index.publish("poetry", "1.0", files={"poetry/masonry/api.py": ""})
    user.index.publish("poetry-core", "1.0", files={"poetry/core/masonry/api.py": BACKEND})
    pyproject = (user.project / "pyproject.toml").read_text().partition("requires = []")[0]
    pyproject += 'requires = ["poetry"]\nbuild-backend = "poetry.masonry.api"\n'
    writes(user, {"pyproject.toml": pyproject})
    assert user.sets_up()["packages"]["mine"] == "1"
    assert user.version_of("mine") == "own"


def test_a_package_whose_names_all_fail_alike_is_one_problem(user):
    publish(user, "tool", "tool", code="raise OSError('its library does not load')")
    writes(user, {"train.py": "from tool import first\nfrom tool import second\n"})
    user.asks(OLD, "tool")
    (problem,) = user.sets_up(code=1)["problems"]
    assert problem["source"] == "train.py:1" and "does not load" in problem["why"]


def test_a_build_that_fails_is_a_problem_and_is_tried_again(user, package):
    writes(user, {"build/backend.py": "raise SystemExit('no compiler')"})
    (problem,) = user.sets_up(code=1)["problems"]
    assert "no compiler" in problem["why"] and "--no-install-project" in problem["fix"]
    writes(user, {"build/backend.py": BACKEND})
    assert user.sets_up()["packages"]["mine"] == "1"


def test_a_dry_run_names_what_has_no_wheel_and_does_not_fetch_it(user):
    link = f'href="/raw-1.0.tar.gz#sha256={"0" * 64}" data-upload-time="2020-01-01T00:00:00Z"'
    user.index.files["/simple/raw/"] = f"<a {link}>raw-1.0.tar.gz</a>".encode()
    # uv would go back to this version, to do without a build.
    publish(user, "tool", "tool", "0.1")
    publish(user, "tool", "tool", requires=["raw"])
    user.asks(OLD, "tool")
    answer = user.sets_up("--dry-run")
    assert answer["to_build"] == ["raw"] and answer["packages"]["tool"] == "1.0"
    assert answer["download"]["unmeasured"] > 1 and "/raw-1.0.tar.gz" not in user.index.requests


def test_an_import_that_would_bring_another_framework_is_left_out(user):
    publish(user, "torch", "torch")
    publish(user, "seaborn", "seaborn", requires=["torch"])
    user.asks(OLD)
    writes(user, {"train.py": "import tensorflow", "examples/plot.py": "import seaborn"})
    answer = user.sets_up("--dry-run")
    assert "torch" not in answer["packages"] and "needs torch" in answer["changes"][0]["why"]


def test_only_nearest_sets_a_dependencys_bound_on_tensorflow_aside(user):
    publish(user, "tool", "tool", requires=["tensorflow<2.5"])
    user.asks(OLD, "tool")
    assert "tensorflow<2.5" in user.sets_up("--dry-run", code=1)["error"]
    answer = user.sets_up("--dry-run", "--nearest")
    assert "tool" in answer["packages"] and "tool asks for tensorflow<2.5" in answer["warnings"][0]
