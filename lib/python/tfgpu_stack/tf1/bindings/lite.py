"""The compiled modules of TensorFlow Lite and of TensorRT's converter."""

from types import SimpleNamespace
from typing import Any

from .. import runtime

# The runtime's number for the usual set of kernels.
BUILTIN_OPERATIONS = 1


class _Interpreter:
    """The runtime's interpreter, with the method whose arguments have changed."""

    def __init__(self, interpreter: Any) -> None:
        self._interpreter = interpreter

    def __getattr__(self, name: str) -> Any:
        return getattr(self._interpreter, name)

    def ResizeInputTensor(self, index: int, shape: Any) -> Any:
        strict = False
        return self._interpreter.ResizeInputTensor(index, shape, strict)


def fill_interpreter(module: Any) -> None:
    lite = runtime.extension(
        "lite/python/interpreter_wrapper/_pywrap_tensorflow_interpreter_wrapper"
    )

    def from_file(path: str) -> _Interpreter:
        return _Interpreter(lite.CreateWrapperFromFile(path, BUILTIN_OPERATIONS, [], False))

    def from_buffer(content: bytes) -> _Interpreter:
        return _Interpreter(lite.CreateWrapperFromBuffer(content, BUILTIN_OPERATIONS, [], False))

    module.InterpreterWrapper_CreateWrapperCPPFromFile = from_file
    module.InterpreterWrapper_CreateWrapperCPPFromBuffer = from_buffer


def fill_calibrator(module: Any) -> None:
    lite = runtime.extension("lite/python/optimize/_pywrap_tensorflow_lite_calibration_wrapper")

    def from_buffer(content: bytes) -> SimpleNamespace:
        calibrator = lite.CalibrationWrapper(content, [], [])

        def quantize(input_type: int, output_type: int, allow_float: bool) -> Any:
            import numpy  # type: ignore

            activations_type = numpy.dtype("int8").num
            return calibrator.QuantizeModel(input_type, output_type, allow_float, activations_type)

        return SimpleNamespace(
            Prepare=calibrator.Prepare, FeedTensor=calibrator.FeedTensor, QuantizeModel=quantize
        )

    module.CalibrationWrapper = SimpleNamespace(CreateWrapperCPPFromBuffer=from_buffer)


def fill_tensorrt(module: Any) -> None:
    tensorrt = runtime.extension("compiler/tf2tensorrt/_pywrap_py_utils")
    module.get_linked_tensorrt_version = tensorrt.get_linked_tensorrt_version
    module.get_loaded_tensorrt_version = tensorrt.get_loaded_tensorrt_version
    module.is_tensorrt_enabled = tensorrt.is_tensorrt_enabled
