"""What in this environment would put TensorFlow on the CPU, or break its GPU path. Only files are read."""

import importlib.machinery
import os
import platform
import re
import shlex
import sys
from typing import Iterator, List, NamedTuple, Optional

from . import MARK, cuda, packages, requirements, team
from .packages import Package
from .stack import Stack, read

# The packages that install the module `tensorflow`, each over the others.
TENSORFLOWS = r"(intel-)?(tensorflow|tf-nightly)(-(cpu|gpu|rocm|macos|intel|aarch64|cpu-aws))?"


class Fault(NamedTuple):
    id: str
    cause: str
    fix: str


def faults(stack: Stack) -> List[Fault]:
    """Raises ValueError if a venv's mark or its keg's plan is damaged."""
    outdated = list(_outdated(stack))
    return outdated or [*_tensorflow(stack), *_missing(stack), *_overwritten(stack), *_unmet(stack)]


def warnings(stack: Stack) -> List[Fault]:
    """What the user may have meant, and so is no fault."""
    fix = "If that is not what you want, rename it or take its folder off PYTHONPATH."
    hidden = requirements.hidden(_requirements(stack)) if os.environ.get("PYTHONPATH") else []
    return [
        Fault("package-hidden", f"{path} hides a package that TensorFlow needs.", fix)
        for path in hidden
    ]


def tensorflow_folder() -> Optional[str]:
    """Where `import tensorflow` leads."""
    spec = importlib.machinery.PathFinder.find_spec("tensorflow")
    return os.path.dirname(spec.origin) if spec and spec.origin and spec.has_location else None


def _outdated(stack: Stack) -> Iterator[Fault]:
    if not (stack.keg and os.path.exists(MARK)):
        return
    mark, site = read(MARK), packages.keg_site(stack.keg)
    made_for = f"This environment was made for {mark.get('stack')}, and the keg"
    if not site:
        yield Fault("venv-outdated", f"{made_for} has gone.", f"Run: brew install {stack.formula}")
        return
    now = read(os.path.join(stack.keg, "tfgpu-plan.json")).get("stack")
    if (mark.get("stack"), mark.get("pins")) != (now, packages.pins(site)):
        change = "has other packages now" if mark.get("stack") == now else f"is now {now}"
        yield Fault("venv-outdated", f"{made_for} {change}.", f"Run: {_venv_command(stack)}")


def _requirements(stack: Stack) -> List[str]:
    """In a venv, TensorFlow's record does not lie beside its module."""
    series = packages.numbers(stack.tensorflow)[:2]
    copies = [
        each for each in packages.installed().values() if re.fullmatch(TENSORFLOWS, each.name)
    ]
    stated = "".join(
        each.text("METADATA") for each in copies if packages.numbers(each.version)[:2] == series
    )
    return [*re.findall(r"(?m)^Requires-Dist: (.+)", stated), *stack.constraints]


def _tensorflow(stack: Stack) -> Iterator[Fault]:
    folder = tensorflow_folder()
    if not folder:
        yield Fault(
            "no-tensorflow", "TensorFlow is not installed here.", _restore_tensorflow(stack, [])
        )
        return
    beside = packages.in_folder(os.path.dirname(folder)).values()
    copies = [each for each in beside if re.fullmatch(TENSORFLOWS, each.name)]
    # A stack's CUDA serves every patch of its series.
    series = packages.numbers(stack.tensorflow)[:2]
    other_releases = [each for each in copies if packages.numbers(each.version)[:2] != series]
    unadapted = [each for each in copies if stack.adapted and not _is_adapted(stack, each, folder)]
    # 1.15 and 2.0 keep their code in tensorflow_core.
    built = "".join(
        packages.text(f"{folder}{end}/python/platform/build_info.py") for end in ("", "_core")
    )
    if re.search(r"is_cuda_build\W+False", built):
        culprits = [each for each in copies if each.name != stack.package] or copies
        cause = (
            f"{_named(culprits) or folder} is a build without CUDA, so it runs on the CPU alone."
        )
        yield Fault("cpu-build", cause, _restore_tensorflow(stack, culprits))
    elif other_releases:
        ours = "{} {}.{}".format(stack.package, *series)
        cause = f"{_named(other_releases)} is installed, but the CUDA here is for {ours}."
        yield Fault("other-release", cause, _restore_tensorflow(stack, other_releases))
    elif unadapted:
        cause = f"{_named(unadapted)} has replaced the adapted wheel, and ignores a card of compute capability 3.0."
        yield Fault("other-release", cause, _restore_tensorflow(stack, unadapted))


def _is_adapted(stack: Stack, package: Package, folder: str) -> bool:
    """Only the copy that was installed with the stack is."""
    same = package.name == stack.package and packages.numbers(package.version) == packages.numbers(
        stack.tensorflow
    )
    return same and (not stack.keg or is_in_keg(stack, folder))


def is_in_keg(stack: Stack, path: Optional[str]) -> bool:
    return bool(
        stack.keg
        and path
        and os.path.realpath(path).startswith(os.path.realpath(stack.keg) + os.sep)
    )


