"""Real installs of the committed tap's Linux wheel stacks, which take gigabytes each.

Run one with `make test-install ARGS='-k 2.16'`.
"""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from rubies import ROOT
from standins import driver, library, packages
from standins.homebrew import TAP
from standins.world import real

pytestmark = pytest.mark.install

STACKS = json.loads((ROOT / "lib/data/verdicts.json").read_text())["stacks"]
WHEELS = [
    stack
    for stack in STACKS
    if (stack["route"], stack["os"]) == ("wheel", "linux") and stack["libraries"] != "archives"
]
DEFAULTS = {
    "12.0": "2.22.1-cuda12.9",
    "10.0": "2.21.0-cuda12.9",
    "9.0": "2.22.1-cuda12.5",
    "5.2": "2.16.2-cuda12.3",
    "3.5": "2.14.1-cuda11.8",
}
LINKED_TO_DRIVER = "1.13.1-cuda10.0"
ON_A_RUNTIME = "1.15.5-cuda11.8"
FIRST_USE_IS_SOUND = {"name": "cuDNN at first use", "fault": None}
NO_GPU = {"HOMEBREW_TFGPU_NO_GPU": "1"}
HAS_GPU = os.path.exists("/dev/nvidiactl")

TRAIN = """
import tempfile, numpy as np, tensorflow as tf
model = tf.keras.Sequential([tf.keras.layers.Dense(1, input_shape=(2,))])
model.compile(optimizer="sgd", loss="mse")
x = np.linspace(-1, 1, 2048, dtype="float32").reshape(-1, 2)
before = model.evaluate(x, x.sum(1), verbose=0)
model.fit(x, x.sum(1), epochs=1, verbose=0)
assert model.evaluate(x, x.sum(1), verbose=0) < before

# HDF5 rests on h5py's version, and Keras 2's SavedModel on protobuf's.
names = ["model.h5"]
if not tf.__version__.startswith("1."):
    names.append("model.keras" if hasattr(tf.keras, "ops") else "model")
with tempfile.TemporaryDirectory() as folder:
    for name in names:
        model.save(folder + "/" + name)
        # Keras 3 cannot compile from HDF5, and 2.0 and 2.1 cannot predict with a SavedModel that
        # is not compiled.
        loaded = tf.keras.models.load_model(folder + "/" + name, compile=name == "model")
        assert np.allclose(loaded.predict(x, verbose=0), model.predict(x, verbose=0))
print("learned")
"""

TRAIN_WITH_SLIM = """
import numpy as np, tensorflow as tf
import tensorflow.contrib.slim as slim
from tfgpu_stack.tf1 import runtime
images = tf.placeholder(tf.float32, (4, 8, 8, 1))
features = slim.flatten(slim.conv2d(images, 2, 3, normalizer_fn=slim.batch_norm))
loss = tf.reduce_mean(tf.square(slim.fully_connected(features, 1, activation_fn=None) - 9))
step = tf.train.GradientDescentOptimizer(0.001).minimize(loss)
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    batch = {images: np.random.RandomState(0).rand(4, 8, 8, 1)}
    losses = [session.run([loss, step], batch)[0] for _ in range(10)]
assert losses[-1] < losses[0], losses
print(tf.__version__, runtime.version())
"""

TENSORBOARD = """
import importlib.util
if importlib.util.find_spec("tensorboard"):
    import tensorboard.main
"""

AS_WITH_PIP = """
import ctypes, sys, tensorflow as tf
print(int(tf.load_op_library({op!r}).twice(21)))
print(float(tf.function(lambda x: x * x, jit_compile=True)(tf.constant(3.0))))
nccl = ctypes.CDLL(sys.prefix + "/cuda/lib/libnccl.so.2")
print(nccl.ncclGetVersion(ctypes.byref(ctypes.c_int())))
"""

LIST_A_GPU = """
import tensorflow as tf
print(len(tf.config.experimental.list_physical_devices("GPU")))
mapped = {line.split()[-1] for line in open("/proc/self/maps")}
print(*(path for path in mapped if "/libcu" in path or "/libnv" in path))
"""


@pytest.fixture
def brew(homebrew):
    """A HOMEBREW_CACHE of the user's is used, and left as it is."""
    passed_on = ("HOMEBREW_PIP", "HOMEBREW_TFGPU_C", "HOMEBREW_CACHE")
    homebrew.use(
        ROOT, {name: value for name, value in os.environ.items() if name.startswith(passed_on)}
    )
    yield homebrew
    homebrew.remove_kegs()
    # NVIDIA's packages are shared between stacks, and stay. Each TensorFlow is 2 GB of its own.
    cache = homebrew.folder / "cache/tfgpu--uv"
    if cache.exists():
        subprocess.run(
            [
                shutil.which("uv"),
                "cache",
                "clean",
                "-q",
                "--cache-dir",
                cache,
                "tensorflow",
                "tensorflow-gpu",
            ],
            check=True,
        )
        homebrew.own(cache)


