"""How the start-up code speaks to the user."""

import sys

SKIP_CHECKS = "TFGPU_SKIP_CHECKS"


def say(message: str) -> None:
    # Before 3.9, Python buffers a standard error that goes to a file.
    print(f"tfgpu: {message}", file=sys.stderr, flush=True)
