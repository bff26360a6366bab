"""Keeps measurements between runs, since making one takes a download of hundreds of megabytes."""

from collections.abc import Callable
from typing import TypeVar

from tfgpu.files import document, tap
from tfgpu.files.document import Record
from tfgpu.files.yaml_tree import Problems
from tfgpu.model.lockfile import as_json
from tfgpu_cli.data import cache_folder

R = TypeVar("R", bound=Record)


def measured_once(name: str, kind: type[R], measure: Callable[[], R]) -> R:
    """Return the measurement that is kept under `name`, or else make it and keep it.

    One that is damaged, or in a format that we do not know, is made again.
    """
    path = cache_folder() / f"{name}.json"
    if kept := document.read_if_present(path, kind, Problems()):
        return kept
    measurement = measure()
    tap.write_file(path, as_json(measurement))
    return measurement
