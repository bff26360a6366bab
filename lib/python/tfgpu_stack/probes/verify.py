"""Proves that this Python's TensorFlow computes on every card, and times it against the CPU.

With HOMEBREW_TFGPU_NO_GPU=1, it checks only the libraries and the values on the CPU.
"""

import argparse
import json
import os
import re
import shlex
import sys
from typing import Any, List, Mapping, Optional

from .. import machine, redaction, serving
from ..messages import SKIP_CHECKS
from ..proof import Proof
from ..stack import Stack
from ..switches import is_on
from . import child, judgement
from .child import Report
from .subject import NO_GPU, Subject
from .subject import find as find_subject


def why_not_on_gpu(subject: Subject) -> Optional[str]:
    if is_on(NO_GPU):
        return f"{NO_GPU} is set"
    if subject.plan.get("capabilities") == []:
        return "this keg is for the CPU alone"
    return None


def probe_arguments(subject: Subject, skip: Optional[str]) -> List[str]:
    """Returns the arguments that placement.py and placement.c have in common."""
    arguments = ["--no-stack"]
    if subject.has_stack:
        arguments = [f"--keg={subject.keg or subject.prefix}"]
    arguments += [f"--library={name}" for name in subject.plan.get("libraries", [])]
    if skip:
        arguments.append("--cpu")
    return arguments


def examine(subject: Subject, skip: Optional[str], seconds: float, timed: bool) -> Report:
    """Runs the probe, and returns the result. `skip` is a reason to leave placement untested."""
    skip = why_not_on_gpu(subject) or skip
    arguments = ["--progress", *probe_arguments(subject, skip)]
    if subject.adapted:
        arguments.append("--adapted")
    if subject.stack and not skip and _is_older_than_cards(subject.stack):
        arguments.append("--large")
    if timed:
        arguments.append("--timed")
    run = child.run_probe("placement", arguments, seconds)
    result = judge(subject, skip, run, os.environ)
    # After a time-out the driver may be hung, and would hang this process too.
    if subject.stack and not skip and not run.timed_out:
        _add_checks_of_import(subject, result)
    result["details"]["lines"] += [f"Warning: {warning}" for warning in result["warnings"]]
    return result


def _is_older_than_cards(stack: Stack) -> bool:
    # Most stacks are older than no card, and for those the driver is not asked.
    return bool(stack.runtime or stack.from_ptx) and stack.is_older_than(machine.ask().capabilities)


def _add_checks_of_import(subject: Subject, result: Report) -> None:
    """Makes the result fail where `import tensorflow` would, whatever the probe has computed."""
    assert subject.stack
    here = machine.ask()
    if subject.stack.needs_proof_on(here.capabilities):
        Proof(subject.stack, here).record(result["passed"])
    lacks_nccl = serving.lacks_nccl(subject.stack, here)
    if lacks_nccl:
        result["warnings"].append(lacks_nccl)

    not_served = serving.fault(subject.stack, here)
    reason = not_served or serving.doubt(subject.stack, here)
    if not reason:
        return
    import_raises = not_served and not is_on(SKIP_CHECKS)
    if result["passed"] and not import_raises:
        result["warnings"].append(reason)
        return
    result["passed"] = False
    result["details"]["faults"].append(reason)
    # The reason comes with its own fix, so no other advice is wanted.
    result["details"]["changed"] = True


def judge(
    subject: Subject, skip: Optional[str], run: child.Run, variables: Mapping[str, str]
) -> Report:
    """Returns the result of a run of either placement probe, which had these variables."""
    report = {**judgement.empty_report(), **run.report}
    report["error"] = report["error"] or run.ending
    faults = [*subject.faults, *judgement.faults(report, subject.capabilities, variables)]
    lines = subject.heading(report["tensorflow"])
    lines += judgement.lines(report, _origin_of_libraries(subject), variables)
    for device in report["devices"]:
        device.setdefault("training", None)
        device["speed_up"] = judgement.speed_up(report, device)
    release = report["tensorflow"] or subject.plan.get("tensorflow")
    return {
        **subject.facts(),
        **{key: report[key] for key in ("libraries", "devices", "cards")},
        "tensorflow": release,
        "runtime": (subject.stack and subject.stack.runtime) or release,
        "passed": not faults,
        "placement_tested": not skip,
        "placement_not_tested_because": skip,
        "seconds_per_step": report["seconds_per_step"],
        "warnings": list(subject.warnings),
        # These are for `tfgpu verify`, which adds advice. They are not in the public report.
        "details": {
            "lines": lines,
            "faults": faults,
            "changed": bool(subject.faults),
            "log": run.log,
            "keg": subject.keg,
            "prefix": subject.prefix,
        },
    }


