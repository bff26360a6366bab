"""`verify` on the machine of a colleague who has cloned a project with an export."""

import json

import pytest

from standins import driver
from standins.environment import STACK
from standins.packages import library
from tfgpu_stack import team
from tfgpu_stack.stack import Stack

REQUEST = {"capabilities": ["8.9"], "driver": "550.54", "virtual": None, "tensorflow": None}
NVML = """#include <stdlib.h>
#include <string.h>
int nvmlInit_v2(void) { return 0; }
int nvmlSystemGetDriverVersion(char *version, unsigned size) { return !strcpy(version, getenv("DRIVER")); }
int nvmlDeviceGetHandleByIndex_v2(unsigned number, void **device) { return 0; }
int nvmlDeviceGetVirtualizationMode(void *device, int *mode) { *mode = getenv("VGPU") ? 2 : 1; return 0; }"""


@pytest.fixture
def verify(whole, tmp_path):
    """On one card of capability 7.5."""
    (driver.build(tmp_path) / "libnvidia-ml.so.1").write_bytes(library("libnvidia-ml.so.1", NVML))
    (whole.folder / "our stack").mkdir()
    origin = {"url": (whole.folder / "our stack").as_uri(), "dir_info": {}}
    whole.add({"tfgpu_stack-1.dist-info/direct_url.json": json.dumps(origin)})

    def run(cards, *arguments, DRIVER="570.86.10", **env):
        whole.describe(serves={"cards": cards, "machines": ["none"]}, request=REQUEST)
        return whole.verify(
            "--no-speed", *arguments, LD_LIBRARY_PATH=str(tmp_path), DRIVER=DRIVER, **env
        )

    return run


def test_a_machine_that_is_served_hears_nothing_of_it(verify):
    assert json.loads(verify({"7.5": "525.60.13"}, "--json").stdout)["warnings"] == []


@pytest.mark.parametrize(
    ("cards", "env", "reason", "options"),
    [
        ({"8.9": "525"}, {}, "not for the Stand-in (compute capability 7.5)", "--driver=550.54"),
        (
            {"7.5": "525.60.13"},
            {"DRIVER": "470.256.02"},
            "needs driver 525.60.13 or later",
            "--driver=470.256.02",
        ),
        ({"7.5": "525"}, {"VGPU": "1"}, "not for a vGPU", "--driver=550.54 --virtual=vgpu"),
    ],
)
def test_another_machine_is_told_why_and_how_to_serve_all(verify, cards, env, reason, options):
    command = f"\n  tfgpu export './our stack' --with-cc=7.5,8.9 {options}\n"
    passing, failing = verify(cards, **env), verify(cards, gpu="aborts", **env)
    assert passing.returncode == 0 and reason in passing.stdout and command in passing.stdout
    assert failing.returncode == 1 and reason in failing.stderr and command in failing.stderr


def test_the_command_keeps_the_release_and_the_extra(monkeypatch):
    monkeypatch.setenv("TFGPU_PROGRAM", "brew tfgpu")
    stack = Stack(**{key: value for key, value in STACK.items() if key != "format"})._replace(
        serves={"cards": {"10.0": "570"}, "machines": ["none"]},
        request=REQUEST | {"tensorflow": ">=2.4,<2.23", "driver": None},
        cuda_extra=True,
    )
    said = team.not_served(stack, [{"name": "B200", "capability": "10.0"}], None, "wsl2")
    options = "--with-cc=8.9,10.0 --virtual=wsl2 '--tensorflow=>=2.4,<2.23' --cuda-extra"
    assert "it is not for WSL2" in said and said.endswith(
        f"brew tfgpu export ./tfgpu-stack {options}"
    )
