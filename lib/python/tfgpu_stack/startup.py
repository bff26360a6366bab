"""Runs just before TensorFlow is imported: points it at the stack's CUDA, and checks the card."""

import ctypes
import os
import sys
from typing import Dict, Iterator, List

from . import cuda, driver_name, faults, first_run, machine, serving
from .faults import Fault
from .machine import Machine
from .messages import SKIP_CHECKS, say
from .stack import Stack, find
from .switches import is_on

WAYS_ON = (
    "To run on the CPU, set CUDA_VISIBLE_DEVICES=-1 before the import. "
    f"To go on in spite of this, set {SKIP_CHECKS}=1."
)


class StackError(RuntimeError):
    """TensorFlow would not use this machine's card, or could give wrong values on it.

    It is no ImportError, which many programs catch and take to mean "not installed".
    """


def prepare() -> None:
    """Raises StackError only for what is known to be wrong. Where it cannot tell, it goes on."""
    os.environ.setdefault("CUDA_CACHE_MAXSIZE", str(first_run.KERNEL_CACHE_BYTES))
    try:
        stack = find()
        if not stack:
            raise ValueError("stack.json is missing")
        found = [*_point_at_cuda(stack), *faults.faults(stack), *faults.warnings(stack)]
        here = _check(stack, found)
        notice = first_run.keep_kernels(stack, here.capabilities)
        if notice:
            say(notice)
    except (OSError, ValueError, TypeError, LookupError) as error:
        say(
            f"TensorFlow may not find CUDA: {error}. "
            "Install tfgpu-stack or the keg again, or make a new venv."
        )


def _check(stack: Stack, found: List[Fault]) -> Machine:
    """Tells the user of the faults, and returns the machine as far as it had to be examined.

    With a card, the faults that would cost its use are errors.
    """
    is_checked = not is_on(SKIP_CHECKS) and stack.capabilities != []
    here = Machine([])
    if is_checked or stack.memory_growth or stack.from_ptx:
        here = machine.current()
    errors = _errors(stack, here, found) if is_checked else []
    if errors and here.remembered:
        # No program is stopped on the strength of an old answer.
        here = machine.ask()
        errors = _errors(stack, here, found)

    for fault in found:
        if fault.message not in errors:
            say(fault.message)
    lacks_nccl = serving.lacks_nccl(stack, here)
    if lacks_nccl:
        say(lacks_nccl)
    if any(card.capability in stack.memory_growth for card in here.cards):
        # TensorFlow would take all of the card's memory, and leave none for cuDNN to start in.
        os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    if is_checked and stack.needs_proof_on(here.capabilities) and not errors:
        from .proof import Proof  # Few stacks need it, and it imports much.

        errors = list(filter(None, [Proof(stack, here).fault()]))
    if errors:
        raise StackError("\n".join([*errors, WAYS_ON]))
    return here


def _errors(stack: Stack, here: Machine, found: List[Fault]) -> List[str]:
    errors = []
    if here.cards:
        errors += [fault.message for fault in found if fault.loses_gpu]
    not_served = serving.fault(stack, here)
    if not_served:
        errors.append(not_served)
    return errors


def _point_at_cuda(stack: Stack) -> Iterator[Fault]:
    """Makes TensorFlow use the stack's CUDA, and yields what stands in the way."""
    files = cuda.files(stack)
    xla_folder = cuda.xla_folder(stack, files)
    if xla_folder:
        cuda.point_xla_at(xla_folder)
    if sys.platform == "linux":
        driver_name.provide()
        yield from _load_libraries(stack, files)


def _load_libraries(stack: Stack, files: Dict[str, str]) -> Iterator[Fault]:
    """Loads the libraries that TensorFlow would miss or take from elsewhere.

    A library that is loaded wins every later search for its name. A keg's own TensorFlow has
    links to all of them. Any other searches a list of folders that has gaps.
    """
    cudnn_aliases = cuda.cudnn_aliases(stack, files)
    names = {*cuda.shadowed(files), *cudnn_aliases.values()}
    if not faults.is_in_keg(stack, faults.tensorflow_folder()):
        names.update(name for name in files if name in stack.libraries)
        names.update(name for name in files if name.startswith(cuda.HELPERS))

    foreign = cuda.loaded_from_elsewhere(files)
    if foreign:
        yield Fault(
            "library-foreign",
            f"This process has already loaded {', '.join(foreign.values())}, "
            "which TensorFlow will use in place of its own.",
            "Run TensorFlow and the package that loaded it (PyTorch, JAX) in separate processes.",
        )
    for name in sorted(names - set(foreign), key=cuda.load_order):
        try:
            ctypes.CDLL(files[name])
        except OSError as error:
            yield Fault(
                "library-broken",
                f"{name} does not load, so TensorFlow may run on the CPU: {error}.",
                "Run: python -m tfgpu_stack verify",
                loses_gpu=faults.is_essential(stack, name),
            )
            continue
        if name.startswith("libnvrtc.so."):
            # cuDNN 8 opens this name, and a wheel holds no links.
            driver_name.alias("libnvrtc.so", name)
        for alias, soname in cudnn_aliases.items():
            if soname == name:
                driver_name.alias(alias, name)