def _origin_of_libraries(subject: Subject) -> str:
    if subject.keg:
        return " from the keg"
    if subject.has_stack:
        return " from the environment"
    return ""


def verdict(skip: Optional[str]) -> str:
    if skip:
        return f"Placement on a GPU was not tested: {skip}."
    return "Every check ran on the GPU and gave the right value."


def anonymous(value: Any, keg: Optional[str], prefix: str) -> Any:
    """Returns a copy that is fit to paste in public: a path keeps only its last part."""
    if isinstance(value, dict):
        return {key: anonymous(item, keg, prefix) for key, item in value.items()}
    if isinstance(value, list):
        return [anonymous(item, keg, prefix) for item in value]
    if not isinstance(value, str):
        return value
    if keg:
        value = value.replace(keg, "<keg>")
    value = re.sub(rf"(?<![\w.]){re.escape(prefix)}", "<environment>", value)
    # The names of TensorFlow's devices look like paths too.
    return re.sub(r"""(?<![\w>:/])/(?!job:|device:|dev/)(?:[^\s/'"]+/)+""", ".../", value)


def _advice(subject: Subject, result: Report) -> List[str]:
    advice = []
    if "CUDA_VISIBLE_DEVICES" in os.environ:
        advice.append(f"CUDA_VISIBLE_DEVICES is {os.environ['CUDA_VISIBLE_DEVICES']!r}.")
    looked_for_cards = result["placement_tested"] and result["libraries"]
    if looked_for_cards and result["cards"] is None and not result["devices"]:
        advice.append("No card was seen. `nvidia-smi` shows whether the driver works.")
        advice.append(f"To check only the libraries and the values on the CPU, set {NO_GPU}=1.")
    command = _full_command(subject)
    advice.append(f"This also names the cause, and the next stack that could work:\n  {command}")
    return advice


def _full_command(subject: Subject) -> str:
    """Returns `tfgpu verify` for the subject, in the form in which its owner can run it."""
    words = ["verify", "--python", subject.prefix]
    if subject.is_keg:
        words = ["verify", subject.plan["formula"]]
    if subject.stack:
        return subject.stack.command(*words)
    program = "brew tfgpu" if subject.keg else "tfgpu"
    return " ".join([program, *map(shlex.quote, words)])


def _parse_arguments(argv: Optional[List[str]]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m tfgpu_stack verify", description=__doc__)
    parser.add_argument(
        "--json", action="store_true", help="print a report that is fit to paste in public"
    )
    parser.add_argument("--no-speed", action="store_true", help="leave out the timing")
    parser.add_argument(
        "--seconds", type=float, default=child.SECONDS, help="give up on a probe after so long"
    )
    # For `tfgpu verify` and `brew test`.
    parser.add_argument("--details", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("--skip-placement", metavar="REASON", help=argparse.SUPPRESS)
    return parser.parse_args(argv)


def _print_result(subject: Subject, result: Report, as_json: bool) -> None:
    details = result.pop("details")
    failure = None
    if result["passed"]:
        details["lines"].append(verdict(result["placement_not_tested_because"]))
    else:
        failure = "\n".join(details["faults"] + _advice(subject, result))
    if as_json:
        public = anonymous({**result, "failure": failure}, subject.keg, subject.prefix)
        print(json.dumps(redaction.clean_json(public), indent=2), flush=True)
    else:
        print(redaction.clean("\n".join(details["lines"])), flush=True)
    if failure:
        print(f"Error: {redaction.clean(failure)}", file=sys.stderr)


def main(argv: Optional[List[str]] = None) -> int:
    arguments = _parse_arguments(argv)
    subject = find_subject()
    result = examine(subject, arguments.skip_placement, arguments.seconds, not arguments.no_speed)
    if arguments.details:
        # A path goes out as the bytes that it is, whatever the locale.
        line = "\n" + json.dumps(result, ensure_ascii=False)
        sys.stdout.buffer.write(line.encode("utf-8", "surrogateescape"))
    else:
        _print_result(subject, result, arguments.json)
    return 0 if result["passed"] else 1
