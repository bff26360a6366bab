import shutil

import pytest

from standins import project


@pytest.fixture(scope="package")
def index():
    if not shutil.which("cc"):
        pytest.skip("cc is not on PATH, and the stand-in packages need it")
    server = project.index()
    yield server
    server.close()


@pytest.fixture
def machine(index, tmp_path):
    return project.Machine(tmp_path, index)