@pytest.mark.parametrize(("card", "stack"), DEFAULTS.items())
def test_a_card_gets_a_wheel_whose_libraries_have_all_that_they_open(brew, card, stack, tmp_path):
    brew("install", "tensorflow-gpu", f"--with-cc={card}")
    assert_works(brew, "tensorflow-gpu", stack, tmp_path)
    if not HAS_GPU:
        assert "TensorFlow found no usable GPU" in brew.refuses("test", "tensorflow-gpu")


@pytest.mark.parametrize(
    "stack",
    [
        stack
        for stack in WHEELS
        if stack["id"] not in (LINKED_TO_DRIVER, ON_A_RUNTIME, *DEFAULTS.values())
    ],
    ids=lambda stack: stack["id"],
)
def test_a_stack_installs_from_its_lock_and_computes(brew, stack, tmp_path):
    formula = "tensorflow-gpu@" + stack["tensorflow"].rpartition(".")[0]
    assert (
        "is damaged"
        not in brew("install", formula, "--with-cc=7.5", f"--with-cuda={stack['cuda']}").output
    )
    assert_works(brew, formula, stack["id"], tmp_path)


def test_tensorflow_1_on_a_new_card_trains_in_the_keg_and_in_a_venv(brew, open_folder, tmp_path):
    formula = "tensorflow-gpu@1.15"
    said = " ".join(brew("install", formula, "--with-cc=8.9").output.split())
    assert "runs unchanged on the compiled libraries of 2.5.3" in said
    assert brew.plan(formula)["runtime"] == "2.5.3"
    assert_works(brew, formula, ON_A_RUNTIME, tmp_path)
    assert brew.python(TRAIN_WITH_SLIM, formula) == "1.15.5 2.5.3"
    verified = brew("tfgpu", "verify", formula, env=NO_GPU).output
    assert "the kernels are those of 2.5.3" in verified
    findings = brew("tfgpu", "doctor", "--json", check=False).stdout
    assert json.loads(findings) and "damaged-install" not in findings

    venv = open_folder() / "venv"
    brew("tfgpu", "venv", venv, "--formula", formula)
    python = venv / "bin/python"
    assert subprocess.check_output([python, "-c", TRAIN_WITH_SLIM], text=True) == "1.15.5 2.5.3\n"
    subprocess.run([python, "-m", "pip", "check"], check=True)


def test_an_upgrade_repairs_the_first_releases_keg_of_2_14(brew, released_tap):
    brew.update(released_tap)
    brew("install", "tensorflow-gpu", "--with-cc=3.5")
    brew.update(ROOT)
    assert "libnvrtc.so: cannot open" in brew.refuses("tfgpu", "verify", env=NO_GPU)
    brew("upgrade", "tensorflow-gpu")
    assert (brew.plan()["stack"], brew.plan()["capabilities"]) == ("2.14.1-cuda11.8", ["3.5"])
    assert FIRST_USE_IS_SOUND in probe_on_the_cpu(brew, "tensorflow-gpu")["libraries"]


def assert_works(brew, formula, stack, tmp_path):
    assert brew.plan(formula)["stack"] == stack
    report = probe_on_the_cpu(brew, formula)
    assert stack.startswith(report["tensorflow"] + "-")
    assert FIRST_USE_IS_SOUND in report["libraries"]
    said = brew("test", formula, env=NO_GPU).output
    assert "ok      CUDA libraries load from the keg" in said and "ok      MatMul" in said
    assert brew.python(TRAIN + TENSORBOARD, formula) == "learned"

    # A second opinion: TensorFlow lists a card only if its own loader finds every library.
    if not stack.startswith("1."):
        count, loaded = brew.python(
            LIST_A_GPU, formula, {"LD_LIBRARY_PATH": str(driver.build(tmp_path))}
        ).split("\n")
        outside = [
            path for path in loaded.split() if not Path(path).is_relative_to(brew.cellar.resolve())
        ]
        assert count == "1" and all(Path(path).parent == tmp_path for path in outside), outside


def probe_on_the_cpu(brew, formula, driver_folder=None):
    """The probe of `brew test`, in an environment that is empty but for the driver's folder."""
    keg = (brew.prefix / "opt" / formula).resolve()
    names = [f"--library={name}" for name in brew.plan(formula)["libraries"]]
    command = [
        keg / "bin/tf-python",
        "-B",
        ROOT / "lib/python/tfgpu_stack/probes",
        "placement",
        "--cpu",
        f"--keg={keg}",
        *names,
    ]
    environment = {}
    if driver_folder:
        environment["LD_LIBRARY_PATH"] = str(driver_folder)
    run = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    return json.loads(run.stdout.splitlines()[-1])


