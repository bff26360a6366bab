"""Chooses the wheels that make up a series, and measures their names."""

from collections.abc import Callable, Mapping
from datetime import date, timedelta

from tfgpu.measuring import clients
from tfgpu.measuring.names import sources
from tfgpu.measuring.names.modules import Modules
from tfgpu.measuring.names.namespace import Namespace
from tfgpu.model.facts import Baseline
from tfgpu.model.lockfile import Lock, Package
from tfgpu.model.names import Measurement
from tfgpu.model.releases import Number, Patch
from tfgpu.model.stack import Stack

_PARTS_OF_TENSORFLOW = ("tensorflow-estimator", "keras", "keras-nightly")
_ONLY_IN_KERAS_3 = "keras/_tf_keras/__init__.py"


def last_day(series: str, patches: Mapping[Number, Patch]) -> date | None:
    """Return the day before the next series came out, or None for the newest."""
    own = [number.order for number in patches if number.base.series == series]
    later = [patch.date for number, patch in patches.items() if own and number.order > max(own)]
    if not later:
        return None
    return date.fromisoformat(min(later)) - timedelta(days=1)


def measure(
    stack: Stack, lock: Lock, until: date | None, baseline: Baseline, tell: Callable[[str], None]
) -> Measurement:
    """Return the names of a stack's series. `until` is the last day on which it was the newest."""
    series = stack.tensorflow.series

    def read(wheel: Package) -> dict[str, bytes]:
        tell(f"  reading {wheel.file}")
        return sources.python_files(wheel, stack, baseline)

    wheels = {"tensorflow": _smallest_tensorflow(stack, baseline)}
    wheels |= {wheel.name: wheel for wheel in lock.pip if wheel.name in _PARTS_OF_TENSORFLOW}
    # Keras 3, and Keras from before TensorFlow needed it, are not tied to a series. A project gets
    # the one of the series' time.
    is_tied = "keras-nightly" in wheels or (
        "keras" in wheels and wheels["keras"].version.startswith(f"{series}.")
    )
    if not is_tied and (until or "keras" not in wheels):
        wheels["keras"] = clients.newest_pip_package("keras", stack, baseline, as_of=until)
    files: dict[str, bytes] = {}
    for wheel in wheels.values():
        files |= read(wheel)
    has_keras_3 = _ONLY_IN_KERAS_3 in files
    if has_keras_3:
        wheels["tf-keras"] = clients.newest_pip_package(f"tf-keras=={series}.*", stack, baseline)
        files |= read(wheels["tf-keras"])

    modules = Modules(files)
    names = Namespace(modules, keras_2=False).names()
    with_keras_2 = {}
    if has_keras_3:
        for module, found in Namespace(modules, keras_2=True).names().items():
            if found != names.get(module):
                with_keras_2[module] = found
    pins = tuple(f"{wheel.name}=={wheel.version}" for wheel in wheels.values())
    return Measurement(pins, names, with_keras_2)


def _smallest_tensorflow(stack: Stack, baseline: Baseline) -> Package:
    """Return the wheel for the CPU, which has the same interface at half the size."""
    series = stack.tensorflow.series
    try:
        return clients.newest_pip_package(f"tensorflow-cpu=={series}.*", stack, baseline)
    except clients.UnsatisfiableError:
        return clients.newest_pip_package(f"tensorflow=={series}.*", stack, baseline)
