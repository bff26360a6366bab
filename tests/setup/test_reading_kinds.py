"""The files that people have beyond a plain list, and the ways in which they spell things."""

import subprocess
import sys

import pytest

from project_files import asked, notebook, reader_in, reasons, skipped, wanted
from rubies import ROOT
from tfgpu_cli.errors import InputError

TENSORFLOW = "tensorflow==2.8.0"


@pytest.fixture
def read(tmp_path):
    return reader_in(tmp_path)


def packages(found, folder):
    return [(package.name, str(package.folder.relative_to(folder))) for package in found.packages]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a==1 -f https://x.invalid/links --pre", {"a==1"}),
        ("--pre -i https://x.invalid/simple a==1", {"a==1"}),
        ("numpy scipy==1.4, a>=1", {"numpy", "scipy==1.4", "a>=1"}),
        ("pip install numpy a==1", {"numpy", "a==1"}),
        ("a >= 1 , < 2", {"a<2,>=1"}),
        ("a>=1.19.*,!=1.20.*", {"a!=1.20.*,>=1.19"}),
        ("a \\\n>=1.2", {"a>=1.2"}),
        ("> a>=1.2", {"a>=1.2"}),
        ("a\n-e /some/path\n-f gone", {"a"}),
        ('a; implementation_name === "pypy"\nb', {"b"}),
        ("pygobject==3.42.0", {"pygobject==3.42.0"}),
        ("pygobject==3.42.0\npython-debian===0.1.36ubuntu1\nsix==1", {"six==1"}),
        ("Some_Name=1.0rc1=pypi_0\npython=3.9.1=h12debd9_1", {"some_name==1.0rc1"}),
        ("a==1; python_full_version == '3.9.2'", {"a==1"}),
        ("a==1; python_full_version < '3.9.2'\na==2; python_full_version >= '3.9.2'", {"a==2"}),
        ("a; python_full_version < '3.9.0'", set()),
    ],
)
def test_a_line_as_people_write_it(read, text, expected):
    assert wanted(read({"requirements.txt": text})) == expected


@pytest.mark.parametrize("line", ["install the following", "numpy 1.19", "needs numpy==1.19"])
def test_prose_is_not_taken_for_packages(read, line):
    with pytest.raises(InputError, match="is not a requirement"):
        read({"requirements.txt": line})


def test_an_option_in_two_files_counts_once(read):
    options = "-i https://x.invalid/simple\n--pre\n"
    found = read({"requirements.txt": options + "-r more.txt", "more.txt": options + TENSORFLOW})
    assert (len(found.sources), found.options) == (1, ["--prerelease=allow"])


@pytest.mark.parametrize(
    ("keys", "pythons"),
    [
        ('python = "3.9"', ["3.9"]),
        ('python = "<=3.9"', ["3.8", "3.9"]),
        ('python = "~3.8 || ~3.10"', ["3.8", "3.10"]),
        ('platform = "linux || darwin"', ["3.8", "3.9", "3.10"]),
        ('platform = "!=win32"', ["3.8", "3.9", "3.10"]),
        ('platform = "darwin"', []),
    ],
)
def test_poetrys_conditions(read, keys, pythons):
    found = read({"pyproject.toml": f"[tool.poetry.dependencies]\na = {{version = '1', {keys}}}"})
    assert [python for python in ("3.8", "3.9", "3.10") if wanted(found, python)] == pythons


def test_poetrys_pythons_extras_and_exclusions(read):
    text = """[tool.poetry.dependencies]
python = "~3.8 || ~3.10"
Py_Yaml = {version = "^5.1,!=5.4", optional = true}
forgotten = {version = "*", optional = true}
[tool.poetry.extras]
yaml = ["py-yaml"]
"""
    found = read({"pyproject.toml": text}, groups=["yaml"])
    assert wanted(found) == {"Py_Yaml!=5.4,<6.0,>=5.1"}
    assert list(found.pythons[0][0].filter(["3.7", "3.8", "3.9", "3.10", "3.11"])) == [
        "3.8",
        "3.10",
    ]
    assert skipped(found) == ["pyproject.toml:4 forgotten"]


