"""Old code on new packages: the cause, and advice that changes something.

The files in tracebacks/ were printed by the real packages on a machine without a driver. Only
their paths and the host's name are replaced.
"""

import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.specifiers import SpecifierSet

from standins.environment import STACK
from tfgpu_cli import data
from tfgpu_cli.choice.request import Request
from tfgpu_cli.doctor import log
from tfgpu_cli.doctor.environment import Environment
from tfgpu_cli.doctor.report import Finding, Report
from tfgpu_cli.doctor.requirements import Requirement

pytestmark = pytest.mark.usefixtures("without_homebrew")

TRACEBACK = 'Traceback (most recent call last):\n  File "train.py", line 3, in <module>\n'
NO_DRIVER = (
    "W dso_loader.cc:64] Could not load dynamic library 'libcuda.so.1'; dlerror: libcuda.so.1: "
    "cannot open shared object file\n"
    "I cuda_diagnostics.cc:156] kernel driver does not appear to be running on this host\n"
)
NO_DEVICE = "E cuda_driver.cc:271] failed call to cuInit: CUDA_ERROR_NO_DEVICE\n"
NO_CUDA = "W dso_loader.cc:64] Could not load dynamic library 'libcudart.so.11.0'\n"


def real(name):
    return (Path(__file__).with_name("tracebacks") / f"{name}.txt").read_text()


def cause_of(content):
    (cause,) = log.diagnose(content).causes
    return cause


def commands(content):
    return re.findall(r"`((?:tfgpu|\S*python) [^`]+)`", cause_of(content).fix)


@pytest.fixture
def made_by_setup(write, tmp_path, monkeypatch):
    """Makes the files that the doctor reads of an environment of setup's, and activates it."""

    def make(release="2.22.0", python="3.12", card="8.9", folder=".venv"):
        site = f"{folder}/lib/python{python}/site-packages"
        described = STACK | {"made_by": "setup", "capabilities": [card]}
        write(f"{site}/tfgpu_stack/stack.json", json.dumps(described))
        write(f"{site}/tensorflow-{release}.dist-info/METADATA")
        write(f"{folder}/pyvenv.cfg")
        write(f"{folder}/bin/python").chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path / folder / "bin"))
        monkeypatch.chdir(tmp_path)
        return site

    return make


@pytest.mark.parametrize(
    ("name", "cause", "command"),
    [
        ("script-np-nan", "removed-name", 'python -m pip install "numpy<2"'),
        ("script-np-float", "removed-name", "tfgpu setup --python 3.11"),
        ("script-distutils", "removed-name", "python -m pip install setuptools"),
        ("script-mapping", "removed-name", "tfgpu setup --python 3.9"),
        ("tf1.15-lstm-shape", "numpy-changed", 'python -m pip install "numpy<1.20"'),
        ("tf1.15-load-model", "h5py-version", 'python -m pip install "h5py<3"'),
    ],
)
def test_a_real_traceback(name, cause, command):
    assert cause_of(real(name)).id == cause
    assert commands(real(name))[0] == command


@pytest.mark.parametrize(
    ("exception", "cause"),
    [
        ("ValueError: Argument(s) not recognized: {'lr': 0.1}", "keras-version"),
        ("AttributeError: `dense` is not available with Keras 3.", "keras-version"),
        ("ModuleNotFoundError: No module named 'keras.layers.core'", "keras-version"),
        ("AttributeError: module 'keras.backend' has no attribute 'tf'", "unknown"),
        ("AttributeError: 'str' object has no attribute 'decode'", "unknown"),
        ("AttributeError: module 'numpy' has no attribute 'float46'", "unknown"),
        ("AttributeError: module 'pkg_resources' has no attribute 'x'", "unknown"),
        ("ModuleNotFoundError: No module named 'scipy'", "unknown"),
        ("NotImplementedError: Cannot convert a symbolic Tensor (y:0) to a numpy array", "unknown"),
        (
            "NotFoundError: /a/site-packages/tensorflow/core/kernels/libtfkernel_sobol_op.so: "
            "undefined symbol: _ZN10tensorflow8OpKernel",
            "unknown",
        ),
    ],
)
def test_only_the_exceptions_of_old_code_are_blamed_on_it(exception, cause):
    assert cause_of(TRACEBACK + exception).id == cause


