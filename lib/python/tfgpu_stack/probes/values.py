"""The probe of proof.py: it compares each card's values with the CPU's, up to the first wrong one.

It goes no further, because later checks size their results by values from the card.
"""

import argparse
import os
from typing import Optional

from . import child, devices, kernel_checks, large_checks, training


def first_wrong_value(adapted: bool, large: bool) -> Optional[str]:
    import tensorflow as tf

    gpus = devices.list_gpus(tf)
    if not gpus:
        return "TensorFlow finds no usable GPU, and would run on the CPU"
    for gpu in gpus:
        for check in kernel_checks.for_stack(tf, adapted):
            child.print_report({"step": f"{check.name} on {gpu.short_name}"})
            wrong = devices.wrong_result(tf, check, gpu)
            if wrong:
                return f"in the check of {check.name}, {wrong}"
    on_cpu = training.train(tf, devices.CPU)
    for gpu in gpus:
        child.print_report({"step": f"{training.TITLE} on {gpu.short_name}"})
        wrong = training.wrong_loss(training.train(tf, gpu), on_cpu)
        if wrong:
            return f"in {training.TITLE}, {wrong}"
        if large:
            child.print_report({"step": f"{large_checks.TITLE} on {gpu.short_name}"})
            wrong = large_checks.first_wrong_result(tf, gpu)
        if wrong:
            return f"at {large_checks.TITLE}, {wrong}"
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--adapted", action="store_true", help="the wheel is an adapted one")
    parser.add_argument("--large", action="store_true", help="also check at realistic sizes")
    arguments = parser.parse_args()
    try:
        wrong = first_wrong_value(arguments.adapted, arguments.large)
    except Exception as error:
        # Such an error, as of a card whose memory is taken, says nothing of the values.
        child.print_report({"unknown": f"{type(error).__name__}: {error}"})
    else:
        child.print_report({"passed": not wrong, "wrong": wrong})
    # After a fault of the card, TensorFlow can hang in its exit handlers.
    os._exit(0)
