"""What setup reads from a project's files."""

import codecs
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from project_files import asked, reader_in, skipped
from rubies import ROOT
from tfgpu_cli.errors import InputError
from tfgpu_cli.setup.reading import project

SAMPLES = ROOT / "tests/samples/projects"


@pytest.fixture
def read(tmp_path):
    return reader_in(tmp_path)


@pytest.mark.parametrize(
    ("sample", "expected"),
    [
        ("basic-pitch", "pyproject.toml:6 tensorflow<2.16,>=2.4.1"),
        ("deepcell-tf", "Dockerfile:2 tensorflow==2.3.1"),
        ("faceswap", "requirements_nvidia.txt:2 tensorflow-gpu<=2.3.0,>=2.2.0"),
        ("frame-interpolation", "requirements.txt:1 tensorflow==2.6.2"),
        ("handson-ml2", "environment.yml:9 tensorflow==2.0.0"),
        ("keras-ocr", "Pipfile:4 tensorflow==2.4.0"),
        ("lipgan", "requirements.txt:1 tensorflow-gpu==1.15.0"),
        ("spleeter", "pyproject.toml:8 tensorflow==2.12.1"),
    ],
)
@pytest.mark.parametrize(
    "save",
    [
        str.encode,
        lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", " \r\n").encode("utf-16"),
        lambda text: (text + "# Jos\xe9\n").encode("cp1252"),
    ],
    ids=["plain", "notepad", "powershell", "latin"],
)
def test_a_sample_names_its_tensorflow_however_it_is_saved(sample, expected, save, tmp_path):
    shutil.copytree(SAMPLES / sample, tmp_path, dirs_exist_ok=True)
    for file in tmp_path.iterdir():
        file.write_bytes(save(file.read_text()))
    assert (
        next(
            line
            for line in asked(project.read(tmp_path), "3.11")
            if " tensorflow" in line and "-io" not in line
        )
        == expected
    )


def test_a_requirements_file_with_includes_markers_and_options(read, tmp_path, monkeypatch):
    monkeypatch.setenv("TOKEN", "secret")
    found = read(
        {
            "requirements.txt": "# top\n-r more/base.txt\n-cpins.txt\n"
            "--extra-index-url=https://${TOKEN}@x.invalid/s\n-f wheels\n--pre\n--prefer-binary\n"
            "TensorFlow[and-cuda] == 2.16.1 \\\n  --hash=sha256:ab \\\n"
            "  --hash sha256:cd  # why\nold; python_version < '3.7'\n"
            "win; sys_platform == 'win32'\n",
            "more/base.txt": "-r ../requirements.txt\nsix\xa0>=1\n",
            "pins.txt": "numpy<2\n",
            "wheels/README": "",
        },
        trusted=True,
    )
    assert asked(found) == [
        "more/base.txt:2 six>=1",
        "pins.txt:1 numpy<2",
        "requirements.txt:8 TensorFlow[and-cuda]==2.16.1",
    ]
    assert [entry.constraint for entry in found.requirements[:3]] == [False, True, False]
    assert found.requirements[2].hashes == ("sha256:ab", "sha256:cd")
    assert [(source.url, source.flat) for source in found.sources] == [
        ("https://${TOKEN}@x.invalid/s", False),
        ((tmp_path / "wheels").as_uri(), True),
    ]
    assert found.options == ["--prerelease=allow"]
    assert skipped(found) == ["requirements.txt:7 --prefer-binary"]


def test_addresses_and_what_pip_freeze_and_conda_list_write(read):
    lines = [
        "https://x.invalid/tensorflow_gpu-1.15.0-cp36-cp36m-manylinux1_x86_64.whl",
        "-e git+https://x.invalid/a.git@v1#egg=Some_Name",
        "git+https://x.invalid/b.git",
        "six @ file:///tmp/build/80754af9/six_1605205327372/work",
        "numpy=1.17.3=py37_0",
        "zstd=1.4=h0b5b093_0",
    ]
    found = read({"requirements.txt": "\n".join(lines)})
    assert [str(entry) for entry in found.requirements] == [
        "tensorflow-gpu==1.15.0",
        "Some_Name @ git+https://x.invalid/a.git@v1#egg=Some_Name",
        "six",
        "numpy==1.17.3",
    ]
    assert found.urls == ["git+https://x.invalid/b.git"]
    assert [entry.location.line for entry in found.untranslated] == [1, 4, 6]