def test_every_removed_name_is_known_in_each_of_pythons_wordings():
    for entry in data.load("bounds")["removed"]:
        name = entry["uses"][-1]
        owner, _, last = name.rpartition(".")
        wordings = [f"ModuleNotFoundError: No module named '{name}'"]
        if owner:
            wordings += [
                f"AttributeError: module '{owner}' has no attribute '{last}'",
                f"ImportError: cannot import name '{last}' from '{owner}' (unknown location)",
                f"    from {owner} import a, {last}\nImportError: cannot import name '{last}'",
            ]
        for wording in wordings:
            assert cause_of(TRACEBACK + wording).fix.startswith(entry["because"]), wording


def test_pip_is_kept_below_what_the_tensorflow_in_the_log_allows():
    content = f"tensorflow==2.4.1\n{TRACEBACK}AttributeError: module 'numpy' has no attribute 'int'"
    assert commands(content) == ['python -m pip install "numpy~=1.19.2"']


def test_an_unknown_tensorflow_is_not_sent_to_numpy_2_for_np_bool():
    content = f"{TRACEBACK}AttributeError: module 'numpy' has no attribute 'bool'"
    assert commands(content) == ['python -m pip install "numpy<1.24"']


def test_generated_code_of_an_earlier_major_version_gets_that_version():
    message = (
        "VersionError: Detected mismatched Protobuf Gencode/Runtime major versions when loading "
        "api/a.proto: gencode 5.27.2 runtime 6.30.0. Same major version is required."
    )
    assert commands(TRACEBACK + message) == ['python -m pip install "protobuf>=5.27.2,<6"']


def test_a_package_that_is_too_new_for_an_old_tensorflows_protobuf(made_by_setup):
    made_by_setup("2.10.1", "3.10")
    message = "ImportError: cannot import name 'builder' from 'google.protobuf.internal'"
    assert commands(TRACEBACK + message)[0] == "tfgpu setup --tensorflow 2.12 --python 3.10"
    assert "older release of the package" in cause_of(TRACEBACK + message).fix


def test_pip_is_advised_where_the_guard_allows_it_with_the_packages_in_the_way(
    made_by_setup, write
):
    site = made_by_setup()
    write(f"{site}/ml_dtypes-0.7.0.dist-info/METADATA", "Requires-Dist: numpy>=2.0.0\n")
    write(f"{site}/optree-1.dist-info/METADATA", 'Requires-Dist: numpy>=2; extra == "docs"\n')
    here = real("script-np-nan").replace("/home/user/project", str(Path.cwd()))
    assert commands(here) == ['.venv/bin/python -m pip install "numpy<2" ml-dtypes']


def test_pip_is_not_advised_against_the_guard(made_by_setup, write):
    made_by_setup()
    write(".venv/tfgpu-constraints.txt", "# a heading\nsetuptools>=82\n")
    message = "ModuleNotFoundError: No module named 'pkg_resources'"
    assert commands(TRACEBACK + message)[0].startswith("tfgpu setup --tensorflow")


@pytest.mark.parametrize(
    ("exception", "advised"),
    [
        (
            "AttributeError: module 'numpy' has no attribute 'float'",
            [
                "tfgpu setup --tensorflow 2.17 --python 3.11",
                '.venv/bin/python -m pip install "numpy<1.24"',
            ],
        ),
        ("ModuleNotFoundError: No module named 'imp'", ["tfgpu setup --python 3.11"]),
        (
            "AttributeError: module 'keras.backend' has no attribute 'mean'",
            ["tfgpu setup --tensorflow 2.15 --nearest"],
        ),
        ("ImportError: cannot import name 'a' from 'gym'", ["tfgpu setup --as-of YYYY-MM-DD"]),
    ],
)
def test_in_an_environment_of_setups_the_advice_has_the_option(made_by_setup, exception, advised):
    made_by_setup()
    assert commands(TRACEBACK + exception) == advised


def test_a_release_that_does_not_serve_the_card_is_not_advised(made_by_setup):
    made_by_setup(card="12.0")
    cause = cause_of(f"{TRACEBACK}AttributeError: module 'numpy' has no attribute 'float'")
    assert "No TensorFlow that tfgpu has for this card goes with numpy<1.24" in cause.fix
    assert "`" not in cause.fix


def test_an_environment_in_another_folder_is_named(made_by_setup, tmp_path):
    made_by_setup(folder="my env")
    assert commands(f"{TRACEBACK}ModuleNotFoundError: No module named 'imp'") == [
        f"tfgpu setup --venv '{tmp_path}/my env' --python 3.11"
    ]


