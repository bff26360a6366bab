"""`python -m tfgpu_stack verify [--json]`: the checks of `tfgpu verify`, without tfgpu."""

import sys

from .probes import verify

USAGE = "Usage: python -m tfgpu_stack verify [--json]"


def main() -> int:
    arguments = sys.argv[1:]
    if arguments in (["-h"], ["--help"]):
        print(USAGE)
        return 0
    if arguments[:1] != ["verify"]:
        print(USAGE, file=sys.stderr)
        return 2
    try:
        return verify.main(arguments[1:])
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
