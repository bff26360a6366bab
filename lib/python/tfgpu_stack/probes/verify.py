"""Proves that this Python's TensorFlow computes on every card, and times it against the CPU.

With HOMEBREW_TFGPU_NO_GPU=1, it checks only the libraries and the values on the CPU.
"""

import argparse
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from typing import Any, List, NamedTuple, Optional

import judgement
import subject
from judgement import Report

NO_GPU = "HOMEBREW_TFGPU_NO_GPU"
# A card that has to compile TensorFlow's kernels from PTX takes many minutes to start.
SECONDS = 3600


class Run(NamedTuple):
    """`report` is the last that a probe printed. `ending` says how it was cut short, if it was."""

    report: Report
    log: str
    ending: Optional[str]
    status: Optional[int]


def run(script: str, arguments: List[str], seconds: float) -> Run:
    """In a child, since TensorFlow aborts on many faults. Files take its output: a grandchild could hold a pipe."""
    path = os.path.join(os.path.dirname(os.path.abspath(__file__)), script)
    command = [sys.executable, *["-s"] * sys.flags.no_user_site, path, *arguments]
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONSAFEPATH"}
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=out, stderr=err, env=environment)
        try:
            status: Optional[int] = child.wait(seconds)
        except subprocess.TimeoutExpired:
            status = None
        finally:
            # It is not waited for: a process that is stuck in the driver ignores even this.
            child.kill()
        out.seek(0)
        err.seek(0)
        reports, log = re.findall(rb'^\{".*\}$', out.read(), re.MULTILINE), err.read().decode(errors="replace")
    report = json.loads(reports[-1].decode()) if reports else {}
    return Run(report, log, ending(report, status, log, seconds), status)


def ending(report: Report, status: Optional[int], log: str, seconds: float) -> Optional[str]:
    during = f", at {report['step']}" if "step" in report else ""
    if status is None:
        return f"The probe did not finish in {seconds:.0f} s{during}."
    if status in (0, 1) and report and not during:
        return None
    how = f" on {signal.Signals(-status).name}" if status < 0 else ""
    # TensorFlow follows a fatal line with a stack trace.
    fatal = re.findall(r"^(?:F\d{4} |.*: F |LLVM ERROR|Could not load).*", log, re.MULTILINE)
    said = "Illegal instruction" if status == -signal.SIGILL else "\n".join(fatal[-1:] or log.splitlines()[-3:])
    return f"The probe stopped{how}{during}: {said.strip() or 'it gave no reason'}"


def why_not_on_gpu(what: subject.Subject) -> Optional[str]:
    if os.environ.get(NO_GPU, "").strip().lower() not in ("", "0", "false", "no"):
        return f"{NO_GPU} is set"
    return "this keg is for the CPU alone" if what.plan.get("capabilities") == [] else None


def examine(skip: Optional[str], seconds: float, speed: bool) -> Report:
    """`skip` is a reason to leave placement untested."""
    what = subject.find()
    skip = why_not_on_gpu(what) or skip
    arguments = ["--progress", *(f"--library={name}" for name in what.plan.get("libraries", []))]
    arguments += [f"--keg={what.keg or sys.prefix}"] if what.has_stack else ["--no-stack"]
    probe = run("placement.py", arguments + ["--cpu"] * bool(skip), seconds)
    report = {"tensorflow": None, "error": None, "libraries": [], "devices": [], "cards": None, **probe.report}
    report["error"] = report["error"] or probe.ending
    faults = what.faults + judgement.faults(report, what.plan.get("capabilities"))

    timing = run("speed.py", [], seconds) if speed and not faults and not skip else Run({}, "", None, 0)
    source = " from the keg" if what.keg else " from the environment" if what.has_stack else ""
    lines = [what.title, *judgement.lines(report, source, timing.report)]
    if timing.status and timing.status < 0:
        faults.append(f"Training a small network ends the process. {timing.ending}")
    elif timing.ending:
        lines.append(f"The speed was not measured. {timing.ending}")
    for device in report["devices"]:
        device["speed_up"] = judgement.speed_up(device["device"], timing.report)
    return {
        **what.facts(),
        **{key: report[key] for key in ("libraries", "devices", "cards")},
        "tensorflow": report["tensorflow"] or what.plan.get("tensorflow"),
        "passed": not faults,
        "placement_tested": not skip,
        "placement_not_tested_because": skip,
        "seconds_per_step": timing.report,
        # The rest is for `brew tfgpu`, which adds advice, and is not in the public report.
        "details": {
            "lines": lines,
            "faults": faults,
            "changed": bool(what.faults),
            "log": probe.log + timing.log,
            "timed_out": probe.status is None,
            "keg": what.keg,
            "prefix": sys.prefix,
        },
    }


def advice(result: Report) -> List[str]:
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES")
    found = [] if hidden is None else [f"CUDA_VISIBLE_DEVICES is {hidden!r}."]
    if result["placement_tested"] and result["cards"] is None and not result["devices"] and result["libraries"]:
        found.append("No card was seen. `nvidia-smi` shows whether the driver works.")
        found.append(f"To check only the libraries and the values on the CPU, set {NO_GPU}=1.")
    return [*found, "With Homebrew, `brew tfgpu verify` also names the cause, and the next stack that could work."]


def anonymous(value: Any) -> Any:
    """Fit to paste in public: a path keeps only its last part."""
    if isinstance(value, dict):
        return {key: anonymous(each) for key, each in value.items()}
    if isinstance(value, list):
        return [anonymous(each) for each in value]
    if not isinstance(value, str):
        return value
    value = value.replace(sys.prefix + os.sep, "<environment>/")
    return re.sub(r"""(?<![\w>:/])/(?!job:|device:|dev/)(?:[^\s/'"]+/)+""", ".../", value)


def main(argv: Optional[List[str]] = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m tfgpu_stack verify", description=__doc__)
    parser.add_argument("--json", action="store_true", help="print a report that is fit to paste in public")
    parser.add_argument("--no-speed", action="store_true", help="leave out the timing")
    parser.add_argument("--seconds", type=float, default=SECONDS, help="give up on a probe after so long")
    parser.add_argument("--details", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("--skip-placement", metavar="REASON", help=argparse.SUPPRESS)
    arguments = parser.parse_args(argv)
    result = examine(arguments.skip_placement, arguments.seconds, not arguments.no_speed)
    if arguments.details:
        # A path goes out as the bytes that it is, whatever the locale.
        sys.stdout.buffer.write(b"\n" + json.dumps(result, ensure_ascii=False).encode("utf-8", "surrogateescape"))
        return 0 if result["passed"] else 1
    details = result.pop("details")
    failure = None if result["passed"] else "\n".join(details["faults"] + advice(result))
    skip = result["placement_not_tested_because"]
    if not failure:
        proven = "Every check ran on the GPU and gave the right value."
        details["lines"].append(f"Placement on a GPU was not tested: {skip}." if skip else proven)
    report = json.dumps(anonymous({**result, "failure": failure}), indent=2)
    print(report if arguments.json else "\n".join(details["lines"]), flush=True)
    if failure:
        print(f"Error: {failure}", file=sys.stderr)
    return 1 if failure else 0


if __name__ == "__main__":
    sys.exit(main())
