"""How one release is built from source: configure's variables, and Bazel's flags and targets."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Any

from tfgpu.files import assets
from tfgpu.files.document import Text
from tfgpu.model.capability import Capability
from tfgpu.model.facts import Fact, Name
from tfgpu.model.stack import WITHOUT_CUDA, Family, Stack
from tfgpu.model.version import Version
from tfgpu_cli.choice import plan

_FROM_THE_PLAN = {
    "capabilities",
    "cuda_version",
    "cudnn_major",
    "cuda_release",
    "cudnn_release",
    "python_version",
}
_FROM_THE_BUILD = {
    "python",
    "gcc",
    "binutils",
    "cuda",
    "cudnn",
    "opt_flags",
    "targets",
    "out",
    "bazel_env",
}
_PLACEHOLDER = re.compile(r"<(\w+)>")
_FOR_CUDA = re.compile("cuda|cudnn|nccl|tensorrt|gcc_host", re.IGNORECASE)


class Variable(Text):
    pattern = r"[A-Z][A-Z0-9_]*"
    form = "an environment variable's name"


class Syntax(StrEnum):
    """How configure is given capabilities: 8.6,12.0 or sm_86,compute_120."""

    DOTTED = "dotted"
    PREFIXED = "prefixed"


@dataclass(frozen=True, kw_only=True)
class Gcc:
    """The GCC releases that build it. `with_cuda` is the newest major release that each nvcc accepts."""

    oldest: Version
    newest: int
    with_cuda: Mapping[Version, int] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Hermetic:
    """Bazel downloads CUDA, cuDNN and Clang itself. These name the exact release for each series."""

    cuda: Mapping[Version, Version]
    cudnn: Mapping[Version, Version]


@dataclass(frozen=True, kw_only=True)
class Product:
    """`flags` follow the recipe's. `package` runs after Bazel. `files` are patterns of what was made."""

    flags: tuple[str, ...] = ()
    package: tuple[str, ...] = ()
    files: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Needs:
    """What the machine has to have, and whether this Bazel can keep `caches` outside its own state."""

    memory_gb: int
    job_memory_gb: int
    programs: tuple[Name, ...] = ()
    caches: bool = True


@dataclass(frozen=True, kw_only=True)
class Recipe(Fact):
    """docs/source-builds.md describes each key."""

    archive: Name
    bazel: Version
    gcc: Gcc | None = None
    hermetic: Hermetic | None = None
    disk_gb: int
    needs: Needs | None = None
    patches: tuple[Name, ...] = ()
    syntax: Syntax = Syntax.DOTTED
    configure: Mapping[Variable, str]
    without_cuda: Mapping[Variable, str] | None = None
    proof: Mapping[str, tuple[str, ...]]
    flags: tuple[str, ...]
    targets: Mapping[Family, tuple[str, ...]]
    products: Mapping[Family, Product]
    warning: str | None = None


def faults(recipe: Recipe, stack: Stack) -> Iterator[str]:
    """Why the recipe cannot build this stack."""
    name = f"recipe {stack.recipe}"
    if not any("<capabilities>" in value for value in recipe.configure.values()):
        yield f"{name} never passes <capabilities> to configure, which would then choose its own"
    if not any("<capabilities>" in line for lines in recipe.proof.values() for line in lines):
        yield f"{name} never checks that configure took <capabilities>; add the line that shows it under `proof`"
    known = _FROM_THE_PLAN | _FROM_THE_BUILD
    for unknown in sorted(set(_PLACEHOLDER.findall(" ".join(_texts(recipe)))) - known):
        yield f"{name} uses <{unknown}>, which nothing fills in; use one of: {', '.join(sorted(known))}"
    for family in sorted(set(recipe.targets) - set(recipe.products)):
        yield f"{name} has targets for {family}; say under `products` which files they make"
    for patch in recipe.patches:
        if not (assets.ROOT / f"lib/patches/{patch}.yaml").is_file():
            yield f"{name} names the patch {patch}; write lib/patches/{patch}.yaml, or remove the name"
    if recipe.hermetic:
        for part in ("cuda", "cudnn"):
            if (series := getattr(stack, part)) not in getattr(recipe.hermetic, part):
                yield f"{name} does not say which release of {series} Bazel downloads; add it under `hermetic.{part}`"
    elif recipe.gcc and stack.cuda not in recipe.gcc.with_cuda:
        yield f"{name} does not say which GCC the nvcc of CUDA {stack.cuda} accepts; add it under `gcc.with_cuda`"
    if recipe.needs and not recipe.needs.job_memory_gb:
        yield f"{name} gives a job no memory; set `needs.job_memory_gb` to 1 or more"
    if not any(re.match(r"bazel\b", name) for name in (*stack.archives, *stack.toolchain)):
        yield f"the stack has no Bazel; name Bazel {recipe.bazel} under its `archives` or its `toolchain`"


