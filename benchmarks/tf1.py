"""What TensorFlow 1 on the later runtime costs: a training step, and the import.

Name the Pythons of two environments that have Keras 2.2: one with the official TensorFlow 1, as
`tfgpu setup --cc 6.1` makes it, and one with ours. They take turns, so both meet the same load.
All times are CPU times.
"""

import argparse
import resource
import statistics
import subprocess
from pathlib import Path

STEPS = Path(__file__).parents[1] / "tests/tf1/programs/steps.py"
STEP_ROUNDS = 40
IMPORT_ROUNDS = 7


def start(python: str) -> "subprocess.Popen[str]":
    command = [python, str(STEPS)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def read_line(process: "subprocess.Popen[str]") -> str:
    assert process.stdout is not None
    return process.stdout.readline()


def step_seconds(process: "subprocess.Popen[str]", workload: str) -> float:
    print(workload, file=process.stdin, flush=True)
    return float(read_line(process))


def compare_steps(real_python: str, our_python: str) -> None:
    with start(real_python) as real, start(our_python) as ours:
        read_line(ours)
        for workload in read_line(real).split():
            rounds = [
                (step_seconds(real, workload), step_seconds(ours, workload))
                for _ in range(STEP_ROUNDS)
            ]
            usual = statistics.median(before for before, _ in rounds)
            ratio = statistics.median(after / before for before, after in rounds)
            print(f"{workload}: {usual * 1000:.2f} ms, and ours takes {ratio:.2f} times that")


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def import_seconds(python: str) -> float:
    before = children_seconds()
    # With -E, PYTHONDONTWRITEBYTECODE cannot make an environment compile at every import.
    subprocess.run([python, "-E", "-c", "import tensorflow"], check=True, capture_output=True)
    return children_seconds() - before


def compare_imports(pythons: dict[str, str]) -> None:
    samples: dict[str, list[float]] = {name: [] for name in pythons}
    for _ in range(1 + IMPORT_ROUNDS):
        for name, python in pythons.items():
            samples[name].append(import_seconds(python))
    # The first import may have to write byte code.
    for name, (_, *seconds) in samples.items():
        spread = f"{min(seconds):.2f} to {max(seconds):.2f}"
        print(f"import, {name}: {statistics.median(seconds):.2f} s ({spread})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("real", help="the Python of the official TensorFlow 1")
    parser.add_argument("ours", help="the Python of TensorFlow 1 on the later runtime")
    parser.add_argument("--runtime", help="a Python with the runtime's own release, for its import")
    arguments = parser.parse_args()
    compare_steps(arguments.real, arguments.ours)
    compare_imports({name: python for name, python in vars(arguments).items() if python})


if __name__ == "__main__":
    main()
