"""`import tensorflow` holds the stack against the machine's cards and driver."""

import json
import shutil
import tarfile

import pytest

from rubies import ROOT
from standins.driver import GTX_680, GTX_1080, QUADRO_K620, RTX_2080, RTX_3090, RTX_5090
from standins.environment import STACK, Environment
from tfgpu_cli import data
from tfgpu_stack import stack

SERVES = {"cards": {"6.1": "525.60.13", "7.5": "525.60.13"}, "machines": ["none", "wsl2"]}
REQUEST = {"capabilities": ["6.1"], "driver": "550.54", "virtual": None, "tensorflow": None}
GROWTH = "import os, tensorflow; print(os.environ.get('TF_FORCE_GPU_ALLOW_GROWTH'))"


@pytest.fixture
def pascal(whole):
    """An environment of `setup` that serves 6.1 and 7.5."""
    whole.describe(serves=SERVES, made_by="setup")
    return whole


def error(run):
    """Returns the message of the import's error."""
    assert run.returncode == 1 and "StackError: " in run.stderr, run.stderr
    return run.stderr.partition("StackError: ")[2]


def is_quiet(run):
    return (run.returncode, run.stderr) == (0, "")


def kernel_files(root, files):
    """Returns a program that imports TensorFlow on a machine whose kernel shows these files."""
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return f"from tfgpu_stack import machine; machine.ROOT = {str(root)!r}; import tensorflow"


def test_a_card_that_is_served_hears_nothing(pascal, cards):
    assert is_quiet(pascal.python(**cards.variables(GTX_1080, GTX_1080)))


def test_another_card_raises_with_the_command_of_setup(pascal, cards):
    said = error(pascal.python(**cards.variables(RTX_3090)))
    assert "not for the GeForce RTX 3090 (compute capability 8.6)" in said
    assert f"\n  tfgpu setup --venv '{pascal.folder}' --with-cc=8.6\n" in said


def test_an_old_driver_raises(pascal, cards):
    said = error(pascal.python(**cards.variables(GTX_1080, driver="470.256.02")))
    assert "needs driver 525.60.13 or later, and this is 470.256.02" in said
    assert "--with-cc=6.1 --driver=470.256.02\n" in said


def test_an_export_raises_with_a_command_that_serves_the_whole_team(whole, cards):
    whole.describe(serves=SERVES, request=REQUEST | {"tensorflow": ">=2.4"}, cuda_extra=True)
    options = "--with-cc=6.1,8.6 --driver=535.183.01 '--tensorflow=>=2.4' --cuda-extra"
    said = error(whole.python(**cards.variables(RTX_3090)))
    assert f"\n  tfgpu export ./tfgpu-stack {options}\n" in said


class Keg(Environment):
    """A keg's Python, with what the tap's own data says that a stack serves."""

    def __init__(self, path, stack_id, **plan):
        super().__init__(path / "libexec")
        self.add_tensorflow()
        self.add_cuda()
        self.add_stack()
        shutil.copytree(self.site / "nvidia/cublas/lib", self.folder / "cuda/lib")
        text = data.load("packages")["stacks"][stack_id]["files"]["tfgpu_stack/stack.json"]
        self.facts = {
            key: value
            for key, value in json.loads(text).items()
            if key in ("serves", "memory_growth", "on_request")
        }
        self.describe(**self.facts)
        plan = {"formula": "tensorflow-gpu", "stack": STACK["id"], "oldest_driver": "418.39"} | plan
        (path / "tfgpu-plan.json").write_text(json.dumps(plan))


def test_a_keg_and_its_venv_raise_with_their_commands(whole, cards, tmp_path):
    keg = Keg(tmp_path / "keg", "2.3.4-cuda10.1", capabilities=["6.1"])
    assert is_quiet(keg.python(**cards.variables(GTX_1080)))
    assert is_quiet(keg.python(**cards.variables(RTX_2080)))
    reinstall = "\n  brew reinstall tensorflow-gpu --with-cc=8.6"
    assert f"{reinstall}\n" in error(keg.python(**cards.variables(RTX_3090)))

    whole.describe(**keg.facts)
    marker = {"stack": STACK["id"], "keg": str(tmp_path / "keg"), "formula": "tensorflow-gpu"}
    (whole.folder / "tfgpu-venv.json").write_text(json.dumps(marker))
    said = error(whole.python(**cards.variables(RTX_3090)))
    assert f"{reinstall} && brew tfgpu venv '{whole.folder}' --formula tensorflow-gpu\n" in said


