"""The cause that the doctor finds in a log."""

import itertools
import json
import random
import re

import pytest

import pastes
from tfgpu_cli import text
from tfgpu_cli.doctor import log

SAMPLES = {file: (content, expected["cause"]) for file, content, expected in pastes.samples("logs")}
FAILING = [content for content, cause in SAMPLES.values() if cause != "healthy"]
NOISE = SAMPLES["tf2.15-startup.txt"][0]
NOISE_WITHOUT_GPU = "".join(NOISE.splitlines(keepends=True)[:-1])
SMI = "| NVIDIA-SMI 470.57.02    Driver Version: 470.57.02    CUDA Version: 11.4 |\n"


def on(card, capability):
    """Returns the line with which TensorFlow takes a card into use."""
    return (
        "I gpu_device.cc:1] Created device /job:localhost/replica:0/task:0/device:GPU:0 "
        f"with 7000 MB memory:  -> device: 0, name: {card}, pci bus id: 0000:01:00.0, "
        f"compute capability: {capability}\n"
    )


def opened(library):
    return f"I dso_loader.cc:44] Successfully opened dynamic library {library}\n"


def causes(content):
    return [cause.id for cause in log.diagnose(text.plain(content)).causes]


def evidence(content):
    return log.diagnose(text.plain(content)).causes[0].evidence


T4 = on("Tesla T4", "7.5")
GTX_970 = on("NVIDIA GeForce GTX 970", "5.2")
A100 = on("NVIDIA A100-SXM4-40GB", "8.0")


@pytest.mark.parametrize("file", SAMPLES)
def test_a_sample_in_every_form(file):
    content, cause = SAMPLES[file]
    forms = {name: text.decode(save(content)) for name, save in pastes.FORMS.items()}
    forms |= {
        "wrapped": re.sub(r"(.{40,70}) ", "\\1\n", content),
        "after noise": NOISE_WITHOUT_GPU + content,
    }
    assert {name: causes(form) for name, form in forms.items()} == {name: [cause] for name in forms}


