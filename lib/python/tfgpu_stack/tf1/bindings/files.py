"""Files, as `tf.gfile` uses them.

TensorFlow 1 passes a status to be filled in. The runtime raises the same errors by itself, so every
status here stays as it came, which is OK.
"""

from typing import Any

from .. import runtime

__all__ = [
    "AppendToFile",
    "CreateBufferedInputStream",
    "CreateWritableFile",
    "FileStatistics",
    "IsDirectory",
    "ReadFromStream",
    "Set_TF_Status_from_Status",
    "Stat",
    "TellFile",
]

_file_io = runtime.extension("python/lib/io/_pywrap_file_io")


class CreateBufferedInputStream:
    def __init__(self, path: bytes, buffer_size: int) -> None:
        self.stream = _file_io.BufferedInputStream(path, buffer_size)
        self.Seek = self.stream.seek
        self.Tell = self.stream.tell
        self.ReadLineAsString = self.stream.readline


def ReadFromStream(reader: CreateBufferedInputStream, length: int) -> Any:
    return reader.stream.read(length)


class CreateWritableFile:
    def __init__(self, path: bytes, mode: bytes) -> None:
        self.file = _file_io.WritableFile(path, mode)
        self.Flush = self.file.flush
        self.Close = self.file.close


def AppendToFile(content: bytes, writer: CreateWritableFile) -> None:
    writer.file.append(content)


def TellFile(writer: CreateWritableFile) -> Any:
    return writer.file.tell()


def Set_TF_Status_from_Status(status: Any, result: None) -> None:
    """Has nothing to copy: the call that gave `result` would have raised its error."""


def IsDirectory(path: bytes, status: Any) -> bool:
    from tensorflow.python.framework import errors

    try:
        return bool(_file_io.IsDirectory(path))
    except errors.OpError:
        return False


class FileStatistics:
    length = -1
    mtime_nsec = 0
    is_directory = False


def Stat(path: bytes, statistics: FileStatistics) -> None:
    found = _file_io.Stat(path)
    statistics.length = found.length
    statistics.mtime_nsec = found.mtime_nsec
    statistics.is_directory = found.is_directory