@pytest.mark.parametrize(
    ("formula", "variable"),
    [("tensorflow-gpu", ""), ("tensorflow-gpu@2.10", "HOMEBREW_TFGPU_FORWARD_COMPATIBLE=1 ")],
)
def test_a_keg_names_forward_compatibility_only_if_it_keeps_to_its_release(
    cards, tmp_path, formula, variable
):
    keg = Keg(tmp_path / "keg", "2.10.1-cuda11.8", capabilities=["8.6"], formula=formula)
    said = error(keg.python(**cards.variables(RTX_5090)))
    assert f"\n  {variable}brew reinstall {formula} --with-cc=12.0\n" in said
    assert ("NVIDIA does not support" in said) == bool(variable)


def test_setup_and_a_pinned_export_name_forward_compatibility_where_a_card_needs_it(whole, cards):
    def advice(card, **description):
        whole.describe(serves=SERVES, on_request=["12.0"], **description)
        return error(whole.python(**cards.variables(card)))

    option = " --forward-compatible\n"
    assert option in advice(RTX_5090, made_by="setup")
    assert option not in advice(RTX_3090, made_by="setup")
    pinned = REQUEST | {"tensorflow": "2.10"}
    assert option in advice(RTX_5090, request=pinned)
    assert option in advice(RTX_3090, request=pinned | {"capabilities": ["12.0"]})
    assert option not in advice(RTX_5090, request=REQUEST)


def test_a_wheel_that_was_not_adapted_does_not_serve_3_0(cards, tmp_path):
    keg = Keg(tmp_path / "keg", "2.2.3-cuda10.1", capabilities=["6.1"])
    assert "--with-cc=3.0" in error(keg.python(**cards.variables(GTX_680, driver="470.256.02")))


def test_a_source_build_serves_only_the_cards_that_it_has_code_for(cards, tmp_path):
    keg = Keg(
        tmp_path / "keg", "2.16.2-cuda12.3-source", capabilities=["6.0", "8.0"], route="source"
    )
    assert is_quiet(keg.python(**cards.variables(GTX_1080, RTX_3090)))
    assert "capability 7.5" in error(keg.python(**cards.variables(RTX_2080)))


def test_a_keg_for_the_cpu_alone_minds_no_card(cards, tmp_path):
    keg = Keg(tmp_path / "keg", "2.3.4-cuda10.1", capabilities=[])
    assert is_quiet(keg.python(**cards.variables(RTX_3090)))


def test_a_second_import_raises_again_and_no_import_error_hides_it(pascal, cards):
    program = """
for _ in range(2):
    try:
        import tensorflow
    except ImportError:
        pass
    except RuntimeError as error:
        print(type(error).__name__)
import os
os.environ["CUDA_VISIBLE_DEVICES"] = "-1"
import tensorflow
"""
    run = pascal.python(program, **cards.variables(RTX_3090))
    assert (run.returncode, run.stdout) == (0, "StackError\nStackError\n")


@pytest.mark.parametrize(
    "variables",
    [
        {"CUDA_VISIBLE_DEVICES": ""},
        {"CUDA_VISIBLE_DEVICES": "-1"},
        {"CUDA_VISIBLE_DEVICES": "NoDevFiles"},
        {"CUDA_VISIBLE_DEVICES": "1,0"},
        {"TFGPU_SKIP_CHECKS": "1"},
        {"STANDIN_CARDS": ""},
        {"STANDIN_NVML_STATUS": "9"},
        {"STANDIN_NVML_STATUS": "999", "STANDIN_CUDA_STATUS": "999"},
        {"LD_LIBRARY_PATH": ""},
    ],
    ids=str,
)
def test_it_goes_on_with_no_card_in_use_when_told_to_and_when_it_cannot_tell(
    pascal, cards, variables
):
    assert is_quiet(pascal.python(**cards.variables(RTX_3090) | variables))


@pytest.mark.parametrize(
    "variables",
    [
        {"TFGPU_SKIP_CHECKS": "0"},
        {"CUDA_VISIBLE_DEVICES": "0,-1"},
        {"CUDA_VISIBLE_DEVICES": "GPU-8932f937"},
        {"STANDIN_NVML_STATUS": "999"},
    ],
    ids=str,
)
def test_these_do_not_turn_the_check_off(pascal, cards, variables):
    assert "capability 8.6" in error(pascal.python(**cards.variables(RTX_3090) | variables))