def test_setup_py_is_read_and_never_run(read, tmp_path):
    script = f"""open({str(tmp_path / "ran")!r}, "w")
BASE = ["numpy>=1.16",
        "tensorflow>=2.4,<2.6"]
BASE.append(compute())
setuptools.setup(
    python_requires=">=3.7",
    install_requires=BASE + ["six", "a" + version],
    extras_require={{"plots": ["matplotlib"], ":python_version<'3.8'": ["backport"]}},
)
"""
    found = read({"requirements.txt": "-e .[plots]\n", "setup.py": script})
    assert asked(found) == [
        "setup.py:2 numpy>=1.16",
        "setup.py:3 tensorflow<2.6,>=2.4",
        "setup.py:7 six",
        "setup.py:8 matplotlib",
    ]
    assert "setup.py:8 backport" in asked(found, "3.7")
    assert {"setup.py:4 BASE.append(compute())", "setup.py:7 'a' + version"} <= set(skipped(found))
    assert not (tmp_path / "ran").exists()


def test_an_index_in_a_file_of_its_own_serves_the_packages_of_setup_py(read):
    script = "setup(install_requires=['tensorflow', 'private'])"
    found = read({"requirements.txt": "-i https://x.invalid/simple\n-e .", "setup.py": script})
    assert [source.url for source in found.sources] == ["https://x.invalid/simple"]


@pytest.mark.parametrize(
    "files",
    [
        {
            "requirements.txt": "tensorflow\n-e ./core\n-e ./app",
            "core/setup.py": "setup(name='Core', install_requires=['six'])",
            "app/setup.cfg": "[options]\ninstall_requires = core",
        },
        {
            "pyproject.toml": "[project]\ndependencies = ['tensorflow', 'core']\n"
            "[tool.uv.sources]\ncore = {path = 'core'}",
            "core/pyproject.toml": "[project]\nname = 'core'\ndependencies = ['six']",
        },
    ],
)
def test_a_package_in_the_project_is_not_looked_for_on_an_index(read, files):
    assert [entry.name for entry in read(files).requirements] == ["tensorflow", "six"]


@pytest.mark.parametrize(
    "files",
    [
        {"requirements.txt": "tensorflow\na @ https://x.invalid/$\u200b{TOKEN}/a.zip"},
        {"requirements.txt": "tensorflow\n${TOKEN}"},
        {"requirements.txt": "tensorflow\na -f https://x.invalid/${TOKEN}"},
        {"requirements.txt": "tensorflow", "uv.toml": "index-url = 'https://${TOKEN}@x.invalid'"},
        {"environment.yml": "dependencies: [pip: ['git+https://${TOKEN}@x.invalid/a']]"},
        {"Pipfile": "[[source]]\nurl = 'https://$TOKEN@x.invalid'\n[packages]\ntensorflow = '*'"},
    ],
)
def test_no_kind_of_file_uses_a_variable_untrusted(read, files, monkeypatch):
    monkeypatch.setenv("TOKEN", "secret")
    found = read(files)
    assert len(found.needing_trust) == 1 and "secret" not in repr(found)
    assert "TOKEN" not in repr([found.requirements, found.urls, found.sources])


def test_a_tie_to_an_index_that_is_not_declared_is_an_error(read):
    with pytest.raises(InputError, match="Pipfile:2: this file declares no index named `work`"):
        read({"Pipfile": "[packages]\nprivate = {index = 'work'}"})


def test_setup_cfg(read):
    text = "[options]\npython_requires = >=3.7\n"
    text += "install_requires =\n  six  # why\n  tensorflow~=2.5.0\n"
    found = read({"setup.cfg": text + "[options.extras_require]\nplots = a; b\n"}, groups=["plots"])
    assert asked(found) == [
        "setup.cfg:4 six",
        "setup.cfg:5 tensorflow~=2.5.0",
        "setup.cfg:7 a",
        "setup.cfg:7 b",
    ]
    assert str(found.pythons[0][0]) == ">=3.7"


