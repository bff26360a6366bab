"""Proves that this Python's TensorFlow computes on every card, and times it against the CPU.

With HOMEBREW_TFGPU_NO_GPU=1, it checks only the libraries and the values on the CPU.
"""

import argparse
import json
import os
import re
import shlex
import sys
from typing import Any, List, Optional

import child
import judgement
import subject
from judgement import Report
from subject import NO_GPU

# A card that has to compile TensorFlow's kernels from PTX takes many minutes to start.
SECONDS = 3600
NOT_TIMED = child.Run({}, "", None)


def run(script: str, arguments: List[str], seconds: float) -> child.Run:
    path = os.path.join(os.path.dirname(os.path.abspath(__file__)), script)
    return child.run([sys.executable, *["-s"] * sys.flags.no_user_site, path, *arguments], seconds)


def why_not_on_gpu(what: subject.Subject) -> Optional[str]:
    if subject.no_gpu():
        return f"{NO_GPU} is set"
    return "this keg is for the CPU alone" if what.plan.get("capabilities") == [] else None


def probe_arguments(what: subject.Subject, skip: Optional[str]) -> List[str]:
    """For placement.py and placement.c alike."""
    arguments = [f"--keg={what.keg or what.prefix}"] if what.has_stack else ["--no-stack"]
    return (
        arguments
        + [f"--library={name}" for name in what.plan.get("libraries", [])]
        + ["--cpu"] * bool(skip)
    )


def examine(what: subject.Subject, skip: Optional[str], seconds: float, speed: bool) -> Report:
    """`skip` is a reason to leave placement untested."""
    skip = why_not_on_gpu(what) or skip
    probe = run(
        "placement.py",
        ["--progress", *["--adapted"] * what.adapted, *probe_arguments(what, skip)],
        seconds,
    )
    result = judge(what, skip, probe)
    if speed and result["passed"] and not skip:
        result = judge(what, skip, probe, run("speed.py", [], seconds))
    if what.plan.get("serves") and not skip:
        compare_with_team(what, result, seconds)
    result["details"]["lines"] += [f"Warning: {each}" for each in result["warnings"]]
    return result


def compare_with_team(what: subject.Subject, result: Report, seconds: float) -> None:
    """It explains a failure. Where every check has passed, it is a warning: other work may still fail."""
    from tfgpu_stack import team

    machine = run("cards.py", [], min(seconds, 60)).report
    reason = machine and team.not_served(what.stack, **machine)
    if reason and result["passed"]:
        result["warnings"].append(reason)
    elif reason:
        result["details"]["faults"].append(reason)
        result["details"]["changed"] = True


def judge(
    what: subject.Subject, skip: Optional[str], probe: child.Run, timing: child.Run = NOT_TIMED
) -> Report:
    report = {
        "tensorflow": None,
        "error": None,
        "libraries": [],
        "devices": [],
        "cards": None,
        **probe.report,
    }
    report["error"] = report["error"] or probe.ending
    faults = what.faults + judgement.faults(report, what.plan.get("capabilities"))
    source = " from the keg" if what.keg else " from the environment" if what.has_stack else ""
    trouble = timing.report.get("error") or timing.ending
    seconds = {} if trouble else timing.report
    lines = [*what.heading(report["tensorflow"]), *judgement.lines(report, source, seconds)]
    if trouble:
        lines.append(judgement.line("training a small convolutional network", failed=True))
        faults.append(f"Training a small convolutional network failed. {trouble}")
    for device in report["devices"]:
        device["speed_up"] = judgement.speed_up(device["device"], seconds)
    return {
        **what.facts(),
        **{key: report[key] for key in ("libraries", "devices", "cards")},
        "tensorflow": report["tensorflow"] or what.plan.get("tensorflow"),
        "passed": not faults,
        "placement_tested": not skip,
        "placement_not_tested_because": skip,
        "seconds_per_step": seconds,
        "warnings": list(what.warnings),
        # The rest is for `tfgpu verify`, which adds advice, and is not in the public report.
        "details": {
            "lines": lines,
            "faults": faults,
            "changed": bool(what.faults),
            "log": probe.log + timing.log,
            "keg": what.keg,
            "prefix": what.prefix,
        },
    }


def advice(what: subject.Subject, result: Report) -> List[str]:
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES")
    found = [] if hidden is None else [f"CUDA_VISIBLE_DEVICES is {hidden!r}."]
    if (
        result["placement_tested"]
        and result["cards"] is None
        and not result["devices"]
        and result["libraries"]
    ):
        found.append("No card was seen. `nvidia-smi` shows whether the driver works.")
        found.append(f"To check only the libraries and the values on the CPU, set {NO_GPU}=1.")
    return [
        *found,
        f"This also names the cause, and the next stack that could work:\n  {full_command(what)}",
    ]


def full_command(what: subject.Subject) -> str:
    """`tfgpu verify`, as this reader can run it."""
    words = ["verify", *([what.plan["formula"]] if what.is_keg else ["--python", what.prefix])]
    if hasattr(what.stack, "command"):
        return str(what.stack.command(*words))
    return " ".join(["brew tfgpu" if what.keg else "tfgpu", *map(shlex.quote, words)])


def verdict(skip: Optional[str]) -> str:
    if skip:
        return f"Placement on a GPU was not tested: {skip}."
    return "Every check ran on the GPU and gave the right value."


def anonymous(value: Any, keg: Optional[str], prefix: str) -> Any:
    """Fit to paste in public: a path keeps only its last part."""
    if isinstance(value, dict):
        return {key: anonymous(each, keg, prefix) for key, each in value.items()}
    if isinstance(value, list):
        return [anonymous(each, keg, prefix) for each in value]
    if not isinstance(value, str):
        return value
    value = value.replace(keg, "<keg>") if keg else value
    value = re.sub(rf"(?<![\w.]){re.escape(prefix)}", "<environment>", value)
    return re.sub(r"""(?<![\w>:/])/(?!job:|device:|dev/)(?:[^\s/'"]+/)+""", ".../", value)


def main(argv: Optional[List[str]] = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m tfgpu_stack verify", description=__doc__)
    parser.add_argument(
        "--json", action="store_true", help="print a report that is fit to paste in public"
    )
    parser.add_argument("--no-speed", action="store_true", help="leave out the timing")
    parser.add_argument(
        "--seconds", type=float, default=SECONDS, help="give up on a probe after so long"
    )
    parser.add_argument("--details", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("--skip-placement", metavar="REASON", help=argparse.SUPPRESS)
    arguments = parser.parse_args(argv)
    what = subject.find()
    result = examine(what, arguments.skip_placement, arguments.seconds, not arguments.no_speed)
    if arguments.details:
        # A path goes out as the bytes that it is, whatever the locale.
        sys.stdout.buffer.write(
            b"\n" + json.dumps(result, ensure_ascii=False).encode("utf-8", "surrogateescape")
        )
        return 0 if result["passed"] else 1
    details = result.pop("details")
    failure = None if result["passed"] else "\n".join(details["faults"] + advice(what, result))
    if not failure:
        details["lines"].append(verdict(result["placement_not_tested_because"]))
    report = json.dumps(anonymous({**result, "failure": failure}, what.keg, what.prefix), indent=2)
    print(report if arguments.json else "\n".join(details["lines"]), flush=True)
    if failure:
        print(f"Error: {failure}", file=sys.stderr)
    return 1 if failure else 0


if __name__ == "__main__":
    sys.exit(main())