def test_of_unlike_cards_only_those_count_that_cuda_shows_in_its_own_order(pascal, cards):
    both = cards.variables(GTX_1080, RTX_3090)
    assert "name them in CUDA_VISIBLE_DEVICES" in error(pascal.python(**both))
    assert "capability 8.6" in error(pascal.python(**both, CUDA_VISIBLE_DEVICES="0"))
    assert is_quiet(pascal.python(**both, CUDA_VISIBLE_DEVICES="1"))


def test_a_small_card_counts_only_where_tensorflow_would_use_it(pascal, cards):
    both = cards.variables(QUADRO_K620, GTX_1080)
    assert is_quiet(pascal.python(**both))
    assert "K620" in error(pascal.python(**both, TF_MIN_GPU_MULTIPROCESSOR_COUNT="3"))
    assert "K620" in error(pascal.python(**both, CUDA_VISIBLE_DEVICES="1"))


@pytest.mark.parametrize("machine", [[GTX_1080], [GTX_1080, RTX_2080]])
def test_cuda_is_not_started_in_the_program(pascal, cards, machine):
    run = pascal.python("import os, tensorflow; print(os.getpid())", **cards.variables(*machine))
    assert cards.callers("nvmlInit") == [run.stdout.strip()]
    assert run.stdout.strip() not in cards.callers("cuInit")
    assert len(cards.callers("cuInit")) == len(machine) - 1


def test_windows_numbers_its_drivers_in_its_own_way(pascal, cards, tmp_path):
    program = kernel_files(
        tmp_path / "root", {"proc/sys/kernel/osrelease": "5.15.167.4-microsoft-standard-WSL2"}
    )
    for driver in ("525.1", "528.33", "581.57"):
        assert is_quiet(pascal.python(program, **cards.variables(GTX_1080, driver=driver)))
    old = cards.variables(GTX_1080, driver="522.06")
    assert "needs driver" in error(pascal.python(program, **old))


def test_a_newer_libcuda_counts_on_a_card_that_takes_it(pascal, cards):
    (cards.folder / "libcuda.so.1").rename(cards.folder / "libcuda.so.535.183.01")
    (cards.folder / "libcuda.so.1").symlink_to("libcuda.so.535.183.01")
    old_module = cards.variables(RTX_2080, driver="470.256.02")
    assert is_quiet(pascal.python(**old_module))
    assert "`compat`" in error(pascal.python(**old_module, STANDIN_CUDA_STATUS="804"))


def test_a_driver_that_tensorflow_cannot_use_raises(pascal, cards):
    machine = cards.variables(GTX_1080)
    updated = {"STANDIN_NVML_STATUS": "18", "STANDIN_CUDA_STATUS": "803"}
    assert "sudo reboot" in error(pascal.python(**machine | updated))

    (cards.folder / "stubs").mkdir()
    (cards.folder / "libcuda.so.1").rename(cards.folder / "stubs/libcuda.so.1")
    assert "NVIDIA_DRIVER_CAPABILITIES" in error(pascal.python(**machine))
    with_stubs = {"LD_LIBRARY_PATH": f"{cards.folder}/stubs:{cards.folder}"}
    assert "toolkit's stub" in error(pascal.python(**machine | with_stubs))


@pytest.fixture
def boot(tmp_path):
    """Returns the program for a machine whose kernel has this boot id and driver."""

    def program(boot_id="1", driver="535.183.01"):
        files = {
            "proc/sys/kernel/random/boot_id": boot_id,
            "proc/driver/nvidia/version": f"NVRM version: NVIDIA UNIX Kernel Module  {driver}  Sun",
        }
        return kernel_files(tmp_path / "root", files)

    return program


def test_the_driver_is_asked_again_only_when_the_machine_has_changed(pascal, cards, boot):
    for _ in range(3):
        assert is_quiet(pascal.python(boot(), **cards.variables(GTX_1080, RTX_2080)))
    assert len(cards.callers("nvmlInit")) == len(cards.callers("cuInit")) == 1
    old_driver = cards.variables(GTX_1080, driver="470.256.02")
    assert "needs driver" in error(pascal.python(boot(driver="470.256.02"), **old_driver))
    assert is_quiet(pascal.python(boot(), **cards.variables(GTX_1080)))
    assert "8.6" in error(pascal.python(boot(boot_id="2"), **cards.variables(RTX_3090)))


