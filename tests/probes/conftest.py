import pytest

from standins.driver import Cards
from standins.environment import Environment


@pytest.fixture
def bare(tmp_path):
    return Environment(tmp_path / "my project")


@pytest.fixture
def whole(bare):
    bare.add_tensorflow()
    bare.add_cuda()
    bare.add_stack()
    return bare


@pytest.fixture
def cards(tmp_path):
    return Cards(tmp_path / "driver")
