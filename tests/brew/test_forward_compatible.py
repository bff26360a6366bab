"""HOMEBREW_TFGPU_FORWARD_COMPATIBLE through Homebrew, on a stand-in stack."""

import pytest

from standins import packages

FORMULA = "tensorflow-gpu@2.14"
VARIABLE = "HOMEBREW_TFGPU_FORWARD_COMPATIBLE"
RISK = "NVIDIA does not support cuDNN 8.7 there"


@pytest.fixture(scope="module")
def world(new_world):
    """One stack, whose kernels and NVIDIA's libraries all have PTX."""
    world = new_world()
    world.add_nvidia_packages()
    kernels = [{"sm": [80], "ptx": [80]}]
    for name, major, version in (("cublas", "11", "11.2"), ("cudnn", "8", "8.7.1")):
        files = packages.nvidia_files(name, major, [80], ptx=[80])
        world.server.add_wheel(f"nvidia-{name}-cu11", version, files)
    files = packages.tensorflow_files("2.14.1", kernels, "11", "8")
    world.server.add_wheel("tensorflow", "2.14.1", files, ["six"])
    stack = {"tensorflow": "2.14.1", "cuda": "11.8", "cudnn": "8.7", "forward_compatible": True}
    world.write(
        "wheels.yaml",
        tensorflow={"2.14.1": {"source": "measured", "nccl_lacks_ptx": True}},
        stacks={"2.14.1-cuda11.8": stack | {"python": packages.PYTHON_VERSION}},
    )
    world.render()
    return world


def test_it_is_asked_for_once_and_is_then_named_wherever_the_keg_is(homebrew, world, open_folder):
    brew = homebrew
    brew.use(world.tap, world.mirrors)
    rtx_5090 = packages.nvidia_smi(open_folder(), "580.95.05", ("GeForce RTX 5090", "12.0"))
    refusal = brew.refuses("install", FORMULA, path=rtx_5090)
    assert f"{VARIABLE}=1 brew install" in refusal and "wrong values" in refusal

    brew("install", FORMULA, path=rtx_5090, env={VARIABLE: "1"})
    assert RISK in " ".join(brew("reinstall", FORMULA, path=rtx_5090).output.split())
    plan = brew.plan(FORMULA)
    assert (plan["forward_compatible"], plan["from_ptx"]) == (True, True)
    assert RISK in " ".join(brew("info", FORMULA).stdout.split())

    # The test's home folder is new, so the driver would compile everything again.
    said = brew.refuses("test", FORMULA, path=rtx_5090)
    assert "It runs by forward compatibility" in said
    assert f"brew tfgpu verify {FORMULA}" in said
