"""Stand-ins for source trees, Bazel, GCC and the CUDA toolkit, under the project's real recipes."""

import json
import os
import re
import shutil
import subprocess
import tarfile
import tempfile
import time
from io import BytesIO
from pathlib import Path

import uv
from ruamel.yaml import YAML

from rubies import ROOT, RUBIES
from standins import library, packages
from standins.server import tarball, wheel
from tfgpu.files import yaml_tree

HERE = Path(__file__).parent
TRIPLE = "x86_64-conda-linux-gnu"
# For each era of configure: a stack, and a card that it serves.
ERAS = {
    "shell": ("1.1.0-cuda8.0-source", "3.0"),
    "toolkit-path": ("1.13.1-cuda10.0-source", "6.1"),
    "paths": ("2.3.4-cuda10.1-source", "3.0"),
    "hermetic": ("2.21.0-cuda12.9-source", "12.0"),
}

NVCC = """#!/bin/sh
[ "$1" = --version ] && echo "Cuda compilation tools, release {0}, V{0}.1" && exit
for word; do
  case "$word" in --compiler-bindir=*) gcc="${{word#*=}}" ;; *.cu) file="$word" ;; esac
done
exec "$gcc" -std=c++11 -x c++ -c "$file" -o "$word"
"""
CUOBJDUMP = r"""#!/bin/sh
grep -ao '\[kernel [0-9]*]' "$2" |
  sed 's/.* \(.*\)]/ELF file    1: library.1.sm_\1.cubin/' | grep . && exit
echo "cuobjdump info    : File '$2' does not contain device code" >&2
exit 255
"""


def facts(file):
    """A file of the project's matrix, with its merge keys resolved."""

    def plain(node):
        if isinstance(node.value, dict):
            return {key: plain(child) for key, child in node.value.items()}
        if isinstance(node.value, list):
            return [plain(child) for child in node.value]
        return node.value

    return plain(yaml_tree.parse(ROOT / "matrix" / file, yaml_tree.Problems()))


STACKS = facts("source.yaml")["stacks"]
RECIPES = facts("source-recipes.yaml")["recipes"]


def script(name):
    return f"#!{packages.PYTHON} -S\n{(HERE / name).read_text()}"


def gcc(version, compiles="true"):
    major, minor = version.split(".")
    macros = f"#define __GNUC__ {major}\\n#define __GNUC_MINOR__ {minor}\\n"
    return f'#!/bin/sh\ncase "$*" in *-dM*) printf "{macros}" ;; *) {compiles} ;; esac\n'


