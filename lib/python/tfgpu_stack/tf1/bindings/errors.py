"""The classes of `tf.errors`, as the runtime raises them."""

from typing import Any, Dict

from .. import runtime

__all__ = ["PyExceptionRegistry_Init"]


def PyExceptionRegistry_Init(classes_by_code: Dict[int, Any]) -> None:
    for error_class in classes_by_code.values():
        _ignore_payloads(error_class)
    registry = runtime.extension("python/_pywrap_py_exception_registry")
    registry.PyExceptionRegistry_Init(classes_by_code)


def _ignore_payloads(error_class: Any) -> None:
    """The runtime passes one more argument: a dictionary, for which the class has no place."""
    initialize = error_class.__init__

    def without_payloads(error: Any, *arguments: Any, **options: Any) -> None:
        if arguments and isinstance(arguments[-1], dict):
            arguments = arguments[:-1]
        initialize(error, *arguments, **options)

    error_class.__init__ = without_payloads
