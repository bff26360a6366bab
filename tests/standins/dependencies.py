"""setup's own dependencies on a stand-in index, for the tests in which uv has to supply them."""

import shutil
from importlib import metadata

import uv

PACKAGES = ("packaging", "poetry-core", "py-rattler", "rich", "ruamel.yaml", "tomli-w", "uv")
_NEEDED_BY_THEM = ("markdown-it-py", "mdurl", "pygments")


def copy_to(folder):
    """Copies the real packages to a folder, which Homebrew's user may be able to read."""
    for name in PACKAGES + _NEEDED_BY_THEM:
        for file in metadata.files(name):
            if not (file.parts[0] == ".." or file.parts[0].endswith(".dist-info")):
                (folder / file).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(file.locate(), folder / file)
    (folder / "bin").mkdir()
    shutil.copy(uv.find_uv_bin(), folder / "bin")
    return folder


def publish(server, folder):
    """Serves a tiny wheel of each, which only puts the folder of `copy_to` on the path."""
    for name in PACKAGES:
        plain_name = name.replace(".", "-")
        server.add_wheel(plain_name, metadata.version(name), {f"{plain_name}.pth": str(folder)})
