"""The rehearsal driver's own rules, without TensorFlow.

Expected values are from NVIDIA's programming guide.
"""

import errno
import io
import platform
import signal
import struct
import subprocess
import sys

import pytest

import fatbins
from rubies import ROOT
from standins import packages
from standins.rehearsal import PTXAS
from tfgpu.measuring.kernels import fatbin
from tfgpu.measuring.kernels.span import Span
from tfgpu.measuring.rehearsal import images, judge, libraries, outcome
from tfgpu.model.capability import Capability

pytestmark = pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="for x86_64 Linux"
)

NO_BINARY = 209
INVALID_PTX = 218
NOT_SUPPORTED = 801


@pytest.fixture
def assembler(tmp_path):
    program = tmp_path / "ptxas"
    program.write_text(PTXAS + f'echo "$1 $3" >> "{tmp_path}/calls"\n')
    program.chmod(0o755)
    return images.Assembler([program], tmp_path / "assembled")


def cubin(number, interface=7, exact=False):
    """Return the header of a file of machine code, in that version of NVIDIA's ELF interface."""
    if interface == 8:
        flags = number << 8 | 0x2
        exact_flag = 0x8
    else:
        flags = number | 0x500
        exact_flag = 0x800
    if exact:
        flags |= exact_flag
    return struct.pack("<4s4xB39xI12x", b"\x7fELF", interface, flags)


def chosen(image, card, assembler):
    try:
        return str(images.load(image, Capability.parse(card), assembler).target)
    except images.RefusalError as refusal:
        return refusal.error


@pytest.mark.parametrize(
    ("sm", "ptx", "card", "expected"),
    [
        ([60, 70], [], "6.1", "6.0"),
        ([80, 86, 89], [], "8.6", "8.6"),
        ([61], [], "6.0", NO_BINARY),
        ([70], [], "8.0", NO_BINARY),
        ([60, 70], [90], "5.2", NO_BINARY),
        ([80], [86], "8.9", "8.0"),
        ([50], [70, 80, 120], "9.0", "8.0"),
        (["90a"], [], "9.0", "9.0"),
        (["100a"], [], "10.3", NO_BINARY),
        (["100f"], [], "10.3", "10.0"),
        (["100f"], [], "12.0", NO_BINARY),
        ([80], ["90a"], "9.0", "9.0"),
        ([80], [80, "90a"], "12.0", INVALID_PTX),
    ],
)
@pytest.mark.parametrize("compression", fatbins.COMPRESSIONS)
def test_a_card_gets_the_entry_that_nvidias_rules_give_it(
    assembler, sm, ptx, card, expected, compression
):
    assert chosen(fatbins.container(sm, ptx, compression=compression), card, assembler) == expected


@pytest.mark.parametrize("sample", ["twice-nvcc12.fatbin", "twice-nvcc13.fatbin"])
def test_containers_that_nvcc_wrote_are_judged_alike(assembler, sample):
    image = (ROOT / "tests/samples/kernels" / sample).read_bytes()
    expected = {"7.0": NO_BINARY, "7.5": "7.5", "8.6": "7.5", "9.0": "9.0", "10.3": "10.0"}
    assert {card: chosen(image, card, assembler) for card in expected} == expected
    entries = fatbin.single(Span.whole(io.BytesIO(image)))
    machine_code = [entry for entry in entries if not entry.is_ptx]
    assert machine_code
    for entry in machine_code:
        assert chosen(entry.code(), str(entry.capability), assembler) == str(entry.capability)


@pytest.mark.parametrize(
    ("image", "card", "expected"),
    [
        (cubin(80), "8.6", "8.0"),
        (cubin(86), "8.0", NO_BINARY),
        (cubin(90, exact=True), "9.0", "9.0"),
        (cubin(100, 8), "10.3", "10.0"),
        (cubin(100, 8, exact=True), "10.3", NO_BINARY),
        (b".version 8.0\n.target sm_75\n", "8.6", "8.6"),
        (b".version 8.0\n.target sm_90\n", "8.6", INVALID_PTX),
    ],
)
def test_bare_machine_code_and_ptx_are_judged_too(assembler, image, card, expected):
    assert chosen(image, card, assembler) == expected


def test_ptx_is_assembled_once_for_each_card_and_kernel(assembler, tmp_path):
    for card, kernel in [(90, "a"), (90, "a"), (90, "b"), (120, "a")]:
        images.load(fatbins.container(ptx=[80]), Capability.from_number(card), assembler, kernel)
    assert (tmp_path / "calls").read_text().splitlines() == [
        "--gpu-name=sm_90 --entry=a",
        "--gpu-name=sm_90 --entry=b",
        "--gpu-name=sm_120 --entry=a",
    ]


@pytest.mark.parametrize(("card", "version"), [("13.0", "8.5"), ("9.0", "99.0")])
def test_what_our_ptxas_is_too_old_for_is_not_held_against_the_stack(assembler, card, version):
    with pytest.raises(images.GapError):
        images.load(fatbins.container(ptx=[80], version=version), Capability.parse(card), assembler)


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory):
    driver = libraries.Interface("libcuda.so.1", (12, 5), ("cuStreamCreate", "cuCtxSynchronize"))
    runtime = libraries.Interface("libcudart.so.12", (12, 5))
    return libraries.build(driver, {"cudart": runtime}, tmp_path_factory.mktemp("libraries"))