@pytest.fixture
def no_new_device():
    """Under root, NVIDIA's libcuda makes this device file even where there is no card."""
    yield
    if not HAS_GPU:
        Path("/dev/nvidiactl").unlink(missing_ok=True)


@pytest.mark.usefixtures("no_new_device")
@pytest.mark.parametrize("stack", [LINKED_TO_DRIVER])
def test_a_stack_that_is_linked_to_the_driver_computes_with_nvidias_own_library(
    brew, stack, tmp_path
):
    subprocess.run(
        ["micromamba", "create", "-qy", "-p", tmp_path / "env", "-c", "conda-forge", "cuda-compat"],
        check=True,
    )
    folder = next((tmp_path / "env").rglob("libcuda.so.1")).parent
    formula = "tensorflow-gpu@1.13"
    brew("install", formula, "--with-cc=6.1")
    assert brew.plan(formula)["stack"] == stack
    report = probe_on_the_cpu(brew, formula, folder)
    assert (
        report["tensorflow"] == "1.13.1"
        and report["libraries"]
        and len(report["devices"][0]["checks"]) >= 3
    )
    assert brew.python(TRAIN, formula, {"LD_LIBRARY_PATH": str(folder)}) == "learned"


def test_the_real_1_4_wheel_computes_with_stand_ins_for_nvidias_archives_and_driver(
    homebrew, new_world, tmp_path
):
    world = new_world()
    for file in ("cuda.yaml", "locks/1.4.1-cuda8.0.json"):
        (world.matrix / file).parent.mkdir(exist_ok=True)
        shutil.copy(ROOT / "matrix" / file, world.matrix / file)
    wheels = real("wheels.yaml")
    facts = real("cuda.yaml")
    binary = driver.wheel_library(tmp_path, "tensorflow-gpu==1.4.1", "3.6")
    libraries = driver.stubs_for(binary)
    toolkit = {f"lib64/{name}": data for name, data in libraries.items() if name.endswith(".8.0")}
    archives = {
        "cuda-8.0-linux": packages.self_extracting(
            {"run_files/cuda-linux64-rel.run": packages.self_extracting(toolkit)}
        ),
        "cudnn-6.0-cuda-8.0-linux": packages.tarball(
            {"cuda/include/cudnn.h": "", "cuda/lib64/libcudnn.so.6": libraries["libcudnn.so.6"]}
        ),
    }
    lock = (world.matrix / "locks/1.4.1-cuda8.0.json").read_text()
    for name, data in archives.items():
        stand_in = world.server.add_archive(name, data)
        lock = lock.replace(facts["archives"][name]["sha256"], stand_in["sha256"])
        facts["archives"][name] = stand_in
    (world.matrix / "locks/1.4.1-cuda8.0.json").write_text(lock)
    world.write("cuda.yaml", **facts)
    world.write(
        "wheels.yaml",
        tensorflow={"1.4.1": wheels["tensorflow"]["1.4.1"]},
        stacks={"1.4.1-cuda8.0": wheels["stacks"]["1.4.1-cuda8.0"]},
    )
    world.tfgpu("render", "--out", world.tap)

    homebrew.use(world.tap)
    homebrew("install", f"{TAP}/tensorflow-gpu", "--with-cc=3.0")
    if not HAS_GPU:
        assert "libcuda.so.1" in homebrew.refuses("tfgpu", "verify")
    (tmp_path / "libcuda.so.1").write_bytes(libraries["libcuda.so.1"])
    report = probe_on_the_cpu(homebrew, "tensorflow-gpu", tmp_path)
    assert (report["tensorflow"], len(report["devices"][0]["checks"])) == ("1.4.1", 3)
    assert {found["name"] for found in report["libraries"]} >= set(libraries) - {"libcuda.so.1"}

    homebrew("install", f"{TAP}/libtensorflow", "--with-cc=3.0")
    flags = [f"-I{library.PROGRAMS}", *library.pkg_config(homebrew.prefix / "opt/libtensorflow")]
    said = library.compile_and_run(
        '#include "matmul.c"', flags, tmp_path, env={"LD_LIBRARY_PATH": str(tmp_path)}
    )
    assert said == "1.4.1 [[22, 28], [49, 64]]"


def test_xla_nccl_and_a_custom_op_work_as_they_do_with_pip(brew, tmp_path):
    brew("install", "tensorflow-gpu", "--with-cc=8.6")
    flags = "from tensorflow import sysconfig\n"
    flags += "print(*sysconfig.get_compile_flags(), *sysconfig.get_link_flags())"
    source = ROOT / "tests/programs/twice_op.cc"
    built = tmp_path / "twice.so"
    subprocess.run(
        ["c++", "-w", "-shared", "-fPIC", source, "-o", built, *brew.python(flags).split()],
        check=True,
    )
    assert brew.python(AS_WITH_PIP.format(op=str(built))).split() == ["42", "9.0", "0"]
