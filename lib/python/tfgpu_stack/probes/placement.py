"""The probe that imports TensorFlow and checks its libraries, and its results on each card."""

import argparse
import os
import sys
from typing import Any, Dict, List, Optional

from . import (
    cards,
    child,
    devices,
    first_use,
    judgement,
    kernel_checks,
    large_checks,
    libraries,
    training,
)
from .devices import Device


class Probe:
    """Fills in a report, step by step."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self._arguments = arguments
        self.report = judgement.empty_report()

    @property
    def passed(self) -> bool:
        results = list(self.report["libraries"])
        for device in self.report["devices"]:
            results += device["checks"]
            results += filter(None, [device["training"]])
        has_fault = self.report["error"] or any(result["fault"] for result in results)
        return bool(self.report["devices"]) and not has_fault

    def run(self) -> None:
        self._begin("the import of TensorFlow")
        import tensorflow as tf

        self.report["tensorflow"] = tf.__version__
        self._begin("the loading of CUDA's libraries")
        self.report["libraries"] = self._check_libraries(tf)
        if self._arguments.cpu:
            self._check_values(tf, devices.CPU)
            return
        self._begin("the listing of the cards")
        gpus = devices.list_gpus(tf)
        self.report["cards"] = cards.ask()["cards"]
        for gpu in gpus:
            self._check_values(tf, gpu)
        if self.passed and self._arguments.large:
            self._check_large_values(tf, gpus)
        if self.passed:
            self._check_training(tf, gpus)

    def _begin(self, step: str) -> None:
        if self._arguments.progress:
            child.print_report({**self.report, "step": step})

    def _check_libraries(self, tf: Any) -> List[libraries.Result]:
        names = self._arguments.library
        homes = [self._arguments.keg]
        folders = libraries.search_path() if names else []
        if self._arguments.no_stack:
            if not tf.test.is_built_with_cuda():
                raise ValueError(f"TensorFlow {tf.__version__} here is a build without CUDA")
            # CUDA may be anywhere then, and a loaded library need not be on the search path.
            folders = [
                *libraries.search_path(),
                *libraries.system_folders(),
                *map(os.path.dirname, libraries.loaded()),
            ]
            names = libraries.needed_by(tf, folders)
            homes = [os.sep]
        # This comes first: loading them all here could supply what cuDNN would not find by itself.
        at_first_use = first_use.check(names, folders, homes)
        at_loading = libraries.resolve(names, folders, homes)
        told = {result["fault"] for result in at_loading if result["fault"]}
        return at_loading + [result for result in at_first_use if result["fault"] not in told]

    def _check_values(self, tf: Any, device: Device) -> None:
        results: List[Dict[str, Optional[str]]] = []
        self.report["devices"].append(
            {"device": device.short_name, "card": device.card, "checks": results, "training": None}
        )
        for check in kernel_checks.for_stack(tf, self._arguments.adapted):
            name = check.title(on_gpu=device != devices.CPU)
            self._begin(f"{name} on {device.short_name}")
            try:
                fault = devices.wrong_result(tf, check, device)
            except Exception as error:
                fault = _described(error)
            results.append({"name": name, "fault": fault})

    def _check_large_values(self, tf: Any, gpus: List[Device]) -> None:
        for gpu, entry in zip(gpus, self.report["devices"]):
            self._begin(f"{large_checks.TITLE} on {gpu.short_name}")
            try:
                fault = large_checks.first_wrong_result(tf, gpu)
            except Exception as error:
                fault = _described(error)
            entry["checks"].append({"name": large_checks.TITLE, "fault": fault})

    def _check_training(self, tf: Any, gpus: List[Device]) -> None:
        on_cpu = self._train(tf, devices.CPU)
        for gpu, entry in zip(gpus, self.report["devices"]):
            try:
                fault = training.wrong_loss(self._train(tf, gpu), on_cpu)
            except Exception as error:
                fault = _described(error)
            entry["training"] = {"name": training.TITLE, "fault": fault}

    def _train(self, tf: Any, device: Device) -> training.Training:
        self._begin(f"{training.TITLE} on {device.short_name}")
        result = training.train(tf, device, self._arguments.timed)
        if result.seconds_per_step:
            self.report["seconds_per_step"][device.short_name] = result.seconds_per_step
        return result


def _described(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--keg", default=sys.prefix, help="the folder that each --library has to come from"
    )
    parser.add_argument(
        "--library", action="append", default=[], help="a CUDA library that TensorFlow loads"
    )
    switches = {
        "--cpu": "check the values on the CPU, and no placement",
        "--no-stack": "ask TensorFlow for its libraries; any folder will do",
        "--adapted": "also check what adapting a wheel could break",
        "--large": "also compare each card with the CPU at realistic sizes",
        "--timed": "train for long enough to time a step",
        "--progress": "also report before each step, in case it aborts",
    }
    for switch, meaning in switches.items():
        parser.add_argument(switch, action="store_true", help=meaning)
    return parser.parse_args()


def main() -> None:
    arguments = _parse_arguments()
    if arguments.cpu:
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    probe = Probe(arguments)
    try:
        probe.run()
    except Exception as error:
        probe.report["error"] = _described(error)
    child.print_report(probe.report)
    if not probe.passed:
        # After a device has failed to start, TensorFlow can hang in its exit handlers.
        os._exit(1)