@pytest.fixture
def call(stand_ins, assembler, tmp_path_factory):
    """Runs Python code with `cuda` and `cudart` loaded.

    It returns the numbers printed, and the driver's record.
    """
    preload = {"LD_PRELOAD": stand_ins.preload}

    def run(code, card="8.6", virtual_memory=True):
        card = Capability.parse(card)
        address = tmp_path_factory.mktemp("j") / "s"  # A socket's path has to be short.
        start = f"""from ctypes import *
cuda, _, cudart = [CDLL(path) for path in {[str(path) for path in stand_ins.libraries]}]
cuda.rehearsal_set_card({card.major}, {card.minor}, {virtual_memory}, {bytes(address)})
cudart.__cudaRegisterFatBinary.restype = c_void_p
out = c_long()
class Dim3(Structure):
    _fields_ = [(axis, c_uint) for axis in "xyz"]
def register(function, image):
    handle = c_void_p(cudart.__cudaRegisterFatBinary(image))
    cudart.__cudaRegisterFunction(handle, function, None, kernel)
kernel = b"_ZN3cub4some"
"""
        with judge.listening(address, card, assembler) as record:
            said = subprocess.check_output(
                [sys.executable, "-c", start + code], text=True, env=preload
            )
        return [int(word) for word in said.split()], record

    return run


def test_the_driver_answers_with_the_real_error(call):
    loads = [
        fatbins.container([80]),
        fatbins.container([70]),
        cubin(90),
        b".version 8.0\n.target sm_90\n",
    ]
    said, record = call(f"print(*[cuda.cuModuleLoadData(byref(out), image) for image in {loads}])")
    assert said == [0, NO_BINARY, NO_BINARY, INVALID_PTX]
    assert (record.accepted, len(record.refusals), record.gaps) == (1, 3, [])


def test_the_runtime_loads_a_registered_kernel_only_when_it_is_launched(call):
    containers = [fatbins.container([sm]) for sm in (80, 70, 60)]
    said, record = call(f"""
class Wrapper(Structure):
    _fields_ = [("magic", c_int), ("version", c_int), ("image", c_char_p)]
wrappers = [Wrapper(0x466243B1, 1, image) for image in {containers}]
for function, wrapper in enumerate(wrappers, 1):
    register(function, byref(wrapper))
print(cudart.cudaLaunchKernel(1), cudart.cudaLaunchKernel(2))
print(cudart.cudaGetLastError(), cudart.cudaGetLastError())
""")
    assert said == [0, NO_BINARY, NO_BINARY, 0]
    assert record.accepted == 1
    assert record.refusals == [
        "CUDA_ERROR_NO_BINARY_FOR_GPU: no kernel image is available for sm_86"
    ]


def test_a_launch_is_logged_with_the_sizes_that_nvccs_code_pushed(call, capfd):
    call(f"""image = {fatbins.container([80])}
register(1, image)
cudart.__cudaPushCallConfiguration(Dim3(7, 2, 1), Dim3(128, 1, 3), c_size_t(512), None)
grid, block, shared = Dim3(), Dim3(), c_size_t()
cudart.__cudaPopCallConfiguration(byref(grid), byref(block), byref(shared), byref(out))
cudart.cudaLaunchKernel(1, grid, block, None, shared)
""")
    assert (
        "launch _ZN3cub4some with grid 7,2,1, block 128,1,3 and 512 bytes" in capfd.readouterr().err
    )


@pytest.mark.parametrize(
    ("card", "versions", "from_ptx"), [("8.6", [80, 80], 0), ("12.0", [86, 120], 1)]
)
def test_a_kernels_attributes_name_the_code_that_the_card_loaded(call, card, versions, from_ptx):
    """ptxVersion and binaryVersion follow three sizes and two numbers."""
    code = f"""image, attributes = {fatbins.container([80], [70, 86])}, (c_int * 12)()
register(1, image)
cudart.cudaFuncGetAttributes(attributes, 1)
print(*attributes[8:10])"""
    said, record = call(code, card)
    assert (said, record.from_ptx) == (versions, from_ptx)


def test_a_3_0_card_has_the_limits_of_a_gtx_680_in_both_interfaces(call):
    """They are read by CUdevice_attribute, and by their offsets in CUDA 12's cudaDeviceProp."""
    limits = {
        1: 1024,
        5: 2**31 - 1,
        6: 65535,
        8: 49152,
        12: 65536,
        16: 8,
        39: 2048,
        81: 49152,
        97: 49152,
        106: 16,
    }
    code = f"""for number in {list(limits)}:
    cuda.cuDeviceGetAttribute(byref(out), number, 0)
    print(out.value)
properties = (c_int * 512)()
cudart.cudaGetDeviceProperties(properties, 0)
print(*[properties[offset // 4] for offset in (388, 624, 648)])"""
    assert call(code, "3.0")[0] == [*limits.values(), 8, 2048, 65536]


