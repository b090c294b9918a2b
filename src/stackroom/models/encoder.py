"""Runs a prepared model on ONNX Runtime, on one unpadded sequence of tokens at a time."""

import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from stackroom.errors import PartError
from stackroom.models.model_tokenizer import Encode, load_tokenizer
from stackroom.models.spec import PreparedModel
from stackroom.system import onnx_runtime
from stackroom.system.threads import has_low_priority, lower_priority

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_OUT_OF_REACH = -1e4  # added to an attention score, it leaves that token no weight
_LOG_ERRORS_ONLY = 3


class Encoder:
    """A prepared model. It is cheap to make, since nothing large is loaded before it is needed."""

    def __init__(self, model: PreparedModel, threads: int) -> None:
        self.spec, self._folder = model
        self.threads = threads
        self._sessions: dict[int, Any] = {}  # by the number of threads that each one uses
        self._encode: Encode | None = None
        self._loading = threading.Lock()

    def tokens(self, text: str, special: bool = False) -> list[int]:
        """The text's token ids. With `special`, the model's start and end tokens are added."""
        if self.spec.lower_case:
            text = text.lower()
        return self._tokenizer()(text, special)

    def run(
        self, tokens: Sequence[int], threads: int = 1, second_segment: int | None = None
    ) -> NDArray[np.float32]:
        """The last layer's output: a row for each token, or only the first if pooling reads that.

        For a pair of texts, `second_segment` is the position at which the second starts.
        """
        session = self._session(threads)
        length = len(tokens)
        embedded = self._token_table[np.newaxis, tokens].astype(np.float32)
        if self.spec.has_local_attention:  # ModernBERT, whose graph adds the positions itself
            window = self._window_bias[np.newaxis, np.newaxis, :length, :length]
            inputs = {"tokens": embedded, "window": np.ascontiguousarray(window)}
        else:
            inputs = {"tokens": embedded + self._positions_and_segments(length, second_segment)}
        (batch,) = session.run(None, inputs)
        rows: NDArray[np.float32] = batch[0]
        return rows

    def on_all_cores(
        self, work: Callable[[_Item], _Result], items: Iterable[_Item]
    ) -> list[_Result]:
        """Maps `work` over the items, on new threads of the caller's priority."""
        initializer = lower_priority if has_low_priority() else None
        with ThreadPoolExecutor(self.threads, initializer=initializer) as pool:
            return list(pool.map(work, items))

    @cached_property
    def extras(self) -> dict[str, NDArray[np.float32]]:
        """The small weights that are applied outside the graph."""
        with np.load(self._folder / "extras.npz") as archive:
            return dict(archive)

    @cached_property
    def _token_table(self) -> NDArray[np.float16]:
        """Each token's embedding. It is memory-mapped, so that processes share it."""
        return np.asarray(np.load(self._folder / "tokens.npy", mmap_mode="r"))

    @cached_property
    def _window_bias(self) -> NDArray[np.float32]:
        """For each pair of positions, the bias that confines local attention to nearby tokens."""
        positions = np.arange(self.spec.max_tokens)
        distances = abs(positions[:, np.newaxis] - positions)
        return np.where(distances <= self.spec.window, 0, _OUT_OF_REACH).astype(np.float32)

    def _positions_and_segments(
        self, length: int, second_segment: int | None
    ) -> NDArray[np.float32]:
        """What BERT adds to each token's embedding, to say where it stands and in which text."""
        segments = np.zeros(length, int)
        if second_segment is not None:
            segments[second_segment:] = 1
        return self.extras["positions"][:length] + self.extras["segments"][segments]

    def _tokenizer(self) -> Encode:
        with self._loading:  # or each core would load its own
            self._encode = self._encode or load_tokenizer(self._folder)
            return self._encode

    def _session(self, threads: int) -> Any:
        sessions = self._sessions
        if threads not in sessions:
            with self._loading:
                if threads not in sessions:  # another thread may have loaded it meanwhile
                    sessions[threads] = self._load_session(threads)
        return sessions[threads]

    def _load_session(self, threads: int) -> Any:
        onnxruntime = onnx_runtime.load()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = _LOG_ERRORS_ONLY
        options.enable_mem_pattern = False  # it would keep a plan for every length of input
        options.add_session_config_entry("session.force_spinning_stop", "1")
        graph = self._folder / "graph.onnx"
        try:
            return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        except Exception as error:  # the runtime's errors share no base class
            model = self.spec.model
            raise PartError(
                f"the model {model} is damaged; run `stackroom models fetch {model}`"
            ) from error
