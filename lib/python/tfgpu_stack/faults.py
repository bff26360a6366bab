"""What in this environment would put TensorFlow on the CPU, or break its GPU path.

Only files are read.
"""

import importlib.machinery
import os
import platform
import re
import shlex
import sys
from typing import Iterable, Iterator, List, NamedTuple, Optional

from . import PLAN_FILE, VENV_MARKER, cuda, packages, repairs, requirements
from .packages import Package
from .stack import NCCL, Stack, read

# The packages that install the module `tensorflow`, each over the others.
TENSORFLOWS = r"(intel-)?(tensorflow|tf-nightly)(-(cpu|gpu|rocm|macos|intel|aarch64|cpu-aws))?"
# TensorFlow uses a card without these. They are for several cards, and for the profiler.
OPTIONAL_LIBRARIES = (NCCL, "libcupti.")


class Fault(NamedTuple):
    id: str
    cause: str
    fix: str
    # Whether TensorFlow would go on without the card, or with a CUDA that is not its own.
    loses_gpu: bool = False

    @property
    def message(self) -> str:
        return f"{self.cause} {self.fix}"


def faults(stack: Stack) -> List[Fault]:
    """Returns the faults. A venv's damaged marker file, or its keg's plan, raises ValueError."""
    outdated = _outdated_venv(stack)
    if outdated:
        return [outdated]
    found = [_wrong_tensorflow(stack), _missing_libraries(stack)]
    return [*filter(None, found), *_overwritten_libraries(stack), *_unmet_requirements(stack)]


def warnings(stack: Stack) -> List[Fault]:
    """Returns what the user may have meant, and so is no fault."""
    if not os.environ.get("PYTHONPATH"):
        return []
    fix = "If that is not what you want, rename it or take its folder off PYTHONPATH."
    return [
        Fault("package-hidden", f"{path} hides a package that TensorFlow needs.", fix)
        for path in requirements.hidden(_requirements(stack))
    ]


def tensorflow_folder() -> Optional[str]:
    """Returns the folder that `import tensorflow` leads to."""
    spec = importlib.machinery.PathFinder.find_spec("tensorflow")
    if not (spec and spec.origin and spec.has_location):
        return None
    return os.path.dirname(spec.origin)


def is_in_keg(stack: Stack, path: Optional[str]) -> bool:
    if not (stack.keg and path):
        return False
    return os.path.realpath(path).startswith(os.path.realpath(stack.keg) + os.sep)


def is_essential(stack: Stack, library: str) -> bool:
    """Returns whether TensorFlow gives up the card if it cannot load this library."""
    return library in stack.libraries and not library.startswith(OPTIONAL_LIBRARIES)


def _outdated_venv(stack: Stack) -> Optional[Fault]:
    if not stack.keg or stack.is_keg:
        return None
    marker = read(VENV_MARKER)
    made_for = f"This environment was made for {marker.get('stack')}, and the keg"
    keg_site = packages.keg_site(stack.keg)
    if not keg_site:
        install = f"Run: brew install {stack.formula}"
        return Fault("venv-outdated", f"{made_for} has gone.", install, loses_gpu=True)
    renew = f"Run: {repairs.renew_venv(stack)}"
    keg_stack = read(os.path.join(stack.keg, PLAN_FILE)).get("stack")
    if marker.get("stack") != keg_stack:
        return Fault("venv-outdated", f"{made_for} is now {keg_stack}.", renew, loses_gpu=True)
    if marker.get("pins") != packages.pins(keg_site):
        return Fault("venv-outdated", f"{made_for} has other packages now.", renew)
    return None


def _wrong_tensorflow(stack: Stack) -> Optional[Fault]:
    def fault(name: str, cause: str, intruders: List[Package]) -> Fault:
        return Fault(name, cause, repairs.restore_tensorflow(stack, intruders), loses_gpu=True)

    folder = tensorflow_folder()
    if not folder:
        return fault("no-tensorflow", "TensorFlow is not installed here.", [])
    copies = _tensorflows(packages.in_folder(os.path.dirname(folder)).values())

    if _is_cpu_build(folder):
        intruders = [copy for copy in copies if copy.name != stack.package] or copies
        name = _named(intruders) or folder
        cause = f"{name} is a build without CUDA, so it runs on the CPU alone."
        return fault("cpu-build", cause, intruders)

    # A stack's CUDA serves every patch of its series.
    series = _series(stack.tensorflow)
    intruders = [copy for copy in copies if _series(copy.version) != series]
    if intruders:
        ours = f"{stack.package} {series}"
        cause = f"{_named(intruders)} is installed, but the CUDA here is for {ours}."
        return fault("other-release", cause, intruders)

    if stack.runtime and _has_own_kernels(folder):
        cause = (
            f"The official wheel of {_named(copies)} has replaced the one that runs on "
            f"{stack.runtime}'s libraries, and cannot use this stack's CUDA or cards."
        )
        return fault("other-release", cause, copies)

    intruders = [copy for copy in copies if not _came_with_stack(stack, copy, folder)]
    if stack.adapted and intruders:
        cause = (
            f"{_named(intruders)} has replaced the adapted wheel, "
            "and ignores a card of compute capability 3.0."
        )
        return fault("other-release", cause, intruders)
    return None