@pytest.mark.parametrize(
    ("poetry", "pip"),
    [
        ('"^2.4.1"', "<3.0.0,>=2.4.1"),
        ('"^0.15"', "<0.16,>=0.15"),
        ('"~2.4.1"', "<2.5.0,>=2.4.1"),
        ('"~2"', "<3,>=2"),
        ('"2.4.*"', "==2.4.*"),
        ('">= 2.4, < 2.6"', "<2.6,>=2.4"),
        ('"~=2.4.0"', "~=2.4.0"),
        ('"*"', ""),
        ('"~2.3 || ~2.5"', "<2.6,>=2.5"),
        ('{version = "2.4.0", extras = ["x"], platform = "linux"}', "[x]==2.4.0"),
        ('[{version = "2.4.0", python = "<3.9"}, {version = "2.6.0", python = "^3.9"}]', "==2.6.0"),
    ],
)
def test_poetrys_spelling(read, poetry, pip):
    headings = '[tool.poetry]\nname = "tensorflow"\n[tool.poetry.dependencies]\n'
    found = read({"pyproject.toml": f"{headings}tensorflow = {poetry}\n"})
    assert asked(found) == [f"pyproject.toml:4 tensorflow{pip}"]


def test_the_group_that_has_tensorflow_for_the_gpu_is_taken(read):
    text = """[project]
name = "own"
description = "A \u201cquoted\u201d word"
dependencies = ["six"]
[project.optional-dependencies]
cpu = ["tensorflow-cpu==2.15.0"]
gpu = ["tensorflow[and-cuda]==2.16.1"]
all = ["own[gpu]", "plots"]
[dependency-groups]
lint = ["ruff"]
dev = [{include-group = "lint"}, {include-group = "dev"}]
"""
    found = read({"pyproject.toml": text}, groups=["dev"])
    assert asked(found) == [
        "pyproject.toml:4 six",
        "pyproject.toml:10 ruff",
        "pyproject.toml:7 tensorflow[and-cuda]==2.16.1",
    ]
    assert list(found.offered) == ["cpu", "all", "lint"]
    with pytest.raises(InputError, match=r"no group or extra `gui`. It has: cpu, gpu, all"):
        read({}, groups=["gui"])


def test_condas_spelling_and_names(read):
    entries = [
        "python=3.7.4=h265db76_1",
        "conda-forge::tensorflow-gpu=2.1",
        "pytorch >=1.2,<1.5",
        "py-opencv 4.2.*",
    ]
    entries += [
        "libgcc-ng=9.1.0",
        "mystery=1.0=h7b6447c_0",
        "cudatoolkit=10.1.243=h6bb024c_0",
        "pip:\n    - six==1.15",
    ]
    found = read(
        {"environment.yml": "dependencies:\n" + "".join(f"  - {entry}\n" for entry in entries)}
    )
    assert [line.partition(":")[2] for line in asked(found)] == [
        "3 tensorflow-gpu==2.1.*",
        "4 torch<1.5,>=1.2",
        "5 opencv-python==4.2.*",
        "8 cudatoolkit==10.1.243",
        "10 six==1.15",
    ]
    assert skipped(found) == [
        "environment.yml:6 libgcc-ng=9.1.0",
        "environment.yml:7 mystery=1.0=h7b6447c_0",
    ]
    assert str(found.pythons[0][0]) == "==3.7.*"


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("from --platform=linux/amd64 tensorflow/tensorflow:1.15.2-gpu-py3 AS base", "==1.15.2"),
        ('ARG V="2.9.1"\nARG V\nFROM mirror.invalid/tensorflow/tensorflow:$V-gpu', "==2.9.1"),
        ("FROM tensorflow/tensorflow:${V:-2.8.0}-gpu@sha256:ab", "==2.8.0"),
        ("FROM tensorflow/tensorflow:latest-gpu", ""),
    ],
)
def test_a_dockerfiles_image(read, lines, expected):
    assert [str(entry) for entry in read({"Dockerfile": lines}).requirements] == [
        f"tensorflow{expected}"
    ]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {"Dockerfile": "FROM tensorflow/tensorflow:2.3.1", "requirements.txt": "six"},
            {"tensorflow==2.3.1", "six"},
        ),
        (
            {
                "Dockerfile": "FROM tensorflow/tensorflow:2.3.1",
                "requirements.txt": "tensorflow>=2\nsix",
            },
            {"tensorflow==2.3.1", "tensorflow>=2", "six"},
        ),
        (
            {
                "requirements.txt": "tensorflow==2.1.0\nsix",
                "requirements-gpu.txt": "tensorflow-gpu==2.0.0",
            },
            {"tensorflow-gpu==2.0.0", "six"},
        ),
        (
            {"requirements.txt": "tensorflow==2.8.0", "requirements-dev.txt": "what is this?"},
            {"tensorflow==2.8.0"},
        ),
        (
            {
                "requirements/cpu.txt": "tensorflow-cpu==2.9.0",
                "requirements/nvidia.txt": "tensorflow==2.8.0",
            },
            {"tensorflow==2.8.0"},
        ),
        (
            {"requirements.txt": "tensorflow==2.8.0", "setup.py": "print 'Python 2'"},
            {"tensorflow==2.8.0"},
        ),
        (
            {
                "requirements.txt": "six",
                "setup.py": "t = 'tensorflow'\nif mac: t = 'a'\nsetup(install_requires=[t])",
            },
            {"tensorflow", "six"},
        ),
    ],
)
def test_which_of_several_files_are_followed(read, files, expected):
    assert {str(entry) for entry in read(files).requirements} == expected


