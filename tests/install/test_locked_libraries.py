"""The real cuBLAS and cuDNN of the committed locks at their first use, with no TensorFlow."""

import pytest

from rubies import ROOT
from tfgpu.errors import ClientError
from tfgpu.files.yaml_tree import Problems
from tfgpu.measuring.locking import Locker
from tfgpu.model import matrix as matrices
from tfgpu.model.stack import Supplier

pytestmark = pytest.mark.install


def load(tap):
    problems = Problems()
    matrix = matrices.load(tap / "matrix", problems)
    return matrix, matrices.load_locks(tap / "matrix", matrix, problems)


MATRIX, LOCKS = load(ROOT)
ONE_OF_EACH_SET = {
    tuple(
        package for package in lock.pip + lock.conda if package.name.startswith(("nvidia-", "cud"))
    ): name
    for name, lock in LOCKS.items()
    if MATRIX.stacks[name].libraries is not Supplier.ARCHIVES
}


@pytest.mark.parametrize("name", ONE_OF_EACH_SET.values())
def test_each_set_of_cuda_libraries_has_all_that_it_opens(name):
    Locker(MATRIX, print).require_working_libraries(MATRIX.stacks[name], LOCKS[name])


def test_the_first_releases_cuda_11_8_lock_is_refused_for_want_of_nvrtc(released_tap):
    matrix, locks = load(released_tap)
    with pytest.raises(
        ClientError, match=r"cuDNN at first use: .*SIGABRT.*libnvrtc\.so: cannot open"
    ):
        Locker(matrix, print).require_working_libraries(
            matrix.stacks["2.14.1-cuda11.8"], locks["2.14.1-cuda11.8"]
        )
