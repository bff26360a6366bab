"""Compares the CPU time of a training step. The two take turns, so both meet the same load.

python tests/tf1/benchmark.py REAL_PYTHON OUR_PYTHON
"""

import statistics
import subprocess
import sys
from pathlib import Path

ROUNDS = 40


def start(python):
    command = [python, Path(__file__).parent / "programs/steps.py"]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def seconds(process, workload):
    print(workload, file=process.stdin, flush=True)
    return float(process.stdout.readline())


def main():
    with start(sys.argv[1]) as real, start(sys.argv[2]) as ours:
        ours.stdout.readline()
        for workload in real.stdout.readline().split():
            rounds = [(seconds(real, workload), seconds(ours, workload)) for _ in range(ROUNDS)]
            usual = statistics.median(before for before, _ in rounds)
            ratio = statistics.median(after / before for before, after in rounds)
            print(f"{workload}: {usual * 1000:.2f} ms, and ours takes {ratio:.2f} times that")


if __name__ == "__main__":
    main()