def test_files_that_disagree_are_named_with_their_lines(read):
    files = {
        "requirements.txt": "six\ntensorflow==2.8.0",
        "environment.yml": "dependencies:\n- tensorflow=2.4",
    }
    with pytest.raises(
        InputError,
        match=r"(?s)requirements.txt:2: tensorflow==2.8.0.*environment.yml:2.*--requirements",
    ):
        read(files)
    assert asked(read({}, "environment.yml")) == ["environment.yml:2 tensorflow==2.4.*"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        (
            "requirements.txt",
            "six\ntensorflow => 2",
            "requirements.txt:2: `tensorflow => 2` is not a requirement",
        ),
        ("requirements.txt", "\n-r gone.txt", "requirements.txt:2: gone.txt cannot be read"),
        ("requirements.txt", "six; os_name ~= 'x'", "requirements.txt:1: .* is not a requirement"),
        (
            "pyproject.toml",
            "[project]\nname = 'a'\nb = = 1",
            "pyproject.toml:3: this is not valid TOML",
        ),
        (
            "pyproject.toml",
            "[project]\ndependencies = 'six'",
            "pyproject.toml:2: `dependencies` has to be a list",
        ),
        (
            "Pipfile",
            "[requires]\npython_version = 'three'",
            "Pipfile:2: `three` is no version of Python",
        ),
        (
            "environment.yml",
            "dependencies:\n  - a\n b: [",
            "environment.yml:3: this is not valid YAML",
        ),
        ("setup.cfg", "[options]\ninstall_requires =\nsix", "setup.cfg:3: this is neither"),
    ],
)
def test_a_mistake_is_named_with_its_line(read, name, text, message):
    with pytest.raises(InputError, match=message):
        read({name: text})


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.data())
def test_a_damaged_sample_is_read_or_refused_but_never_crashes(tmp_path_factory, data):
    files = [*SAMPLES.glob("*/*"), *SAMPLES.with_name("project_files").glob("*/*")]
    files = [file for file in files if file.is_file() and "doubling" not in file.parent.name]
    file = data.draw(st.sampled_from(sorted(files)))
    folder = shutil.copytree(file.parent, tmp_path_factory.mktemp("damaged"), dirs_exist_ok=True)
    text = file.read_text()
    start = data.draw(st.integers(0, len(text)))
    inserted = data.draw(st.text("\n\0 \"'[]{}=<>~^*,;:@#-./\\$1a", max_size=4))
    end = start + data.draw(st.integers(0, 9))
    (folder / file.name).write_text(text[:start] + inserted + text[end:])
    try:
        asked(project.read(folder))
    except InputError as error:
        assert file.name in str(error)
