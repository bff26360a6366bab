"""Keeps pip and uv from breaking this environment's TensorFlow. tfgpu copies it to site-packages.

pip runs on the environment's Python, so it is handed the constraints file as it starts. That holds
whatever pip's own settings are, and wherever the environment is moved.

uv reads no setting from an environment. `activate` therefore sends `uv pip` through this module,
which hands it the constraints. Any other uv, `uv run` and `uv sync` included, may add packages but
cannot remove or replace a protected one. The first row of such a package's RECORD names a path
below LOCK, which is a file. pip passes over a path that does not exist, while uv stops at it with
"Not a directory" before it has removed anything, and prints the path, which is our advice.

Every start of Python imports this module, so it imports the rest only when it is needed.
"""

import os
import sys

CONSTRAINTS = "tfgpu-constraints.txt"
PROTECTED = "tfgpu-protected.txt"
LOCK = "tfgpu_guard.lock"

_ADVICE = (
    "tfgpu stopped uv from replacing packages that TensorFlow was set up with. "
    "Use pip or activate the environment before `uv pip`. Give `uv run` --no-sync. "
    "In place of `uv sync` run tfgpu setup or tfgpu venv again"
)
LOCK_ROW = f"{LOCK}/{_ADVICE},,\n".encode()
# With one of these options, an installer works on another environment.
_ELSEWHERE = ("-t", "--target", "--prefix", "--root", "--system")
_SITE = os.path.dirname(os.path.abspath(__file__))


class _PipWatcher:
    """An import hook that finds nothing. pip imports its internals before it reads sys.argv."""

    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name == "pip._internal" and _is_pip_install(sys.argv):
            import atexit

            constraints = os.path.join(sys.prefix, CONSTRAINTS)
            sys.argv.insert(sys.argv.index("install") + 1, f"--constraint={constraints}")
            atexit.register(protect, sys.prefix, _SITE)


def watch_for_pip() -> None:
    """Does nothing in another environment that only borrows this one's packages."""
    is_watched = any(isinstance(finder, _PipWatcher) for finder in sys.meta_path)
    if not is_watched and os.path.exists(os.path.join(sys.prefix, CONSTRAINTS)):
        sys.meta_path.insert(0, _PipWatcher())


def protect(prefix: str, site: str) -> None:
    """Makes uv stop at each protected package, also at one that has just been replaced."""
    with open(os.path.join(prefix, PROTECTED), encoding="utf-8") as file:
        protected = file.read().split()
    for folder in os.listdir(site):
        name = folder.partition("-")[0].lower().replace("_", "-").replace(".", "-")
        record = os.path.join(site, folder, "RECORD")
        if name in protected and folder.endswith(".dist-info") and os.path.isfile(record):
            with open(record, "rb") as rows:
                first_row = rows.readline()
                if first_row != LOCK_ROW:
                    replace_file(record, LOCK_ROW + first_row + rows.read())
    if protected and not os.path.exists(os.path.join(site, LOCK)):
        replace_file(os.path.join(site, LOCK), b"")


def replace_file(path: str, content: bytes) -> None:
    """Writes a file in one step, and never through a hard link into an installer's cache."""
    partial = f"{path}.{os.getpid()}.new"
    with open(partial, "wb") as file:
        file.write(content)
    os.replace(partial, path)


def run_uv(arguments: "list[str]") -> int:
    """Runs `uv pip ...` under the constraints, and returns its exit status."""
    import contextlib
    import pathlib
    import subprocess

    verb = arguments[1:2]
    if verb not in (["install"], ["uninstall"]) or _works_elsewhere(arguments):
        return subprocess.call(["uv", *arguments])
    if verb == ["install"]:
        # uv splits a path at its spaces, and a URL has none. The option would hide UV_CONSTRAINT.
        files = [pathlib.Path(sys.prefix, CONSTRAINTS).as_uri()]
        files += os.environ.get("UV_CONSTRAINT", "").split()
        arguments = [*arguments[:2], *(f"--constraint={file}" for file in files), *arguments[2:]]
    if "--exact" not in arguments:
        with contextlib.suppress(OSError):
            os.remove(os.path.join(_SITE, LOCK))
    try:
        return subprocess.call(["uv", *arguments])
    except KeyboardInterrupt:
        return 130
    finally:
        protect(sys.prefix, _SITE)


def _is_pip_install(argv: "list[str]") -> bool:
    folder, program = os.path.split(argv[0])
    is_script = program.rstrip("0123456789.") == "pip"
    is_module = os.path.basename(folder) == "pip"
    installs = "install" in argv and "help" not in argv
    return (is_script or is_module) and installs and not _works_elsewhere(argv)


def _works_elsewhere(arguments: "list[str]") -> bool:
    """`--python` may well name this environment, by its folder or its interpreter."""
    words = [part for word in arguments for part in word.split("=", 1)]
    for option, value in zip(words, [*words[1:], ""]):
        if option in ("-p", "--python"):
            folder = value if os.path.isdir(value) else os.path.dirname(os.path.dirname(value))
            if os.path.realpath(folder) != os.path.realpath(sys.prefix):
                return True
        elif option in _ELSEWHERE:
            return True
    return False


if __name__ == "__main__":
    sys.exit(run_uv(sys.argv[1:]))