# Other wordings, cards and releases than the samples have.
OTHERS = {
    "healthy": [
        f"{T4}Epoch 1/2\n10/10 - 2s 9ms/step - loss: 0.31 - mean_absolute_error: 0.2\n"
        "test error: 0.05",
        "Num GPUs Available:  2",
        f"{T4}Executing op MatMul in device /job:localhost/replica:0/task:0/device:GPU:0",
        f"{T4}1 Physical GPUs, 1 Logical GPUs\nAdding visible gpu devices: 0\n"
        " input_1 (InputLayer) [(None, 3)] 0 []",
        opened("libcudart.so.10.0") + T4,
        opened("libcudart.so.11.0") + on("NVIDIA RTX A6000", "8.6"),
        f"TensorFlow version: 1.15.5+nv22.12\n{A100}",
        f"TensorFlow version: 1.15.5\n{opened('libcudart.so.11.0')}{A100}",
        f"It will be removed in TensorFlow 2.0.\n{on('NVIDIA GeForce RTX 4090', '8.9')}",
        f"tensorflow==2.19.0\n{GTX_970}loss: 0.25",
        "W a.cc:64] Could not load dynamic library 'libnvinfer.so.6'; dlerror: "
        f"libnvrtc.so.10.2: cannot open shared object file\n{NOISE}",
        "Allocator (GPU_0_bfc) ran out of memory trying to allocate 2.1GiB with "
        f"freed_by_count=0. The caller indicates that this is not a failure\n{NOISE}",
        f"Could not find cuda drivers on your machine\n{NOISE}",
    ],
    "unknown": [
        "Epoch 1/5\nloss: 0.3",
        f"{NOISE}ValueError: shapes (3,) and (4,) differ",
        f"Segmentation fault\n{NOISE}",
        "TF-TRT Warning: Could not find TensorRT\n[]\n",
        f"{NOISE}Failed to get convolution algorithm. This is probably",
        "compute capability: 8.6\nLoaded cuDNN version 92400\nNo algorithm worked!",
        "compute capability: 6.1\nLoaded cuDNN version 91002\nNo algorithm worked!",
        "OOM when allocating tensor with shape[9] on /device:CPU:0 by allocator cpu",
        NOISE_WITHOUT_GPU,
        *(
            T4 + end
            for end in (
                "loss: nan - accuracy: 0.1",
                "Loss = NaN",
                "loss: inf",
                "Killed",
                "GPUs: []",
                "[]",
            )
        ),
        *(T4 + end for end in ("GPU available: False", "Num GPUs Available:  0", "No GPU found")),
        f"{T4}tf.Tensor([nan nan], shape=(2,))",
        f'{T4}  File "train.py", line 3, in <module>',
        f"{T4}Process finished with exit code -1073741819",
        f"{T4}W op_kernel.cc:1] Something new is amiss",
        NOISE.replace("\n", " ") + " ValueError: bad shape",
        *(
            f"failed call to cuInit: CUDA_ERROR_{code}"
            for code in ("NO_DEVICE", "UNKNOWN", "NOT_INITIALIZED")
        ),
        f"tensorflow==2.19.0\n{GTX_970}FileNotFoundError: data.csv",
        opened("libcublas.so.9.0") + on("Tesla V100-SXM2-16GB", "7.0") + "Blas GEMM launch failed",
        "ERROR: No matching distribution found for tensorflow-addons",
        "Retrying (Retry(total=0\nERROR: No matching distribution found for tensorflow",
    ],
    "card-newer-than-cuda": [
        opened("libcudart.so.10.1") + on("NVIDIA A30", "8.0"),
        f"{opened('cudart64_100.dll')}{on('NVIDIA GeForce RTX 4070', '8.9')}loss: 2.30",
        "successfully opened CUDA library libcublas.so.9.0 locally\n"
        + on("NVIDIA H100 PCIe", "9.0"),
        opened("libcudart.so.11.0")
        + on("NVIDIA GeForce RTX 5070", "12.0")
        + "CUDA_ERROR_INVALID_PTX",
        "- TensorFlow version (use command below): 1.14.0-gpu\n"
        "- GPU model and memory: 2xRTX 3080\n"
        "Internal: Blas xGEMM launch failed",
        "tensorflow-gpu=1.13.1, on an A100\n"
        "Could not create cudnn handle: CUDNN_STATUS_INTERNAL_ERROR",
        "CUDA 10.0, RTX A5000\nloss: nan",
        f">>> tf.__version__\n'2.18.0'\n{on('NVIDIA B200', '10.0')}",
    ],
    "capability-too-old": [
        f"{opened('libcudart.so.12')}GPU 0: Tesla K80 (UUID: GPU-1)",
        "TF 2.16.1 with a Tesla K40m\n[]",
    ],
    "no-kernel-image": [
        f"tensorflow    2.18.0\n{GTX_970}",
        "### TensorFlow version\n\ntf 2.17\n\nGPU: GTX 970\nJIT compilation failed.",
    ],
    "container-toolkit-missing": [
        'could not select device driver "nvidia" with capabilities: [[gpu]]'
    ],
    "container-lost-gpu": [
        "root@3f2a9c81d7e4:/app# nvidia-smi\nFailed to initialize NVML: Unknown Error"
    ],
    "extra-unresolvable": [
        "Because there is no version of tensorrt-libs==8.6.1 "
        "and tensorflow[and-cuda]==2.15.0 depends on it",
        'No matching distribution found for nvidia-nccl-cu12==2.19.3; extra == "and-cuda"',
    ],
    "driver-too-old": [f"{SMI}tensorflow-2.17.0.dist-info\nGPUs: []"],
    "driver-not-loaded": [
        "Could not load dynamic library 'libcuda.so.1'",
        "$ docker run --rm trainer\nCould not load dynamic library 'libcuda.so.1'",
        "$ docker run --gpus all trainer\n"
        "nvidia-container-cli: initialization error: nvml error: driver not loaded",
    ],
    "gpu-out-of-memory": [
        "Memory usage: 3407872 bytes free\nPossibly insufficient driver version: 535.5"
    ],
    "gpu-hidden": [
        f"{SMI}failed call to cuInit: CUDA_ERROR_NO_DEVICE",
        "failed call to cuInit: CUDA_ERROR_NO_DEVICE\n"
        "CUDA_VISIBLE_DEVICES is set to -1 - this hides all GPUs",
    ],
    "driver-stale-after-suspend": [f"{SMI}failed call to cuInit: UNKNOWN ERROR (999)"],
    "driver-library-missing": [f"{SMI}Could not load dynamic library 'libcuda.so.1'"],
    "cuda-after-fork": ["could not retrieve CUDA device count: CUDA_ERROR_NOT_INITIALIZED"],
    "cpu-only-build": [
        ">>> tf.test.is_built_with_cuda()\nFalse",
        "('is_cuda_build', False)",
        "PS C:\\work> py check.py\nTensorFlow 2.19.0\nNum GPUs Available: 0",
    ],
    "python-unsupported": [
        "Could not find a version that satisfies the requirement tensorflow-gpu==1.15"
    ],
    "nvidia-wheel-conflict": ["libtorch_cuda.so: undefined symbol: ncclCommInitRankConfig"],
    "keras-version": ["ImportError: `keras.optimizers.legacy` is not supported in Keras 3."],
    "ptxas-mismatch": ["INTERNAL: ptxas 12.4.99 has a bug that we think can affect XLA."],
}