def test_setup_cfg_with_dashes_and_a_star_in_a_bound(read):
    text = f"[options]\npython-requires = >=3.6.*\ninstall-requires =\n  {TENSORFLOW}"
    found = read({"setup.cfg": text})
    assert (wanted(found), str(found.pythons[0][0])) == ({TENSORFLOW}, ">=3.6")


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("opencv=3.4.2", "opencv-python==3.4.2.*"),
        ("opencv=3.4.2=py37h6fd60c2_1", "opencv-python==3.4.2.*"),
        ("tensorflow=2.4.1", "tensorflow==2.4.1"),
        ("urllib3 >=1.2 <2", "urllib3<2,>=1.2"),
        ("scipy[version='>=1.2']", "scipy>=1.2"),
        ("cartopy-base", "cartopy"),
    ],
)
def test_condas_spelling_in_a_file_of_any_name(read, spec, expected):
    files = {
        "aerial.yml": f'channels: [conda-forge]\ndependencies:\n- "{spec}"',
        "Chart.yaml": "dependencies:\n- name: redis",
    }
    found = read(files)
    assert (wanted(found), found.untranslated) == ({expected}, [])


def test_pixi(read):
    text = """[dependencies]
python = "3.10.*"
tensorflow = {version = "2.12", build = "cuda*"}
[pypi-dependencies]
tool = {version = ">=1", extras = ["cli"]}
[target.linux-64.dependencies]
numpy = "*"
[target.osx-arm64.dependencies]
scipy = "*"
[feature.plots.dependencies]
matplotlib-base = ">=3"
[feature.test.pypi-dependencies]
pytest = "*"
[environments]
default = ["plots"]
"""
    found = read({"pixi.toml": text})
    assert wanted(found) == {"tensorflow==2.12.*", "tool[cli]>=1", "numpy", "matplotlib>=3"}
    assert (list(found.offered), str(found.pythons[0][0])) == (["test"], "==3.10.*")


def test_cog(read):
    text = """build:
  python_requirements: serve.txt
  run:
    - apt-get update && pip install b==2
    - command: pip install c
"""
    assert wanted(read({"cog.yaml": text, "serve.txt": TENSORFLOW})) == {TENSORFLOW, "b==2", "c"}


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("RUN cd /x && pip3 install -U --timeout 9 pip 'a < 2' b>=1 > log 2>&1", {"a<2", "b>=1"}),
        ("RUN python3 -m pip --no-cache-dir install \\\n# why\n\n  a \\ \n  b; ls c", {"a", "b"}),
        ('RUN --mount=type=cache,target=/c ["pip", "install", "a"]', {"a"}),
        ("ARG V=1\nENV W=2 X=3\nENV Y 4\nRUN pip install a==$V b==${W}.$Y", {"a==1", "b==2.4"}),
        ("RUN <<END\nuv pip install --system a\nEND", {"a"}),
        ('RUN bash -c "source x && pip install a"', {"a"}),
        ("RUN conda install -y -c conda-forge numpy=1.19", {"numpy==1.19.*"}),
        ("RUN pip install a==1\nRUN pip install a==2", {"a==2"}),
        (
            "FROM tensorflow/tensorflow:2.3.1\nRUN pip install tensorflow==2.8.0",
            {"tensorflow==2.8.0"},
        ),
        ("RUN pip install -qr /app/deploy/list.txt -r /gone.txt", {"from-list"}),
        ("RUN apt-get install -y python3-pip a && echo pip install b", set()),
    ],
)
def test_what_a_dockerfile_installs(read, lines, expected):
    assert wanted(read({"Dockerfile": lines, "deploy/list.txt": "from-list"})) == expected


@pytest.mark.parametrize("trusted", [False, True])
def test_a_command_is_never_given_the_users_variables(read, monkeypatch, trusted):
    monkeypatch.setenv("TOKEN", "secret")
    lines = "RUN pip install a b==${TOKEN}\nRUN pip install -i https://${TOKEN}@x.invalid private"
    found = read({"Dockerfile": lines}, trusted=trusted)
    assert (wanted(found), found.sources, len(found.untranslated)) == ({"a"}, [], 2)
    assert "secret" not in repr(found)


@pytest.mark.parametrize(
    ("tag", "expected"),
    [
        ("22.12-tf1-py3", "==1.15.*"),
        ("19.10-py3", "==1.14.*"),
        ("22.03-tf2-py3", "==2.8.*"),
        ("21.09-tf2-py3", "<2.7,>=2.5"),
    ],
)
def test_nvidias_images(read, tag, expected):
    found = read({"Dockerfile": f"FROM nvcr.io/nvidia/tensorflow:{tag}"})
    assert wanted(found) == {f"tensorflow{expected}"}