def test_a_remembered_or_damaged_answer_stops_no_program(pascal, cards, boot):
    error(pascal.python(boot(), **cards.variables(RTX_3090)))
    assert is_quiet(pascal.python(boot(), **cards.variables(GTX_1080)))
    (file,) = cards.folder.glob("tfgpu-*/cards-*.json")
    for damage in ("", "[]", '{"format": 2}'):
        file.write_text(damage)
        assert is_quiet(pascal.python(boot(), **cards.variables(GTX_1080)))


def test_a_folder_that_others_can_write_is_not_believed(pascal, cards, boot):
    assert is_quiet(pascal.python(boot(), **cards.variables(GTX_1080)))
    (folder,) = cards.folder.glob("tfgpu-*")
    folder.chmod(0o777)
    assert "8.6" in error(pascal.python(boot(), **cards.variables(RTX_3090)))


CPU_BUILD = {"tensorflow/python/platform/build_info.py": "is_cuda_build = False"}


@pytest.mark.parametrize(
    ("damage", "cause", "command"),
    [
        (lambda env: env.add(CPU_BUILD), "a build without CUDA", "tfgpu setup"),
        (lambda env: env.add_tensorflow("2.2.0"), "the CUDA here is for", "tfgpu setup"),
        (
            lambda env: (env.site / "nvidia/cublas/lib/libcudnn.so.9").unlink(),
            "libcudnn.so.9 has been removed",
            "tfgpu setup",
        ),
        (
            lambda env: env.add({"nvidia/cublas/lib/libcudnn.so.9": "cut short"}),
            "libcudnn.so.9 does not load",
            "-m tfgpu_stack verify",
        ),
    ],
    ids=["cpu-build", "other-release", "missing-library", "broken-library"],
)
def test_a_fall_back_to_the_cpu_raises_only_where_there_is_a_card(
    pascal, cards, damage, cause, command
):
    damage(pascal)
    said = error(pascal.python(**cards.variables(GTX_1080)))
    assert cause in said and command in said
    for machine in (cards.variables(), cards.variables(GTX_1080) | {"TFGPU_SKIP_CHECKS": "1"}):
        run = pascal.python(**machine)
        assert run.returncode == 0 and cause in run.stderr


def test_a_fault_that_leaves_the_card_in_use_is_only_told(whole, cards):
    whole.describe(serves=SERVES, libraries=[*STACK["libraries"], "libnccl.so.2"])
    whole.record("numpy", "1.0.0")
    run = whole.python(**cards.variables(GTX_1080))
    assert run.returncode == 0 and "libnccl.so.2" in run.stderr and "numpy 1.0.0" in run.stderr


def test_a_description_that_names_no_cards_serves_any(whole, cards):
    assert is_quiet(whole.python(**cards.variables(RTX_3090)))


def test_a_damaged_list_of_cards_is_told_and_stops_nothing(whole, cards):
    whole.describe(serves={"cards": ["6.1"]})
    run = whole.python(**cards.variables(RTX_3090))
    assert run.returncode == 0 and "damaged `serves`" in run.stderr


def test_memory_growth_is_set_only_where_the_release_needs_it_on_the_card(cards, tmp_path):
    def growth(keg, card, **variables):
        return keg.python(GROWTH, **cards.variables(card), **variables).stdout.strip()

    old = Keg(tmp_path / "old", "1.15.5-cuda10.0", capabilities=["6.1"])
    assert growth(old, RTX_2080) == growth(old, RTX_2080, TFGPU_SKIP_CHECKS="1") == "true"
    assert growth(old, RTX_2080, TF_FORCE_GPU_ALLOW_GROWTH="false") == "false"
    assert growth(old, GTX_1080) == "None"
    assert growth(Keg(tmp_path / "new", "2.14.1-cuda11.8"), RTX_2080) == "None"


def test_every_description_of_the_last_release_still_opens(tmp_path):
    with tarfile.open(ROOT / "tests/released/f5e6e94/tap.tar.xz") as tap:
        (name,) = [name for name in tap.getnames() if name.endswith("lib/data/packages.json")]
        released = json.load(tap.extractfile(name))["stacks"]
    path = tmp_path / "tfgpu_stack/stack.json"
    path.parent.mkdir()
    for stack_id, package in released.items():
        path.write_text(package["files"]["tfgpu_stack/stack.json"])
        found = stack.find(str(tmp_path))
        assert (found.id, found.serves, found.needs_proof) == (stack_id, None, False)