@pytest.mark.parametrize("cause", OTHERS)
def test_other_logs(cause):
    assert {content: causes(content) for content in OTHERS[cause]} == {
        content: [cause] for content in OTHERS[cause]
    }


def test_a_driver_that_the_log_shows_working_is_never_called_not_loaded():
    logs = [content for content in FAILING if causes(content) == ["driver-not-loaded"]]
    logs.append("UNKNOWN ERROR (303)")
    assert len(logs) > 2
    for proof in (SMI, T4, "kernel version seems to match DSO: 535.5.3\n"):
        assert not [content for content in logs if "driver-not-loaded" in causes(proof + content)]


def test_a_verdict_that_does_not_explain_the_failure_is_a_note():
    report = log.diagnose("tensorflow==2.19.0 on a GTX 970\nAttributeError: _ARRAY_API not found")
    assert [cause.id for cause in report.causes] == ["numpy-abi"]
    assert (
        "GTX 970 has compute capability 5.2, which the official TensorFlow 2.19 does not"
        in report.notes[0]
    )


# Lines that a healthy run prints too, and those that only continue a message or quote source code.
NEUTRAL = (
    r"(?:^|: )I(?:0000)? (?!.*Ignoring|.*not appear|.*No GPU)"
    r"|^(?:name|pciBusID|totalMemory|coreClock|version|INFO):"
    r"|^\s*$|^\$ |\bC:.*>|^Python 3|Physical|Unable to register|TF-TRT|NUMA|jit-compiled"
    r"|^ (?! File)|^  +(?!File)\S"
    r"|^(?:NumPy 2|versions of|Some module|Searched for|nvcc warning|Collecting|Node:|Detected at)"
    r"|^(?:<stack|\t|Using TensorFlow backend)|^(?:\(\w+\) )?user@\S+\$ |FutureWarning: "
)


def test_a_log_is_never_healthy_while_one_line_of_its_failure_is_left():
    chance = random.Random(1)
    assert causes(T4 + NOISE) == ["healthy"]
    for content in FAILING:
        failure = [line for line in content.splitlines() if not re.search(NEUTRAL, line)]
        assert failure, content
        lines = (NOISE + content).splitlines()
        for kept, share in itertools.product(failure, (0, 0.5, 0.9)):
            left = [line for line in lines if line == kept or chance.random() < share]
            rest = T4 + "\n".join(left)
            assert "healthy" not in causes(rest), rest