def program(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path


def bazel(version):
    """As its release page has it: up to 0.26 an installer."""
    text = script("source_bazel.py").replace('VERSION = "0"', f'VERSION = "{version}"')
    if not version.startswith("0."):
        return text.encode()
    target = '"${1#--prefix=}/bin/bazel"'
    return f'#!/bin/bash\ntail -n +3 "$0" > {target} && chmod +x {target}; exit\n{text}'.encode()


def toolkit(version):
    """The files and links of a toolkit, with all that the real configure scripts look for."""
    names = ("cudart", "cublas", "cusolver", "curand", "cufft", "cusparse")
    files, links = packages.toolkit_files(version, [f"libcudart.so.{version}"])
    links |= {f"lib64/lib{name}.so.{version}": f"libcudart.so.{version}" for name in names[1:]}
    major, minor = version.split(".")
    for name, header in zip(names[1:], ("cublas_api", "cusolver_common", *names[3:]), strict=True):
        numbers = {"MAJOR": major, "MINOR": minor, "PATCH": 0}
        files[f"include/{header}.h"] = "".join(
            f"#define {name.upper()}_VER_{part} {number}\n" for part, number in numbers.items()
        )
    empty = [
        "nvvm/libdevice/libdevice.10.bc",
        "extras/CUPTI/include/cupti.h",
        f"extras/CUPTI/lib64/libcupti.so.{version}",
    ]
    files |= dict.fromkeys(empty, "")
    files |= {"bin/nvcc": NVCC.format(version), "bin/cuobjdump": CUOBJDUMP}
    return files | {"include/host_defines.h": "#define __HOST_DEFINES_H__\n"}, links


def cuda_installer(version):
    files, links = toolkit(version)
    if version in ("8.0", "10.0"):
        return packages.self_extracting(
            {"run_files/cuda-linux.run": packages.self_extracting(files, links)}
        )

    def place(name):
        if "cublas" in name:
            return f"builds/cublas/{name}"
        if name.startswith(("include/", "lib64/")):
            return "builds/cuda-toolkit/targets/x86_64-linux/" + name.replace("lib64/", "lib/")
        return f"builds/cuda-toolkit/{name}"

    links = {place(name): target for name, target in links.items()}
    links |= {"builds/cuda-toolkit/include": "targets/x86_64-linux/include"}
    return packages.self_extracting({place(name): data for name, data in files.items()}, links)


def archives(stack):
    """Role => the bytes of a stand-in, for each archive of a real stack but its source."""
    makers = {
        "cuda": lambda: cuda_installer(stack["cuda"]),
        "cudnn": lambda: packages.cudnn_archive(*map(int, stack["cudnn"].split("."))),
        "bazel": lambda: bazel(RECIPES[stack["recipe"]]["bazel"]),
    }
    return {role: makers[role]() for role in stack.get("archives", {})}


def tree(version, era, mode):
    loader = packages.library(
        "libtensorflow_framework.so.2", "", "-Wl,--enable-new-dtags,-rpath,$ORIGIN"
    )
    module = {
        "__init__.py": packages.tensorflow_module(version),
        "libtensorflow_framework.so.2": loader,
    }
    name, data = wheel(
        "tensorflow", version, {f"tensorflow/{path}": content for path, content in module.items()}
    )
    files = {
        "configure": script("source_configure.py"),
        "standin/release.json": json.dumps({"era": era, "mode": str(mode)}),
        f"standin/{name}": data,
        "standin/lib/libtensorflow.so": library.api("libtensorflow.so", version),
        **{f"standin/{path}": text for path, text in library.HEADERS.items()},
    }
    # The tree holds the text that the recipe's patches replace in it.
    for patch_name in RECIPES[version].get("patches", []):
        patch = YAML(typ="safe").load(ROOT / f"lib/patches/{patch_name}.yaml")
        if "in" in patch:
            continue
        for edit in patch["edits"]:
            files[edit["file"]] = f"{files.get(edit['file'], '')}{edit['replace']}\n"
    return tarball({f"tensorflow-{version}/{path}": content for path, content in files.items()})


def suffix(role, release):
    """Returns how the name of a download ends. TensorFlow 1's Bazels come as installers."""
    if role == "bazel" and release.startswith("1."):
        return ".sh"
    return {"cuda": ".run", "cudnn": ".tgz", "bazel": ""}[role]


def add_stacks(world):
    """One stack of each era. `world.mode` is the file that makes the stand-ins go wrong."""
    world.mode = world.folder / "mode"
    world.mode.write_text("")
    world.add_nvidia_packages()
    for name, version in (("cublas", "12.9"), ("cudnn", "9.10.3")):
        world.server.add_wheel(
            f"nvidia-{name}-cu12",
            version,
            packages.nvidia_files(name, int(version.split(".")[0]), [50, 120]),
        )
    world.server.add_conda("gxx_impl_linux-64", "7.5.0", {f"bin/{TRIPLE}-gcc": gcc("7.5")})
    world.server.add_conda("gxx_impl_linux-64", "13.4.0", {f"bin/{TRIPLE}-gcc": gcc("13.4")})
    packaged = RECIPES["2.21.0"]["bazel"]
    world.server.add_conda("bazel", packaged, {"bin/bazel": bazel(packaged)})
    world.server.add_conda("cuda-cuobjdump", "12.9", {"bin/cuobjdump": CUOBJDUMP})
    stacks, pinned = {}, {}
    for era, (name, _) in ERAS.items():
        real_stack = STACKS[name]
        version = real_stack["tensorflow"]
        world.server.add_wheel("tensorflow", version, {}, ["six"])
        pinned[f"tensorflow-{version}"] = world.server.add_archive(
            f"v{version}.tar.gz", tree(version, era, world.mode)
        )
        for role, data in archives(real_stack).items():
            archive = real_stack["archives"][role]
            pinned[archive] = world.server.add_archive(archive + suffix(role, version), data)
        stacks[name] = {
            key: value
            for key, value in real_stack.items()
            if key not in ("pip", "conda", "evidence")
        }
        stacks[name]["python"] = packages.PYTHON_VERSION
        stacks[name]["toolchain"] = [
            spec for spec in real_stack["toolchain"] if spec.startswith(("gxx", "bazel", "cuda-"))
        ]
    versions = [stack["tensorflow"] for stack in stacks.values()]
    world.write(
        "source.yaml",
        tensorflow={version: {"source": "measured"} for version in versions},
        archives=pinned,
        recipes={
            version: RECIPES[version] | {"source": "measured", "disk_gb": 0} for version in versions
        },
        stacks=stacks,
    )


def new_source_world(new_world):
    """Rendered once for a test run, however many files ask."""
    if not hasattr(new_world, "source"):
        new_world.source = new_world()
        add_stacks(new_world.source)
        new_world.source.render()
    return new_world.source


def report(keg):
    """What the stand-in configure and Bazel were given."""
    return json.loads(next(Path(keg).resolve().rglob("report.json")).read_text())


def running(pid):
    stat = Path(f"/proc/{pid}/stat")
    return stat.exists() and stat.read_text().rpartition(") ")[2][0] != "Z"


def wait_until(condition):
    """The limit only keeps a failure from hanging the run."""
    for _ in range(2400):
        if found := condition():
            return found
        time.sleep(0.05)
    raise AssertionError("It never happened.")


def hanging(logs, process):
    """Waits for the stand-in Bazel to hang, and returns its process and its compiler's."""

    def announced():
        assert process.poll() is None, process.communicate()
        return re.search(
            r"processes (\d+) (\d+)\n",
            "".join(log.read_text() for log in logs.rglob("*.bazel.log")),
        )

    return wait_until(announced).groups()


class Installer:
    """Installs plans of `tap` with plain Ruby. As in Homebrew, each run has a new build folder."""

    def __init__(self, tap, folder, env=None, ruby=None):
        self.tap = tap
        self.folder = folder
        self.ruby = ruby or RUBIES[0]
        self.cache = folder / "cache"
        self.keg = folder / "rack/keg"
        self.logs = folder / "logs"
        self.env = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("HOMEBREW_TFGPU")
        }
        self.env |= {"HOMEBREW_CACHE": str(self.cache), "HOMEBREW_TFGPU_JOBS": "3", **(env or {})}

    def start(self, stack, cards, files, formula="tensorflow-gpu", env=None, **options):
        """`files` has each archive's bytes by role. `options` replace what install.rb is given."""
        for folder in (self.keg, self.logs):
            shutil.rmtree(folder, ignore_errors=True)
        build = Path(tempfile.mkdtemp(dir=self.folder))
        for role, data in files.items():
            (build / role).write_bytes(data)
        if "source" in files:
            with tarfile.open(fileobj=BytesIO(files["source"])) as archive:
                archive.extractall(build)
        self.tree = options.pop("tree", None) or next(build.glob("tensorflow-*"), build)
        given = {
            **{name: str(getattr(self, name)) for name in ("tap", "tree", "keg", "logs")},
            "stack": stack,
            "cards": cards.split(),
            "formula": formula,
            "archives": {role: str(build / role) for role in files},
            "clients": {"uv": uv.find_uv_bin(), "micromamba": shutil.which("micromamba")},
            "step": "install",
            "compile": True,
        }
        return subprocess.Popen(
            [self.ruby, HERE / "install.rb", json.dumps(given | options)],
            env=self.env | {name: str(value) for name, value in (env or {}).items()},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def run(self, *arguments, fails=False, **options):
        """What it printed."""
        process = self.start(*arguments, **options)
        output = process.communicate()[0]
        assert (process.returncode != 0) == fails, output
        assert ".rb:" not in output, output
        return output


def served(world, stack):
    """Role => bytes, as Homebrew would fetch them."""
    table = json.loads((world.tap / "lib/data/verdicts.json").read_text())
    row = next(row for row in table["stacks"] if row["id"] == stack)
    return {
        role: world.server.files[archive["url"].removeprefix(world.server.url)]
        for role, archive in row["archives"].items()
    }