def _is_cpu_build(folder: str) -> bool:
    # 1.15 and 2.0 keep their code in tensorflow_core.
    files = [f"{code}/python/platform/build_info.py" for code in (folder, f"{folder}_core")]
    return any(re.search(r"is_cuda_build\W+False", packages.text(file)) for file in files)


def _has_own_kernels(folder: str) -> bool:
    """Returns whether a TensorFlow 1.15 has its own compiled libraries, and so no runtime."""
    return os.path.exists(f"{folder}_core/python/_pywrap_tensorflow_internal.so")


def _came_with_stack(stack: Stack, package: Package, folder: str) -> bool:
    same_version = packages.numbers(package.version) == packages.numbers(stack.tensorflow)
    same_location = not stack.keg or is_in_keg(stack, folder)
    return package.name == stack.package and same_version and same_location


def _missing_libraries(stack: Stack) -> Optional[Fault]:
    missing = sorted(set(stack.libraries) - set(cuda.files(stack)))
    loses_gpu = any(is_essential(stack, name) for name in missing)

    def fault(cause: str, command: str) -> Fault:
        return Fault("library-missing", cause, f"Run: {command}", loses_gpu)

    if stack.keg:
        if not missing:
            return None
        cause = f"The keg lacks {', '.join(missing)}, which TensorFlow needs for the GPU."
        return fault(cause, repairs.reinstall_keg(stack))

    # An export also installs on a colleague's Mac or Arm machine, where nothing could be repaired.
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        cause = "The stack's CUDA is for x86_64 Linux."
        return Fault("library-missing", cause, "Here TensorFlow runs without it.")

    installed = packages.installed()
    if stack.cuda_extra and not set(stack.nvidia) & set(installed):
        cause = "tfgpu-stack was installed without its extra `cuda`, so TensorFlow runs on the CPU."
        command = repairs.pip("install", shlex.quote(f"{repairs.export_folder()}[cuda]"))
        fix = f"For the GPU, ask for tfgpu-stack[cuda], or run: {command}"
        return Fault("cuda-left-out", cause, fix, loses_gpu=True)

    changed = {}
    for name, version in stack.nvidia.items():
        if name not in installed:
            changed[name] = f"no {name}"
        elif installed[name].version != version:
            changed[name] = _named([installed[name]])
    if changed:
        found = ", ".join(changed.values())
        cause = f"This environment has {found}, which is not what {stack.title} was chosen with."
        return fault(cause, repairs.reinstall_packages(stack, list(changed)))

    if not missing:
        return None
    owners = [
        name
        for name in stack.nvidia
        if any(os.path.basename(path) in missing for path in installed[name].files())
    ]
    cause = (
        f"{', '.join(missing)} has been removed, "
        "as happens when a package that overwrote it is uninstalled."
    )
    return fault(cause, repairs.reinstall_packages(stack, owners or list(stack.nvidia)))


def _overwritten_libraries(stack: Stack) -> Iterator[Fault]:
    """NVIDIA's packages for two CUDA releases can share files, and no installer objects."""
    if stack.keg:
        return
    installed = packages.installed()
    for package in (installed[name] for name in stack.nvidia if name in installed):
        path = _first_resized_library(package)
        if not path:
            continue
        writers = [
            other for other in installed.values() if other != package and path in other.files()
        ]
        writer = _named(writers) or "Something"
        cause = f"{writer} has overwritten {os.path.basename(path)} of {package.name}."
        advice = "Run"
        if writers:
            advice = "Give the package that needs it (PyTorch, JAX) an environment of its own, "
            advice += "and run"
        command = repairs.reinstall_packages(stack, [package.name])
        yield Fault("library-overwritten", cause, f"{advice}: {command}")


def _first_resized_library(package: Package) -> Optional[str]:
    for path, size in sorted(package.files().items()):
        is_library = ".so" in os.path.basename(path)
        if is_library and size and os.path.exists(path) and os.path.getsize(path) != size:
            return path
    return None


def _unmet_requirements(stack: Stack) -> Iterator[Fault]:
    for package, specifier in requirements.unmet(_requirements(stack)):
        requirement = package.name + specifier
        cause = f"{_named([package])} is installed, but this TensorFlow needs {requirement}."
        if stack.is_keg:
            command = repairs.reinstall_keg(stack)
        else:
            command = repairs.pip("install", shlex.quote(requirement))
        yield Fault("requirement-unmet", cause, f"Run: {command}")


def _requirements(stack: Stack) -> List[str]:
    """Returns what TensorFlow's metadata requires, and the bounds that it leaves out."""
    # In a venv, that metadata does not lie beside TensorFlow's module.
    metadata = "".join(
        package.text("METADATA")
        for package in _tensorflows(packages.installed().values())
        if _series(package.version) == _series(stack.tensorflow)
    )
    return [*re.findall(r"(?m)^Requires-Dist: (.+)", metadata), *stack.constraints]


def _tensorflows(candidates: Iterable[Package]) -> List[Package]:
    return [package for package in candidates if re.fullmatch(TENSORFLOWS, package.name)]


def _series(version: str) -> str:
    major, minor, _ = packages.numbers(version)
    return f"{major}.{minor}"


def _named(some: List[Package]) -> str:
    return " and ".join(f"{package.name} {package.version}" for package in some)
