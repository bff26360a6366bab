"""Fills a new folder with Python, TensorFlow, CUDA and the project's packages."""

import json
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from tfgpu_cli import data
from tfgpu_cli.choice.plan import Plan
from tfgpu_cli.errors import TfgpuError
from tfgpu_cli.projects import package
from tfgpu_cli.setup import environment, names, settings
from tfgpu_cli.setup.clients import Clients, UnresolvedError
from tfgpu_cli.setup.resolving import Resolver
from tfgpu_keg import cuda_links

# In the environment: conda-forge's Python, with CUDA where the Python index lacks it; and the links to all of CUDA.
_BASE, _CUDA = "base", "cuda"
# Keras would write its settings into the home folder.
_QUIET = {"KERAS_HOME": os.devnull, "CUDA_VISIBLE_DEVICES": ""}
# The oldest wheels import only where there is a driver.
_NO_DRIVER = "ImportError: libcuda.so"

Package = dict[str, Any]


class Build:
    """`folder` is moved to `final` afterwards, so nothing in it may keep its own path."""

    def __init__(
        self, plan: Plan, resolver: Resolver, clients: Clients, folder: Path, final: Path
    ) -> None:
        self._plan, self._resolver, self._clients = plan, resolver, clients
        self._folder, self._final, self._step = folder, final, clients.progress.step
        self._lock = _lock(plan.stack.id)
        self._pins, self._python = resolver.pins, folder / "bin/python"
        self._site = folder / f"lib/python{self._pins.python}/site-packages"
        self._nvidia = [each for each in self._lock["pip"] if each["name"].startswith("nvidia-")]
        # On another Python than the lock's, only NVIDIA's files are the same.
        self._locked = (
            self._lock["pip"]
            if self._lock["inputs"]["python"] == self._pins.python
            else self._nvidia
        )
        self.warnings: list[str] = []

    def fill(self, addresses: list[str], pinned: bool) -> None:
        self._step(f"Installing Python {self._pins.python}")
        self._install_conda(with_cuda=False)
        prompt = self._final.parent.name
        self._clients.uv(
            *("venv", "--no-project", "--allow-existing", "--relocatable", f"--prompt={prompt}"),
            *("--python", self._folder / _BASE / "bin/python", self._folder),
        )
        # Unpacking TensorFlow and importing it take one core each, and longest, so CUDA gets what they leave.
        # On Linux a thread has its own priority, which the programs that it starts inherit.
        with ThreadPoolExecutor(initializer=os.nice, initargs=(10,)) as pool:
            try:
                self._install_packages(pool, addresses, pinned)
            except BaseException:
                self._clients.stop()
                raise
        self._write_startup_code()

    def add(self, requirements: list[str]) -> None:
        """The user's own packages, beside what is there and without changing it."""
        self._step(f"Installing the {len(requirements)} packages that you had added")
        self._clients.pip("install", requirements, self._python, "--no-deps")

    def prepare_to_move(self) -> None:
        """uv's scripts find the environment by themselves, but its Python is named by its path."""
        configuration = self._folder / "pyvenv.cfg"
        configuration.write_bytes(
            configuration.read_bytes().replace(bytes(self._folder), bytes(self._final))
        )
        for link in (self._folder / "bin").glob("python*"):
            if link.is_symlink() and (target := link.readlink()).is_relative_to(self._folder):
                link.unlink()
                link.symlink_to(os.path.relpath(target, link.parent))

    def _install_packages(
        self, pool: ThreadPoolExecutor, addresses: list[str], pinned: bool
    ) -> None:
        self._step("Choosing the versions of packages")
        own = {each["name"]: each["version"] for each in self._locked}
        lines = self._resolver.resolve(self._python, self._folder.parent, addresses, own, pinned)
        stack, rivals = self._plan.stack, [name for name in lines if names.is_cuda(name)]
        self._step(
            f"Installing TensorFlow {stack.tensorflow}, CUDA {stack.cuda} and {len(lines) - 1} more packages"
        )
        cuda = None if rivals else pool.submit(self._install_cuda)
        while True:
            try:
                self._clients.pip(
                    "install",
                    self._with_hashes(lines),
                    self._python,
                    "--no-deps",
                    *self._resolver.dates.options(),
                )
                break
            except UnresolvedError as error:
                self._resolver.give_way(error, pinned)
                lines = self._resolver.resolve(
                    self._python, self._folder.parent, addresses, own, pinned
                )
        if rivals:
            self.warnings.append(
                f"A package (PyTorch or JAX, as a rule) brings a CUDA of its own: {', '.join(rivals)}. Where files "
                "have the same name, TensorFlow's were kept, so that package may need an environment of its own."
            )
        cuda = cuda or pool.submit(self._install_cuda)
        if self._conda_cuda():  # Some wheels of that time are linked to it.
            cuda.result()
            self._link_cuda()
        if self._plan.adapted:
            self._adapt()
        self._import_tensorflow()
        cuda.result()
        self._link_cuda()

    def _conda_cuda(self) -> list[Package]:
        return [each for each in self._lock["conda"] if names.is_cuda(each["name"])]

    def _install_conda(self, with_cuda: bool) -> None:
        """Another Python than the stack's is taken from the lock of a stack that has it, if there is one."""
        stacks = [
            self._plan.stack,
            *(each for each in self._plan.table.stacks if each.os == "linux" and not each.build),
        ]
        lender = next(
            (each for each in stacks if _locked_python(each.id) == self._pins.python), None
        )
        lent = _lock(lender.id)["conda"] if lender else []
        packages = {each["name"]: each for each in self._lock["conda"] if each["name"] != "python"}
        packages |= {each["name"]: each for each in lent if not names.is_cuda(each["name"])}
        # pip and what it needs would lie outside the environment's own site-packages.
        wanted = [
            each for each in packages.values() if not re.match(r"noarch/.*-py[^-]*$", each["file"])
        ]
        wanted = [each for each in wanted if with_cuda or not names.is_cuda(each["name"])]
        specs = [] if lender else [f"python {self._pins.python}.*"]
        cache = f"cuda-{self._plan.stack.cuda}" if with_cuda else "python"
        self._clients.conda(wanted, specs, self._folder / _BASE, self._final / _BASE, cache)

    def _install_cuda(self) -> None:
        """With --target, uv does not wait for the environment's lock."""
        if self._nvidia:
            lines = [
                f"{each['name']}=={each['version']} --hash=sha256:{each['sha256']}"
                for each in self._nvidia
            ]
            self._clients.pip(
                "install",
                lines,
                self._python,
                "--no-deps",
                "--require-hashes",
                "--target",
                self._site,
            )
        if self._conda_cuda():
            self._install_conda(with_cuda=True)

    def _with_hashes(self, lines: dict[str, str]) -> list[str]:
        """The project's own, and the lock's for TensorFlow where that is the same file."""
        hashes = {each.name: each.hashes for each in self._pins.wanted if each.hashes}
        release = self._pins.release
        for each in self._locked:
            if (each["name"], each["version"]) == (release.package, release.version):
                hashes[release.package] = (f"sha256:{each['sha256']}",)
        return [" --hash=".join([line, *hashes.get(name, ())]) for name, line in lines.items()]

    def _link_cuda(self) -> None:
        cuda_links.link_python(
            str(self._folder / _CUDA), str(self._site), str(self._folder / _BASE)
        )

    def _adapt(self) -> None:
        self._step("Adapting TensorFlow's kernels to the card")
        tool = [
            f"{self._folder}/{_BASE}/bin/python",
            "-BSm",
            "tfgpu_keg",
            "adapt",
            f"{self._folder.parent}/memo",
        ]
        if failure := _failure(
            [*tool, self._plan.lock_path, self._site], PYTHONPATH=str(data.ROOT / "lib/python")
        ):
            raise TfgpuError(f"The wheel could not be adapted: {failure}")

    def _import_tensorflow(self) -> None:
        """This also writes the byte code of the modules that an import reads."""
        self._step("Importing TensorFlow")
        failure = _failure([self._python, "-I", "-c", "import tensorflow"], **_QUIET)
        if failure and _NO_DRIVER not in failure:
            last = "\n".join(failure.splitlines()[-12:])
            raise TfgpuError(
                f"TensorFlow does not import beside the project's packages:\n{last}\n"
                "Check the project's pins. If they are older than this TensorFlow, name an earlier with --tensorflow."
            )

    def _write_startup_code(self) -> None:
        stack = self._plan.stack
        description = package.find(stack.id).description | {
            "title": self._plan.title,
            "tensorflow": stack.tensorflow,
            "rehearsed": stack.locked,
            "adapted": self._plan.adapted,
            "made_by": "setup",
            "cuda_folder": _CUDA,
            "constraints": self._pins.constraints(),
        }
        for name, content in package.site_files(description).items():
            (self._site / name).parent.mkdir(parents=True, exist_ok=True)
            (self._site / name).unlink(missing_ok=True)
            (self._site / name).write_bytes(content)


def is_sound(folder: Path, mark: environment.Mark) -> bool:
    """Whether its packages are still those that setup installed, and the start-up code finds no fault."""
    check = "import sys; from tfgpu_stack import faults, stack; sys.exit(bool(faults.faults(stack.find())))"
    same = mark.packages.items() <= environment.versions(folder).items()
    return same and not _failure([folder / "bin/python", "-I", "-c", check])


def lacks_driver(folder: Path) -> bool:
    return _NO_DRIVER in _failure(
        [folder / "bin/python", "-I", "-c", "import tensorflow"], **_QUIET
    )


def _lock(stack: str) -> dict[str, Any]:
    return dict(json.loads((data.ROOT / f"matrix/locks/{stack}.json").read_bytes()))


def _locked_python(stack: str) -> str:
    return str(_lock(stack)["inputs"]["python"])


def _failure(command: list[str | Path], **variables: str) -> str:
    """What a program said as it failed. Empty if it did not."""
    try:
        run = subprocess.run(
            command,
            capture_output=True,
            errors="replace",
            env=settings.plain_variables() | variables,
        )
    except OSError as error:
        return str(error)
    return (
        (run.stderr.strip() or f"It ended with status {run.returncode}.") if run.returncode else ""
    )
