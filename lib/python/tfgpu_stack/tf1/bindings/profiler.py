"""The profiler behind Keras's TensorBoard callback and `tf.contrib.eager`."""

from typing import Any, Dict

from .. import runtime

__all__ = [
    "TFE_DeleteProfiler",
    "TFE_NewProfiler",
    "TFE_ProfilerIsOk",
    "TFE_StartProfilerServer",
    "TFE_ProfilerSerializeToString",
    "TF_GetBuffer",
]

_session = runtime.extension("python/_pywrap_tf_session")
# A buffer cannot be filled from Python, so a trace waits here for the call that reads its buffer.
_traces: Dict[Any, bytes] = {}


def _profiler() -> Any:
    return runtime.extension("python/profiler/internal/_pywrap_profiler")


def TFE_NewProfiler() -> Any:
    """Returns a running profiler, or None if another is running."""
    from tensorflow.python.framework import errors

    profiler = _profiler().ProfilerSession()
    try:
        profiler.start("", {})
    except errors.AlreadyExistsError:
        return None
    return profiler


def TFE_ProfilerIsOk(profiler: Any) -> bool:
    return profiler is not None


def TFE_ProfilerSerializeToString(profiler: Any, buffer: Any) -> None:
    if profiler is not None:
        _traces[buffer] = profiler.stop()


def TF_GetBuffer(buffer: Any) -> Any:
    if buffer in _traces:
        return _traces.pop(buffer)
    return _session.TF_GetBuffer(buffer)


def TFE_DeleteProfiler(profiler: Any) -> None:
    """Leaves the profiler to Python, which frees it with its last reference."""


def TFE_StartProfilerServer(port: int) -> None:
    _profiler().start_server(port)
