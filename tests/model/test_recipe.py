"""What the real recipes give each card, and what the matrix refuses in a recipe."""

import dataclasses
import functools
import json

import pytest
from ruamel.yaml import YAML

from rubies import ROOT
from tfgpu.files.yaml_tree import Problems
from tfgpu.model import matrix, recipe
from tfgpu.model.capability import Capability
from tfgpu.model.stack import Family
from tfgpu.model.version import Version
from tfgpu_cli.choice import plan

TABLE = {
    row["id"]: row for row in json.loads((ROOT / "lib/data/verdicts.json").read_text())["stacks"]
}
BUILT = [name for name, row in TABLE.items() if "build" in row and row["os"] == "linux"]


@functools.cache
def real_matrix():
    return matrix.load(ROOT / "matrix", Problems())


def settings(stack, family, cards):
    return plan.settings(TABLE[stack]["build"], family, cards)


def test_2_3_gets_dotted_capabilities_and_no_xla():
    variables = settings("2.3.4-cuda10.2-source", "tensorflow-gpu", ["3.0", "6.1"])["configure"]
    assert variables["TF_CUDA_COMPUTE_CAPABILITIES"] == "3.0,6.1"
    assert variables["TF_CUDA_VERSION"] == "10.2"
    assert variables["TF_CUDNN_VERSION"] == "7"
    assert variables["TF_ENABLE_XLA"] == "0"


def test_2_21_gets_exact_releases_and_ptx_for_the_newest_card():
    variables = settings("2.21.0-cuda12.9-source", "tensorflow-gpu", ["9.0", "12.0"])["configure"]
    assert variables["HERMETIC_CUDA_COMPUTE_CAPABILITIES"] == "sm_90,compute_120"
    assert variables["HERMETIC_CUDA_VERSION"] == "12.9.1"
    assert variables["HERMETIC_CUDNN_VERSION"] == "9.10.2"


@pytest.mark.parametrize("family", Family)
def test_2_21_is_not_linked_to_the_cuda_that_bazel_downloads(family):
    flags = settings("2.21.0-cuda12.9-source", family, ["12.0"])["bazel_flags"]
    assert [flag for flag in flags if flag.startswith("--config=cuda")][-1] == "--config=cuda_wheel"


@pytest.mark.parametrize("stack", BUILT)
def test_without_cuda_nothing_of_cuda_is_left(stack):
    found = settings(stack, "libtensorflow", [])
    assert found["configure"].pop("TF_NEED_CUDA") == "0"
    assert "cuda" not in json.dumps(found).lower()


@pytest.mark.parametrize("stack", BUILT)
def test_each_lock_has_a_numpy_that_the_release_compiles_with(stack):
    lock = json.loads((ROOT / f"matrix/locks/{stack}.json").read_text())
    (numpy,) = [Version.parse(pin["version"]) for pin in lock["pip"] if pin["name"] == "numpy"]
    release = Version.parse(TABLE[stack]["tensorflow"]).parts
    if release < (2, 4):
        assert numpy.parts < (1, 19)
    elif release < (2, 18):
        assert numpy.major < 2
    else:
        assert numpy.major < 3


def test_a_released_recipe_without_needs_gets_what_the_matrix_now_states(released_tap):
    old = matrix.load(released_tap / "matrix", Problems())
    new = real_matrix()
    for name, stack in old.stacks.items():
        if stack.recipe:
            stated = dataclasses.asdict(new.recipes[stack.recipe].needs)
            assert recipe.table_entry(old.recipes[stack.recipe], stack, [])["needs"] == stated, name


def test_machine_code_for_an_earlier_card_of_the_same_generation_counts():
    stack = real_matrix().stacks["2.14.1-cuda11.8-source"]
    cards = [Capability.parse(card) for card in ("7.5", "8.0", "8.6", "8.9")]
    entry = recipe.table_entry(real_matrix().recipes[stack.recipe], stack, cards)
    assert entry["machine_code"]["8.6"] == ["8.0", "8.6"]


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"configure": {"TF_NEED_CUDA": "1"}}, "never passes <capabilities>"),
        ({"proof": {}}, "never checks that configure took"),
        ({"flags": ("--copt=<gpp>",)}, "uses <gpp>, which nothing fills in"),
        (
            {"products": {Family.PYTHON: recipe.Product(files=("x",))}},
            "has targets for libtensorflow",
        ),
        ({"needs": recipe.Needs(memory_gb=1, job_memory_gb=0)}, "gives a job no memory"),
        ({"patches": ("no-such",)}, "write lib/patches/no-such.yaml"),
        (
            {"gcc": recipe.Gcc(oldest=Version.parse("5"), newest=9)},
            "which GCC the nvcc of CUDA 10.1 accepts",
        ),
        (
            {
                "hermetic": recipe.Hermetic(
                    cuda={Version.parse("10.1"): Version.parse("10.1.2")}, cudnn={}
                )
            },
            "of 7.6",
        ),
    ],
)
def test_a_faulty_recipe_is_refused(change, said):
    stack = real_matrix().stacks["2.3.4-cuda10.1-source"]
    (fault,) = recipe.faults(
        dataclasses.replace(real_matrix().recipes[stack.recipe], **change), stack
    )
    assert said in fault


def test_a_stack_without_bazel_is_refused():
    stack = dataclasses.replace(real_matrix().stacks["2.3.4-cuda10.1-source"], archives={})
    (fault,) = recipe.faults(real_matrix().recipes[stack.recipe], stack)
    assert "name Bazel 3.1.0" in fault


@pytest.mark.parametrize(
    "path", sorted((ROOT / "lib/patches").glob("*.yaml")), ids=lambda path: path.stem
)
def test_every_patch_is_used_and_gives_its_reason(path):
    patch = YAML(typ="safe").load(path)
    assert any(path.stem in used.patches for used in real_matrix().recipes.values())
    assert patch["reason"]
    assert patch.get("in") in (None, "cuda", "dependencies")
    assert all(
        isinstance(edit[key], str) for edit in patch["edits"] for key in ("file", "replace", "with")
    )
