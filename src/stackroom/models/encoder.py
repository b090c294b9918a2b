"""Runs a prepared model on ONNX Runtime, one unpadded sequence a call."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from stackroom.errors import PartError
from stackroom.models import model_cache

_Result = TypeVar("_Result")


class Encoder:
    """Cheap to make: nothing large is loaded before the first call."""

    def __init__(self, model: str, threads: int) -> None:
        self.spec = model_cache.read_spec(model)
        self.threads = threads
        self._folder = model_cache.prepared_folder(model)
        self._sessions: dict[int, Any] = {}
        self._loading = threading.Lock()

    def tokens(self, text: str, special: bool = False) -> list[int]:
        text = text.lower() if self.spec.lower_case else text
        return self._tokenize(text, special)

    def run(
        self, tokens: Sequence[int], threads: int = 1, second_segment: int | None = None
    ) -> NDArray[np.float32]:
        """The last layer's output for each token, or for the first alone where pooling reads no other."""
        session, length = self._session(threads), len(tokens)
        inputs = {"tokens": self._table[None, tokens].astype(np.float32)}
        if self.spec.window:
            inputs["window"] = np.ascontiguousarray(self._window[None, None, :length, :length])
        else:
            segments = (np.arange(length) >= (second_segment or length)).astype(int)
            inputs["tokens"] += (
                self.extras["positions"][:length] + self.extras["segments"][segments]
            )
        hidden: NDArray[np.float32] = session.run(None, inputs)[0][0]
        return hidden

    def on_all_cores(self, work: Callable[[int], _Result], count: int) -> list[_Result]:
        """Threads are made for each batch, so that they take the priority of the caller."""
        with ThreadPoolExecutor(self.threads) as pool:
            return list(pool.map(work, range(count)))

    @cached_property
    def extras(self) -> dict[str, NDArray[np.float32]]:
        with np.load(self._folder / "extras.npz") as archive:
            return dict(archive)

    @cached_property
    def _table(self) -> NDArray[np.float16]:
        return np.asarray(np.load(self._folder / "tokens.npy", mmap_mode="r"))

    @cached_property
    def _window(self) -> NDArray[np.float32]:
        position = np.arange(self.spec.max_tokens)
        return np.where(abs(position[:, None] - position) <= self.spec.window, 0, -1e4).astype(
            np.float32
        )

    @cached_property
    def _tokenize(self) -> Callable[[str, bool], list[int]]:
        """Special tokens spelt out in a document, such as "[SEP]", stay text."""
        import tokenizers

        tokenizer: Any = tokenizers.Tokenizer.from_file(str(self._folder / "tokenizer.json"))
        if hasattr(tokenizer, "compile"):
            encode, options = (
                tokenizer.compile().encode,
                {"padding": None, "truncation": None, "encode_special_tokens": True},
            )
        else:  # before 1.0, which sentence-transformers still needs
            tokenizer.no_padding(), tokenizer.no_truncation()
            encode, options, tokenizer.encode_special_tokens = tokenizer.encode, {}, True
        return lambda text, special: encode(text, add_special_tokens=special, **options).ids

    def _session(self, threads: int) -> Any:
        if threads not in self._sessions:
            with self._loading:
                self._sessions[threads] = self._sessions.get(threads) or self._load(threads)
        return self._sessions[threads]

    def _load(self, threads: int) -> Any:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read by native code as it loads
        import onnxruntime

        onnxruntime.disable_telemetry_events()  # Windows traces by this other route
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, 3
        options.enable_mem_pattern = False  # it would keep a plan for every length of input
        options.add_session_config_entry("session.force_spinning_stop", "1")
        try:
            return onnxruntime.InferenceSession(
                self._folder / "graph.onnx", options, ["CPUExecutionProvider"]
            )
        except Exception as error:  # the runtime's errors share no base class
            model = self.spec.model
            raise PartError(
                f"the model {model} is damaged; run `stackroom models fetch {model}`"
            ) from error
