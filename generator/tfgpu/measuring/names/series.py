"""Chooses the wheels that make up a series, and measures their names."""

from collections.abc import Callable, Iterable, Mapping
from datetime import date, timedelta

from tfgpu.measuring import clients
from tfgpu.measuring.names import sources
from tfgpu.measuring.names.modules import Modules
from tfgpu.measuring.names.namespace import Namespace
from tfgpu.model.facts import Name
from tfgpu.model.lockfile import Lock, Package
from tfgpu.model.matrix import Matrix
from tfgpu.model.names import Measurement
from tfgpu.model.releases import Number, Patch
from tfgpu.model.stack import Stack


def measure(
    matrix: Matrix,
    stack_name: Name,
    lock: Lock,
    patches: Mapping[Number, Patch],
    tell: Callable[[str], None],
) -> Measurement:
    """Return the names of a stack's series. `tell` is given lines of progress."""
    stack = matrix.stacks[stack_name]
    series = stack.tensorflow.series
    pins = []

    def newest(requirement: str, as_of: date | None = None) -> Package:
        return clients.newest_pip_package(requirement, stack, matrix.baseline, as_of)

    def read(wheel: Package) -> dict[str, bytes]:
        tell(f"  reading {wheel.file}")
        pins.append(f"{wheel.name}=={wheel.version}")
        return sources.python_files(wheel, stack, matrix.baseline)

    try:
        # The wheel for the CPU has the same interface at half the size.
        tensorflow = read(newest(f"tensorflow-cpu=={series}.*"))
    except clients.UnsatisfiableError:
        tensorflow = read(newest(f"tensorflow=={series}.*"))
    locked = {str(wheel.name): wheel for wheel in lock.pip}
    if "tensorflow-estimator" in locked:
        tensorflow |= read(locked["tensorflow-estimator"])

    keras = locked.get("keras") or locked.get("keras-nightly")
    if keras is None:
        # This TensorFlow needs no Keras, so a project may bring any that was current until then.
        releases = dict.fromkeys(newest("keras", day) for day in _last_days(stack, patches))
        names = _union(_names(Modules(tensorflow | read(wheel))) for wheel in releases)
        return Measurement(tuple(pins), names, {})
    if keras.version.startswith(f"{series}."):
        names = _names(Modules(tensorflow | read(keras)))
        return Measurement(tuple(pins), names, {})

    # Keras 3 is not tied to a series, and a project gets the one of the series' time.
    if until := _last_day(series, patches):
        keras = newest("keras", until)
    modules = Modules(tensorflow | read(keras) | read(newest(f"tf-keras=={series}.*")))
    names = _names(modules)
    with_keras_2 = Namespace(modules, keras_2=True).names()
    changed = {
        module: found for module, found in with_keras_2.items() if found != names.get(module)
    }
    return Measurement(tuple(pins), names, changed)


def _names(modules: Modules) -> dict[str, frozenset[str]]:
    return Namespace(modules, keras_2=False).names()


def _union(tables: Iterable[Mapping[str, frozenset[str]]]) -> dict[str, frozenset[str]]:
    union: dict[str, frozenset[str]] = {}
    for table in tables:
        for module, names in table.items():
            union[module] = names | union.get(module, frozenset())
    return union


def _last_days(stack: Stack, patches: Mapping[Number, Patch]) -> list[date | None]:
    """Return the last days of the stack's series and of those before it with its major version."""
    own = stack.tensorflow
    earlier = [
        number.base.series
        for number in patches
        if number.base.major == own.major and number.base < own
    ]
    return [_last_day(series, patches) for series in dict.fromkeys([*earlier, own.series])]


def _last_day(series: str, patches: Mapping[Number, Patch]) -> date | None:
    """Return the day before the next series came out, or None for the newest."""
    own = [number.order for number in patches if number.base.series == series]
    later = [patch.date for number, patch in patches.items() if own and number.order > max(own)]
    if not later:
        return None
    return date.fromisoformat(min(later)) - timedelta(days=1)
