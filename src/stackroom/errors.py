"""Every error that Stackroom raises on purpose. Each message names the cause and the next step."""


class StackroomError(Exception):
    """The base of all the others."""


class SettingsError(StackroomError):
    """A folder, option or settings file cannot be used as given."""


class RequestError(StackroomError):
    """A search or a read asks for something that cannot be answered."""


class UnreadableError(StackroomError):
    """A file yields no text. The message is the reason that `status` shows."""


class PartError(StackroomError):
    """An embedder, reranker or backend is missing, down or talking nonsense."""


class StorageError(StackroomError):
    """The index or the user's data cannot be read or written."""


class NotIndexedError(RequestError):
    """A source is not in the index, or is hidden from this library."""


class ClosedError(StackroomError):
    """The library has been closed."""

    def __init__(self) -> None:
        super().__init__("this library is closed; make a new one")
