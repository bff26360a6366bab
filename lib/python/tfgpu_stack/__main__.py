"""`python -m tfgpu_stack verify [--json]`: the probe of `brew tfgpu verify`, where there is no Homebrew."""

import os
import sys


def main() -> int:
    if sys.argv[1:2] != ["verify"]:
        asked = sys.argv[1:] in (["-h"], ["--help"])
        print(
            "Usage: python -m tfgpu_stack verify [--json]", file=sys.stdout if asked else sys.stderr
        )
        return 0 if asked else 2
    # The probes are scripts and no part of this package, so that Homebrew can run newer ones beside it.
    sys.path.insert(0, os.path.join(os.path.dirname(os.path.abspath(__file__)), "probes"))
    import verify

    try:
        return verify.main(sys.argv[2:])
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