def test_the_runtime_tells_the_cards_memory_from_the_hosts(call):
    code = """cuda.cuMemAlloc(byref(out), c_size_t(64))
for pointer in (out, byref(out)):
    attributes = (c_int * 8)(9, 9)
    cudart.cudaPointerGetAttributes(attributes, pointer)
    print(*attributes[:2])"""
    assert call(code)[0] == [2, 0, 1, 0]


def test_only_the_first_copy_after_a_kernel_of_cubs_reads_as_a_count(call):
    code = f"""image = {fatbins.container([80])}
register(1, image)
def read():
    cuda.cuMemcpyDtoH(byref(out), byref(c_long(-5)), c_size_t(8))
    print(out.value)
cudart.cudaLaunch(1), read()
cuda.rehearsal_give_counts(), read()
cudart.cudaLaunch(1), read(), read()"""
    assert call(code)[0] == [-5, -5, 1, -5]


@pytest.mark.parametrize(
    ("other", "answer"), [("__cudaGetExportTableInternal", 12050), ("forwarder", -35)]
)
def test_a_built_in_runtime_is_redirected_before_its_library_starts(call, tmp_path, other, answer):
    source = f"""__attribute__((visibility("hidden"))) int {other}(void) {{ return 0; }}
__attribute__((visibility("hidden"))) int cudaRuntimeGetVersion(int *version) {{
  *version = -35;
  return 35;
}}
int version;
__attribute__((constructor)) static void start(void) {{ cudaRuntimeGetVersion(&version); }}"""
    path = tmp_path / "wheel.so"
    content = packages.library("wheel.so", source)
    path.write_bytes(content)
    assert call(f"print(c_int.in_dll(CDLL({str(path)!r}), 'version').value)")[0] == [answer]
    assert path.read_bytes() == content


@pytest.mark.parametrize(
    ("virtual_memory", "expected"), [(True, [1, 0, 0]), (False, [0, NOT_SUPPORTED, 0])]
)
def test_a_card_can_lack_virtual_memory_management(call, virtual_memory, expected):
    code = """cuda.cuDeviceGetAttribute(byref(out), 102, 0)
print(out.value, cuda.cuMemCreate(byref(out)))
print(cuda.cuMemAlloc_v2(byref(out), c_size_t(1 << 30)))"""
    assert call(code, virtual_memory=virtual_memory)[0] == expected


def test_a_damaged_image_is_a_gap_and_no_refusal(call):
    damaged = fatbins.container_of(bytes(64))
    _, record = call(f"assert cuda.cuModuleLoadData(byref(out), {damaged})")
    assert record.gaps
    assert not record.refusals


def test_the_machines_toolkit_is_hidden_from_a_program(stand_ins, tmp_path):
    """The kernel would call these names too long, so the answer shows who gave it."""
    source = "#include <errno.h>\n#include <unistd.h>\n"
    source += "int main(int n, char **a) { return access(a[1], 0) ? errno : 0; }"
    subprocess.run(
        ["cc", "-x", "c", "-o", tmp_path / "access", "-"], input=source, text=True, check=True
    )
    paths = ["/usr/local/cuda" + "x" * 5000, "/usr/" + "x" * 5000, "/usr"]
    runs = [
        subprocess.run([tmp_path / "access", path], env={"LD_PRELOAD": stand_ins.preload})
        for path in paths
    ]
    assert [run.returncode for run in runs] == [errno.ENOENT, errno.ENAMETOOLONG, 0]


LLVM = (
    "LLVM ERROR: PTX version 8.5 does not support target 'sm_100a'. "
    "Minimum required PTX version is 8.6."
)
VMM = "Device 0 does not support CUDA Virtual Memory Management (VMM)."


@pytest.mark.parametrize(
    ("status", "log", "record", "virtual_memory", "failure"),
    [
        (-signal.SIGABRT, LLVM, {}, True, "PTX version 8.5 does not support target 'sm_100a'"),
        (1, VMM, {}, False, "does not support CUDA Virtual Memory Management (VMM)"),
        (
            0,
            "",
            {"accepted": 9, "refusals": ["refused, and ignored"]},
            True,
            "refused, and ignored",
        ),
        (1, VMM, {}, True, None),
        (-signal.SIGSEGV, "", {"accepted": 9}, True, None),
        (-signal.SIGALRM, LLVM, {}, True, None),
        (-signal.SIGKILL, LLVM, {}, True, None),
        (1, "ptxas too old\nwrite: No space left on device", {}, True, None),
        (1, "ptxas too old\nrehearsal: workload Keras fit\nInternalError", {}, True, None),
        (1, "", {"refusals": ["refused"], "gaps": ["no ptxas"]}, True, None),
        (0, "", {}, True, None),
    ],
)
def test_only_the_stacks_own_errors_are_failures(status, log, record, virtual_memory, failure):
    result = outcome.read(status, log, judge.Record(**record), virtual_memory)
    assert (result.passed, result.failure, bool(result.gap)) == (False, failure, not failure)
