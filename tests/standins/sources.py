"""Folders and Git repositories that build into a wheel with no download."""

import subprocess

from standins.server import wheel

# A build backend with no dependencies, for a wheel that was made beforehand.
BACKEND = """
import glob, shutil
def build_wheel(folder, *_, **__):
    [name] = glob.glob("*.whl")
    shutil.copy(name, folder)
    return name
build_editable = build_wheel
"""


def source_folder(parent, name, files):
    folder = parent / name
    folder.mkdir(exist_ok=True)
    (folder / "backend.py").write_text(BACKEND)
    file, content = wheel(name, "1.0", files)
    (folder / file).write_bytes(content)
    (folder / "pyproject.toml").write_text(
        '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    )
    return folder


def source_repository(parent, name, files):
    """Commits such a folder and returns its URL. A second call adds a commit."""
    folder = source_folder(parent, name, files)
    git = "git init -q; git add .; git -c user.name=A -c user.email=a@example.com commit -qm One"
    subprocess.run(["sh", "-ec", git], cwd=folder, check=True)
    return f"git+{folder.as_uri()}"
