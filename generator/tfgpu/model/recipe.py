"""How one release is built from source: configure's variables, and Bazel's flags and targets."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from enum import StrEnum

from tfgpu.files import assets
from tfgpu.files.document import Count, Entries, Items, Record, Text
from tfgpu.model.capability import Capability
from tfgpu.model.facts import Fact, Name
from tfgpu.model.stack import WITHOUT_CUDA, Family, Stack
from tfgpu.model.version import Version

# The <placeholders> that a recipe may use.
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
class Gcc(Record):
    """The GCC releases that build it. `with_cuda` is the newest major that each nvcc accepts."""

    oldest: Version
    newest: Count
    with_cuda: Entries[Version, Count] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Hermetic(Record):
    """The exact release of each series, for a Bazel that downloads CUDA and cuDNN itself."""

    cuda: Entries[Version, Version]
    cudnn: Entries[Version, Version]


@dataclass(frozen=True, kw_only=True)
class Product(Record):
    """What a build makes for one formula.

    `flags` follow the recipe's. `package` runs after Bazel. `files` are patterns of what was made.
    """

    flags: Items[str] = ()
    package: Items[str] = ()
    files: Items[str]


@dataclass(frozen=True, kw_only=True)
class Needs(Record):
    """What the machine has to have, and whether Bazel can keep `caches` outside its own state."""

    memory_gb: Count
    job_memory_gb: Count
    programs: Items[Name] = ()
    caches: bool = True


@dataclass(frozen=True, kw_only=True)
class Recipe(Fact):
    """docs/maintainers/matrix.md describes each key."""

    archive: Name
    bazel: Version
    gcc: Gcc | None = None
    hermetic: Hermetic | None = None
    disk_gb: Count
    needs: Needs | None = None
    patches: Items[Name] = ()
    syntax: Syntax = Syntax.DOTTED
    configure: Entries[Variable, str]
    without_cuda: Entries[Variable, str] | None = None
    proof: Entries[str, Items[str]]
    flags: Items[str]
    targets: Entries[Family, Items[str]]
    products: Entries[Family, Product]
    warning: str | None = None


def faults(recipe: Recipe, stack: Stack) -> Iterator[str]:
    """Yield each reason why the recipe cannot build this stack."""
    for fault in (*_own_faults(recipe), *_toolchain_faults(recipe, stack)):
        yield f"recipe {stack.recipe} {fault}"
    if not any(re.match(r"bazel\b", name) for name in (*stack.archives, *stack.toolchain)):
        yield (
            f"the stack has no Bazel; name Bazel {recipe.bazel} "
            "under its `archives` or its `toolchain`"
        )


def _own_faults(recipe: Recipe) -> Iterator[str]:
    if not any("<capabilities>" in value for value in recipe.configure.values()):
        yield "never passes <capabilities> to configure, which would then choose its own"
    if not any("<capabilities>" in line for lines in recipe.proof.values() for line in lines):
        yield (
            "never checks that configure took <capabilities>; "
            "add the line that shows it under `proof`"
        )
    known = _FROM_THE_PLAN | _FROM_THE_BUILD
    used = set(_PLACEHOLDER.findall(" ".join(_texts(recipe))))
    for unknown in sorted(used - known):
        yield f"uses <{unknown}>, which nothing fills in; use one of: {', '.join(sorted(known))}"
    for family in sorted(set(recipe.targets) - set(recipe.products)):
        yield f"has targets for {family}; say under `products` which files they make"
    for patch in recipe.patches:
        if not (assets.ROOT / f"lib/patches/{patch}.yaml").is_file():
            yield f"names the patch {patch}; write lib/patches/{patch}.yaml, or remove the name"
    if recipe.needs and not recipe.needs.job_memory_gb:
        yield "gives a job no memory; set `needs.job_memory_gb` to 1 or more"


def _toolchain_faults(recipe: Recipe, stack: Stack) -> Iterator[str]:
    if recipe.hermetic:
        for key, series, releases in (
            ("cuda", stack.cuda, recipe.hermetic.cuda),
            ("cudnn", stack.cudnn, recipe.hermetic.cudnn),
        ):
            if series not in releases:
                yield (
                    f"does not say which release of {series} Bazel downloads; "
                    f"add it under `hermetic.{key}`"
                )
    elif recipe.gcc and stack.cuda not in recipe.gcc.with_cuda:
        yield (
            f"does not say which GCC the nvcc of CUDA {stack.cuda} accepts; "
            "add it under `gcc.with_cuda`"
        )


def table_entry(recipe: Recipe, stack: Stack, cards: Sequence[Capability]) -> dict[str, object]:
    """Return a stack's `build` in the table of verdicts. `cards` are those that it can target."""
    cuda_release = stack.cuda
    cudnn_release = stack.cudnn
    if recipe.hermetic:
        cuda_release = recipe.hermetic.cuda[stack.cuda]
        cudnn_release = recipe.hermetic.cudnn[stack.cudnn]
    entry: dict[str, object] = {
        "recipe": stack.recipe,
        "bazel": str(recipe.bazel),
        "disk_gb": recipe.disk_gb,
        "needs": asdict(recipe.needs or _unstated_needs(recipe.bazel)),
        # For each card, the targets whose machine code runs on it.
        "machine_code": {
            str(card): [str(target) for target in cards if card.runs_machine_code_for(target)]
            for card in cards
        },
        "editions": _editions(recipe),
        "values": {
            "cuda_version": str(stack.cuda),
            "cudnn_major": str(stack.cudnn.major),
            "python_version": str(stack.python),
            "cuda_release": str(cuda_release),
            "cudnn_release": str(cudnn_release),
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
    if recipe.hermetic:
        entry["hermetic"] = {"cuda": str(cuda_release), "cudnn": str(cudnn_release)}
    return entry


def _editions(recipe: Recipe) -> dict[str, object]:
    """Return the variables, flags and files of proof that each edition omits, and what it sets.

    These are differences from the recipe, so that they also apply to one edited in a formula.
    """
    flags = list(recipe.flags)
    for product in recipe.products.values():
        flags += product.flags
    cuda_flags = [flag for flag in flags if "cuda" in flag.lower()]
    cuda_variables = [name for name in recipe.configure if _FOR_CUDA.search(name)]

    editions: dict[str, object] = {
        family.value: {"omit": [], "set": {}} for family in recipe.products
    }
    editions[WITHOUT_CUDA] = {
        "omit": [*cuda_variables, *cuda_flags, *recipe.proof],
        "set": {Variable("TF_NEED_CUDA"): "0", **(recipe.without_cuda or {})},
    }
    return editions


def _unstated_needs(bazel: Version) -> Needs:
    """Return what a matrix from before the key `needs` relies on. New rules go into the matrix."""
    programs: tuple[Name, ...] = ()
    if bazel.major == 0:
        programs = (Name("git"), Name("patch"), Name("perl"), Name("unzip"))
    return Needs(memory_gb=5, job_memory_gb=4, programs=programs, caches=bazel.parts >= (0, 19))


def _texts(recipe: Recipe) -> Iterator[str]:
    """Yield every text of the recipe that may hold a placeholder."""
    yield from recipe.configure.values()
    yield from (recipe.without_cuda or {}).values()
    yield from recipe.flags
    for file, lines in recipe.proof.items():
        yield from (file, *lines)
    for product in recipe.products.values():
        yield from (*product.flags, *product.package, *product.files)
