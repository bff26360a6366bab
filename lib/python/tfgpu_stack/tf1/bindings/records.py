"""TFRecord files. As in `files`, errors are raised and no status is filled in."""

from typing import Any

from .. import runtime

__all__ = [
    "PyRecordReader_New",
    "PyRecordWriter_New",
    "RecordWriterOptions_CreateRecordWriterOptions",
]

_record_io = runtime.extension("python/lib/io/_pywrap_record_io")

RecordWriterOptions_CreateRecordWriterOptions = _record_io.RecordWriterOptions

# A record's length and two checksums.
FRAME_BYTES = 16


class PyRecordReader_New:
    """Reads records in turn. TensorBoard calls it again at the end, as the file grows."""

    def __init__(self, path: bytes, offset: int, compression: bytes, status: Any = None) -> None:
        self._records = _record_io.RecordIterator(path, compression)
        self._record = b""
        self._offset = 0
        while self._offset < offset:
            self.GetNext()  # type: ignore[no-untyped-call]

    # TensorBoard inspects this method in a way that fails on annotations.
    def GetNext(self):  # type: ignore[no-untyped-def]
        from tensorflow.python.framework import errors

        try:
            self._record = next(self._records)
        except StopIteration:
            raise errors.OutOfRangeError(None, None, "eof") from None
        self._offset += len(self._record) + FRAME_BYTES

    def record(self) -> bytes:
        return self._record

    def offset(self) -> int:
        return self._offset

    def Close(self) -> None:
        self._records.close()


class PyRecordWriter_New:
    def __init__(self, path: bytes, options: Any, status: Any) -> None:
        self._writer = _record_io.RecordWriter(path, options)

    def WriteRecord(self, record: bytes, status: Any) -> None:
        self._writer.write(record)

    def Flush(self, status: Any) -> None:
        self._writer.flush()

    def Close(self, status: Any) -> None:
        self._writer.close()