def test_the_environment_in_the_traceback_need_not_be_active(made_by_setup, monkeypatch, tmp_path):
    made_by_setup()
    monkeypatch.setenv("PATH", "/nowhere")
    content = real("script-np-float").replace("/home/user/project", str(tmp_path))
    assert commands(content)[0] == "tfgpu setup --tensorflow 2.17 --python 3.11"


def test_a_log_from_another_environment_is_not_held_against_the_active_one(made_by_setup):
    made_by_setup()
    assert commands(real("tf1.15-load-model")) == ['python -m pip install "h5py<3"']


def test_no_fix_tells_an_environment_of_setups_to_run_plain_setup_or_to_export():
    known = data.load("diagnoses")
    findings = [Finding(name) for name in known["causes"]]
    findings += [Finding(row["cause"], fix=row["fix"]) for row in known["signatures"] if row["fix"]]
    environment = Environment(prefix="/project/.venv", is_setups=True)
    for finding in findings:
        for request in (None, Request(("8.6",))):
            (cause,) = Report([finding], request=request, environment=environment).causes
            assert not re.search("`tfgpu setup`|tfgpu export", cause.fix), finding


@pytest.mark.parametrize(
    ("name", "cause"), [("tf2.22-backend-mean", "keras-version"), ("tf2.22-login-node", "unknown")]
)
def test_on_a_real_machine_without_a_driver_the_traceback_is_the_cause(name, cause):
    report = log.diagnose(real(name))
    assert [found.id for found in report.causes] == [cause]
    assert report.causes[0].evidence == [real(name).splitlines()[-1]]
    assert "cuInit" in report.notes[0]


def test_the_length_of_a_symbolic_tensor():
    error = "TypeError: len is not well defined for symbolic Tensors. (activation_4/Identity:0)"
    assert cause_of(TRACEBACK + error).id == "symbolic-len"


def test_a_real_custom_operation_that_does_not_load():
    assert cause_of(real("tf2.22-load-op")).id == "custom-op"


@pytest.mark.parametrize("start", [NO_DRIVER, NO_DEVICE, NO_CUDA + NO_DRIVER])
@pytest.mark.parametrize(
    ("exception", "advice"),
    [
        ("ModuleNotFoundError: No module named 'cv2'", "lacks that module"),
        ("FileNotFoundError: /scratch/gpu/data.csv", "your own code"),
        ("ImportError: cannot import name 'a' from 'b' (/envs/tf-gpu/b.py)", "pip check"),
    ],
)
def test_on_a_login_node_the_missing_driver_is_only_a_note(start, exception, advice):
    report = log.diagnose(start + TRACEBACK + exception)
    (cause,) = report.causes
    assert cause.evidence == [exception]
    assert advice in cause.fix
    assert "login node" in report.notes[0]


@pytest.mark.parametrize(
    "ending",
    [
        "    set_memory_growth(gpus[0], True)\nIndexError: list index out of range",
        "    set_memory_growth(physical_devices[0], True)\nIndexError: list index out of range",
        "    assert tf.test.is_gpu_available()\nAssertionError",
        "InvalidArgumentError: Default MaxPoolingOp only supports NHWC",
        "RuntimeError: /device:GPU:0 unknown",
        "ImportError: libcuda.so.1: cannot open shared object file",
        "KeyboardInterrupt",
    ],
)
def test_the_driver_is_the_cause_of_an_exception_that_may_come_of_it(ending):
    assert cause_of(NO_DRIVER + TRACEBACK + ending).id == "driver-not-loaded"


SERIES = st.sampled_from(["1", "1.19", "1.19.2", "1.24", "1.24.3", "1.26.0", "2", "2.0.0", "2.1"])
CLAUSES = st.lists(
    st.builds("{}{}".format, st.sampled_from(["<", "<=", ">", ">=", "==", "!="]), SERIES)
    | st.sampled_from(["~=1.19.2", "~=2.0", "!=1.24.*", "==1.26.*"]),
    min_size=1,
    max_size=3,
)
VERSIONS = [f"{a}.{b}.{c}" for a in range(4) for b in range(28) for c in range(5)][1:]


@given(CLAUSES, CLAUSES)
def test_two_requirements_agree_exactly_if_packaging_finds_a_version_for_both(ours, theirs):
    both = SpecifierSet(",".join([*ours, *theirs]))
    agrees = Requirement("numpy", ours).agrees_with([Requirement("numpy", theirs)])
    assert agrees == any(both.filter(VERSIONS))