def _unmet(stack: Stack) -> Iterator[Fault]:
    for package, asked in requirements.unmet(_requirements(stack)):
        cause = (
            f"{_named([package])} is installed, but this TensorFlow needs {package.name}{asked}."
        )
        fix = (
            f"brew reinstall {stack.formula}"
            if _is_keg(stack)
            else _pip("install", shlex.quote(package.name + asked))
        )
        yield Fault("requirement-unmet", cause, f"Run: {fix}")


def _missing(stack: Stack) -> Iterator[Fault]:
    missing = sorted(set(stack.libraries) - set(cuda.files(stack)))
    present = packages.installed()
    changed = [
        name
        for name, pin in stack.nvidia.items()
        if name not in present or present[name].version != pin
    ]
    if stack.keg:
        if missing:
            cause = f"The keg lacks {', '.join(missing)}, which TensorFlow needs for the GPU."
            yield Fault("library-missing", cause, f"Run: brew reinstall {stack.formula}")
    elif (sys.platform, platform.machine()) != ("linux", "x86_64"):
        yield Fault(
            "library-missing",
            "The stack's CUDA is for x86_64 Linux.",
            "Here TensorFlow runs without it.",
        )
    elif stack.cuda_extra and not set(stack.nvidia) & set(present):
        extra = _pip("install", shlex.quote(f"{team.folder()}[cuda]"))
        cause = "tfgpu-stack was installed without its extra `cuda`, so TensorFlow runs on the CPU."
        yield Fault(
            "cuda-left-out", cause, f"For the GPU, ask for tfgpu-stack[cuda], or run: {extra}"
        )
    elif changed:
        have = ", ".join(
            _named([present[name]]) if name in present else f"no {name}" for name in changed
        )
        cause = f"This environment has {have}, which is not what {stack.title} was chosen with."
        yield Fault("library-missing", cause, f"Run: {_reinstall(stack, changed)}")
    elif missing:
        owners = [
            name
            for name in stack.nvidia
            if set(missing) & set(map(os.path.basename, present[name].files()))
        ]
        cause = f"{', '.join(missing)} has been removed, as happens when a package that overwrote it is uninstalled."
        yield Fault(
            "library-missing", cause, f"Run: {_reinstall(stack, owners or list(stack.nvidia))}"
        )


def _overwritten(stack: Stack) -> Iterator[Fault]:
    """NVIDIA's packages for CUDA 12 and 13 install some of the same files, and no installer minds."""
    present = {} if stack.keg else packages.installed()
    for package in (present[name] for name in stack.nvidia if name in present):
        sizes = {
            path: size
            for path, size in package.files().items()
            if size and ".so" in os.path.basename(path)
        }
        changed = sorted(
            path
            for path, size in sizes.items()
            if os.path.exists(path) and os.path.getsize(path) != size
        )
        if changed:
            rivals = [
                each for each in present.values() if each != package and changed[0] in each.files()
            ]
            cause = f"{_named(rivals) or 'Something'} has overwritten {os.path.basename(changed[0])} of {package.name}."
            advice = (
                "Give the package that needs it (PyTorch, JAX) an environment of its own, and run"
                if rivals
                else "Run"
            )
            yield Fault(
                "library-overwritten", cause, f"{advice}: {_reinstall(stack, [package.name])}"
            )


def _is_keg(stack: Stack) -> bool:
    return bool(stack.keg) and not os.path.exists(MARK)


def _restore_tensorflow(stack: Stack, culprits: List[Package]) -> str:
    if _is_keg(stack):
        return f"Run: brew reinstall {stack.formula}"
    steps = (
        [_pip("uninstall", *(each.name for each in culprits))]
        if culprits and not stack.made_by
        else []
    )
    steps.append(_venv_command(stack) if stack.keg else _reinstall(stack, [stack.package]))
    return f"Let the project ask for {stack.package}=={stack.tensorflow} alone, and run: {' && '.join(steps)}"


def _reinstall(stack: Stack, names: List[str]) -> str:
    if stack.made_by == "setup":
        return stack.command("setup", "--venv", sys.prefix)
    versions = {stack.package: stack.tensorflow, **stack.nvidia}
    return _pip(
        "install",
        "--force-reinstall",
        "--no-deps",
        *(f"{name}=={versions[name]}" for name in names),
    )


def _pip(verb: str, *arguments: str) -> str:
    """An environment that uv made or synced has no pip."""
    python = shlex.quote(sys.executable)
    if "pip" in packages.installed():
        return " ".join([python, "-m pip", verb, *["-y"] * (verb == "uninstall"), *arguments])
    return " ".join(["uv pip", verb, "--python", python, *arguments])


def _venv_command(stack: Stack) -> str:
    return f"brew tfgpu venv {shlex.quote(sys.prefix)} --formula {stack.formula}"


def _named(some: List[Package]) -> str:
    return " and ".join(f"{each.name} {each.version}" for each in some)