def test_letters_beyond_ascii_are_quoted_whole():
    line = "ImportError: /home/jos\u00e9/libtorch_cuda.so: undefined symbol: ncclCommRegister"
    assert evidence(f"\u6a21\u578b\n{line}\x1b[2J\a") == [line]


def test_the_root_cause_comes_first_wherever_it_stands_in_the_log():
    content = (
        "OOM when allocating tensor\n"
        "Loaded runtime CuDNN library: 8.0.5 but source was compiled with: 8.1.0."
    )
    assert causes(content) == ["cudnn-version-mismatch", "gpu-out-of-memory"]


def test_a_password_is_hidden_even_where_the_quote_is_cut_short_within_it():
    line = (
        "no kernel image is available".ljust(215, ".") + " https://s3cret-token-of-ann@example.org"
    )
    assert "s3cret" not in evidence(line + "." * 100)[0]


def test_the_telling_line_is_quoted_without_its_prefix():
    line = "Could not load dynamic library 'libcudnn.so.8'"
    assert evidence(f"{NOISE}12:00: W a/b.cc:60] {line}\nx") == [line]


TRACEBACK = """\
Traceback (most recent call last):
  File "train.py", line 3, in <module>
    import models
"""
CHAINED = "\nDuring handling of the above exception, another exception occurred:\n\n"


@pytest.mark.parametrize(
    ("content", "exception", "advice"),
    [
        (
            f"{TRACEBACK}%s",
            "ImportError: cannot import name 'to_categorical' from 'keras.utils'",
            "pip check",
        ),
        (
            f"{NOISE}{TRACEBACK}%s\nmake: *** [train] Error 1",
            "ModuleNotFoundError: No module named 'cv2'",
            "lacks",
        ),
        (
            f"{TRACEBACK}KeyError: 'a'\n{CHAINED}{TRACEBACK}%s",
            "ValueError: no such model",
            "your own code",
        ),
        (
            f"{TRACEBACK}%s\n{CHAINED}ImportError: {TRACEBACK}",
            "ImportError: libGL.so.1: cannot open",
            "pip check",
        ),
        (f"{TRACEBACK}%s\n---> 12 except ImportError:\n", "AssertionError", "your own code"),
        (
            f"{TRACEBACK}%s\n" + "10/10 - loss: 0.3\n" * 70_000,
            "[rank 1] TypeError: not a list",
            "your own code",
        ),
        (
            f"{TRACEBACK}%s",
            "tensorflow.errors.InternalError: stream did not block host",
            "nvidia-smi",
        ),
    ],
    ids=lambda value: value[-24:],
)
def test_an_unknown_exception_is_quoted_and_only_one_of_the_gpu_asks_for_nvidia_smi(
    content, exception, advice
):
    (cause,) = log.diagnose(content.replace("%s", exception)).causes
    assert (cause.id, cause.evidence) == ("unknown", [exception])
    assert advice in cause.fix
    assert ("nvidia-smi" in cause.fix) == (advice == "nvidia-smi")


def test_the_message_behind_a_graph_execution_error_is_quoted_too():
    head = "InvalidArgumentError: Graph execution error:"
    message = "logits and labels must be broadcastable"
    where = "  File \"a.py\", line 1\nNode: 'loss'"
    content = f"{TRACEBACK}{head}\n\n{where}\n{message}\n" + "\t [[{{node loss}}]]"
    assert evidence(content) == [head, message]


def test_garbled_text_always_gets_an_answer_with_a_fix():
    chance = random.Random(1)
    for _ in range(150):
        found = log.diagnose(text.plain(text.decode(pastes.garbled("logs", chance)))).causes
        assert json.loads(json.dumps(found[0]._asdict()))["fix"]
