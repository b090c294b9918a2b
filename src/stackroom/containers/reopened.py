"""Lets a long pass over a file go on, though the file is closed between its steps."""

import io
from typing import Any, BinaryIO


class Reopened(io.RawIOBase):
    """The first `size` bytes of a file that is opened anew for each step, as one stream."""

    def __init__(self, size: int) -> None:
        self.stream: BinaryIO = io.BytesIO()
        self._size = size
        self._position = 0

    def close(self) -> None:
        """Does nothing, so that this stream can serve several passes.

        Each pass wraps it in a `BufferedReader`, which calls this when that pass is dropped.
        """

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self._size)[whence]
        if position < 0:
            raise OSError("it points to before its start")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._size:
            return 0
        self.stream.seek(self._position)
        data = self.stream.read(min(len(buffer), self._size - self._position))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