def test_beside_a_list_a_dockerfile_only_bounds_its_packages(read):
    lines = "RUN pip install -r requirements.txt keras==2.2.4 six==2 jupyter -e .[test]"
    found = read({"Dockerfile": lines, "requirements.txt": "tensorflow\nkeras\nsix==1"})
    assert wanted(found) == {"tensorflow", "keras", "keras==2.2.4", "six==1"}
    assert [str(entry) for entry in found.requirements if entry.may_be_relaxed] == ["keras==2.2.4"]
    assert "jupyter" in map(str, found.offered["Dockerfile"])


def test_notebooks_are_followed_where_there_is_no_list(read):
    files = {
        "a.ipynb": notebook("# !pip install no\nprint('pip install no')", "%pip install -q a"),
        "b.ipynb": notebook("%%bash\npip install b", "%tensorflow_version 1.x"),
        "c.ipynb": notebook("!pip install c git+https://x.invalid/tool.git"),
        "d.ipynb": "{ pip install",
    }
    found = read(files)
    assert wanted(found) == {"a", "b", "tensorflow==1.*"}
    assert asked(found)[0] == "a.ipynb:13 a"
    assert (list(found.offered), found.urls) == (["c.ipynb"], [])
    assert skipped(found) == ["d.ipynb:1 the whole file"]
    assert wanted(read({"requirements.txt": "six"})) == {"six", "tensorflow==1.*"}


def test_optional_lists_are_offered_and_group_takes_one(read):
    files = {
        "requirements.txt": TENSORFLOW,
        "requirements_additional.txt": "torch",
        "requirements_viewer.txt": "-r requirements.txt\nqt",
        "docs/requirements.txt": "sphinx\ntensorflow==2.1.0",
    }
    found = read(files)
    assert wanted(found) == {TENSORFLOW}
    assert set(found.offered) == set(files) - {"requirements.txt"}

    found = read({}, groups=["requirements_viewer.txt"])
    assert (wanted(found), found.taken_groups) == ({TENSORFLOW, "qt"}, ["requirements_viewer.txt"])


def test_an_optional_list_is_taken_if_only_it_has_tensorflow(read):
    found = read({"requirements.txt": "six", "requirements-dev.txt": TENSORFLOW})
    assert (wanted(found), found.taken_groups) == ({TENSORFLOW, "six"}, ["requirements-dev.txt"])


def test_a_list_for_the_gpu_overrules_the_general_one_and_hides_nothing(read):
    files = {
        "requirements-gpu.txt": "tensorflow-gpu==2.8.0\nonnxruntime-gpu\nnumpy==1.21",
        "requirements.txt": "tensorflow==2.8.0\nonnxruntime\nnumpy==1.22\nsix",
    }
    found = read(files)
    assert wanted(found) == {"tensorflow-gpu==2.8.0", "onnxruntime-gpu", "numpy==1.21", "six"}
    assert skipped(found) == ["requirements.txt:2 onnxruntime", "requirements.txt:3 numpy==1.22"]


def test_a_broken_list_stops_the_run_if_nothing_stands_in_for_it(read):
    files = {"requirements.txt": "a => 1", "Dockerfile": "FROM tensorflow/tensorflow:2.8.0"}
    with pytest.raises(InputError, match=r"requirements\.txt:1"):
        read(files)
    found = read({"Pipfile": "[packages]\ntensorflow = '*'\na = '*'"})
    assert skipped(found) == ["requirements.txt:1 the whole file"]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"setup.py": "setup(name='Own')"}, [("own", ".")]),
        ({"setup.py": "import setuptools\nsetuptools.setup()"}, [(None, ".")]),
        ({"setup.py": "def setup(): download()\nsetup()"}, []),
        ({"setup.cfg": "[flake8]\nignore = E1", "pyproject.toml": "[tool.black]"}, []),
        ({"pyproject.toml": "[project]\nname='own'\n[build-system]\nrequires=[]"}, [("own", ".")]),
        ({"pyproject.toml": "[project]\nname='own'"}, []),
        ({"pyproject.toml": "[project]\nname='own'", "own/a.py": ""}, [("own", ".")]),
        ({"pyproject.toml": "project.name='own'\ntool.uv.package=false", "own/a.py": ""}, []),
        ({"pyproject.toml": "[tool.poetry]\nname='own'", "own/a.py": ""}, [("own", ".")]),
        ({"pyproject.toml": "[tool.poetry]\nname='own'\npackage-mode=false", "own/a.py": ""}, []),
    ],
)
def test_whether_the_project_is_a_package(read, tmp_path, files, expected):
    assert packages(read(files | {"requirements.txt": TENSORFLOW}), tmp_path) == expected