def table_entry(
    recipe: Recipe, stack: Stack, cards: Sequence[Capability] = ()
) -> dict[str, object]:
    """A stack's `build` in the table of verdicts. `machine_code` lists the targets that run on each of `cards`."""
    hermetic = recipe.hermetic
    releases = {
        "cuda": str(hermetic.cuda[stack.cuda] if hermetic else stack.cuda),
        "cudnn": str(hermetic.cudnn[stack.cudnn] if hermetic else stack.cudnn),
    }
    entry: dict[str, object] = {
        "recipe": stack.recipe,
        "bazel": str(recipe.bazel),
        "disk_gb": recipe.disk_gb,
        "needs": asdict(recipe.needs or _unstated_needs(recipe.bazel)),
        "machine_code": {
            str(a): [str(b) for b in cards if a.runs_machine_code_for(b)] for a in cards
        },
        "editions": _editions(recipe),
        "values": {
            "cuda_version": str(stack.cuda),
            "cudnn_major": str(stack.cudnn.major),
            "python_version": str(stack.python),
            **{f"{part}_release": release for part, release in releases.items()},
        },
        "patches": list(recipe.patches),
        "syntax": recipe.syntax.value,
        "configure": dict(recipe.configure),
        "without_cuda": dict(recipe.without_cuda or {}),
        "proof": {file: list(lines) for file, lines in recipe.proof.items()},
        "flags": list(recipe.flags),
        "targets": {family.value: list(targets) for family, targets in recipe.targets.items()},
        "target_flags": {
            family.value: list(product.flags) for family, product in recipe.products.items()
        },
        "products": {
            family.value: {"package": list(product.package), "files": list(product.files)}
            for family, product in recipe.products.items()
        },
    }
    if gcc := recipe.gcc:
        with_cuda = min(gcc.newest, gcc.with_cuda.get(stack.cuda, gcc.newest))
        entry["gcc"] = {"oldest": str(gcc.oldest), "newest": gcc.newest, "with_cuda": with_cuda}
    return entry | ({"hermetic": releases} if hermetic else {})


def settings(
    stack: Mapping[str, Any], family: str, capabilities: Sequence[str]
) -> dict[str, object]:
    """A plan's `configure` and `bazel_flags`. What only the build knows stays as <name>."""
    return plan.settings(stack["build"], family, capabilities)


def _editions(recipe: Recipe) -> dict[str, object]:
    """The variables, flags and files of proof that each edition omits, and the variables that it sets.

    They are kept as differences from the recipe, so that they also apply to one that was edited in a formula.
    """
    flags = [
        *recipe.flags,
        *(flag for product in recipe.products.values() for flag in product.flags),
    ]
    omit = [
        *filter(_FOR_CUDA.search, recipe.configure),
        *(f for f in flags if "cuda" in f.lower()),
        *recipe.proof,
    ]
    cpu = {"omit": omit, "set": dict([("TF_NEED_CUDA", "0"), *(recipe.without_cuda or {}).items()])}
    editions: dict[str, object] = {
        family.value: {"omit": [], "set": {}} for family in recipe.products
    }
    return editions | {WITHOUT_CUDA: cpu}


def _unstated_needs(bazel: Version) -> Needs:
    """What matrices that were written before the key `needs` rely on. New rules go into the matrix."""
    programs = tuple(map(Name, ("git", "patch", "perl", "unzip"))) if bazel.major == 0 else ()
    return Needs(memory_gb=5, job_memory_gb=4, programs=programs, caches=bazel.parts >= (0, 19))


def _texts(recipe: Recipe) -> Iterator[str]:
    yield from (*recipe.configure.values(), *(recipe.without_cuda or {}).values(), *recipe.flags)
    for file, lines in recipe.proof.items():
        yield from (file, *lines)
    for product in recipe.products.values():
        yield from (*product.flags, *product.package, *product.files)
