"""Reading a checkpoint without a session."""

import contextlib
from typing import Any, Dict, Iterator

from .. import runtime

__all__ = ["CheckpointReader", "NewCheckpointReader"]

_Reader = runtime.extension("python/util/_pywrap_checkpoint_reader").CheckpointReader

# The runtime's reader drops an error's code, and programs catch errors by their class.
ERROR_CLASSES = {
    "not found in checkpoint": "NotFoundError",
    "Failed to find any matching files": "NotFoundError",
    "Failed to get matching files on": "InvalidArgumentError",
    "No such file or directory": "NotFoundError",
    "Permission denied": "PermissionDeniedError",
    "not supported": "UnimplementedError",
    "Failed to find the saved tensor slices": "InternalError",
}


@contextlib.contextmanager
def _classified_errors() -> Iterator[None]:
    from tensorflow.python.framework import errors

    try:
        yield
    except RuntimeError as error:
        message = str(error)
        matches = (name for phrase, name in ERROR_CLASSES.items() if phrase in message)
        error_class = getattr(errors, next(matches, "DataLossError"))
        raise error_class(None, None, message) from None


class CheckpointReader:
    def __init__(self, prefix: bytes) -> None:
        with _classified_errors():
            self._reader = _Reader(prefix)

    def debug_string(self) -> bytes:
        return bytes(self._reader.debug_string())

    def get_variable_to_shape_map(self) -> Any:
        return self._reader.get_variable_to_shape_map()

    def get_variable_to_dtype_map(self) -> Dict[str, Any]:
        from tensorflow.python.framework import dtypes

        numbers = self._reader._GetVariableToDataTypeMap()
        return {name: dtypes.as_dtype(int(number)) for name, number in numbers.items()}

    def has_tensor(self, tensor_str: str) -> bool:
        return bool(self._reader._HasTensor(tensor_str))

    def get_tensor(self, tensor_str: str) -> Any:
        with _classified_errors():
            return _Reader.CheckpointReader_GetTensor(self._reader, tensor_str)


def NewCheckpointReader(filepattern: Any) -> CheckpointReader:
    from tensorflow.python.util import compat

    return CheckpointReader(compat.as_bytes(filepattern))