def test_the_projects_package_adds_what_the_list_lacks_and_contradicts_nothing(read):
    script = "setup(name='own', install_requires=['tensorflow<2', 'six<1', 'gym<0.16'])"
    found = read({"requirements.txt": f"{TENSORFLOW}\nsix==1\nown==0.1", "setup.py": script})
    assert wanted(found) == {TENSORFLOW, "six==1", "gym<0.16"}
    assert "six<1: requirements.txt:2 asks for six==1" in reasons(found)
    assert "own==0.1: it is the project's own package" in reasons(found)


def test_a_path_brings_its_extras_and_its_own_paths(read, tmp_path):
    files = {
        "pyproject.toml": "[tool.poetry.dependencies]\ntensorflow = '*'\n"
        "app = {path = 'libs/app', extras = ['plots']}\n"
        "[tool.poetry.dev-dependencies]\ntools = {path = 'tools'}",
        "libs/app/pyproject.toml": "[project]\nname = 'app'\ndependencies = ['core']\n"
        "optional-dependencies = {plots = ['matplotlib'], gui = ['qt']}\n"
        "[tool.uv.sources]\ncore = {path = '../core'}",
        "libs/core/setup.py": "setup(name='core', install_requires=['six', 'app'])",
        "tools/setup.py": "setup(name='tools', install_requires=['pytest'])",
    }
    found = read(files)
    assert wanted(found) == {"tensorflow", "matplotlib", "six"}
    assert packages(found, tmp_path) == [("app", "libs/app"), ("core", "libs/core")]
    assert ("tools", "tools") in packages(read({}, groups=["dev"]), tmp_path)


def test_a_folder_outside_the_project_is_not_installed(tmp_path):
    files = {
        "requirements.txt": "-e ../library",
        "../library/setup.py": "setup(name='library', install_requires=['six'])",
    }
    (tmp_path / "project").mkdir()
    found = reader_in(tmp_path / "project")(files)
    assert (wanted(found), found.packages) == ({"six"}, [])
    assert "it is outside the project" in reasons(found)


def test_of_a_workspace_the_members_that_are_needed_are_taken(read, tmp_path):
    def member(name, *needs):
        return f"[project]\nname = '{name}'\ndependencies = {list(needs)}\n"

    workspace = "[tool.uv]\nworkspace = {members = ['libs/*'], exclude = ['libs/old']}\n"
    files = {
        "pyproject.toml": member("root", "model") + workspace + "sources.model.workspace = true",
        "libs/a/pyproject.toml": member("model", "tensorflow", "core"),
        "libs/b/pyproject.toml": member("core", "six"),
        "libs/c/pyproject.toml": member("web", "flask"),
        "libs/old/pyproject.toml": member("old", "theano"),
    }
    found = read(files)
    assert wanted(found) == {"tensorflow", "six"}
    assert packages(found, tmp_path) == [("model", "libs/a"), ("core", "libs/b")]
    assert {name for name, adds in found.offered.items() if adds} == {"web"}


def test_a_setup_py_that_cannot_be_parsed_is_listed_and_not_installed(read):
    found = read({"requirements.txt": TENSORFLOW, "setup.py": "print 'hello'\nsetup(name='own')"})
    assert (found.packages, skipped(found)) == ([], ["setup.py:1 setup.py"])


def test_a_project_with_no_list_is_empty(read):
    found = read({"train.py": "import tensorflow"})
    assert (found.files, found.requirements, found.packages) == ([], [], [])


def test_a_plain_project_imports_no_other_formats_library(read, tmp_path):
    read({"requirements.txt": TENSORFLOW, "pyproject.toml": "[project]\nname = 'own'"})
    script = (
        "import pathlib, sys; from tfgpu_cli.setup.reading import project;"
        "assert project.read(pathlib.Path(sys.argv[1])).requirements;"
        "assert not {'poetry', 'rattler'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path], cwd=ROOT / "lib/python", check=True)
