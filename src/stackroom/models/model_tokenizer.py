"""Turns text into a model's token ids, as its tokenizer.json says.

The `tokenizers` library takes about 280 MB for a large byte-level vocabulary, nearly all of it for
the list of merges. Where that list only repeats the order of the vocabulary, tiktoken gives the
same ids from the vocabulary alone, in a quarter of the memory.
"""

import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

# It is given a text, and whether to add the model's start and end tokens.
Encode = Callable[[str, bool], list[int]]

_FIRST_SPARE_ID = 10_000_000
_GENERAL = "tokenizer.json"
_RANKED = "ranked-tokens.json"
_SAME_IN_TIKTOKEN = {
    "type": "BPE",
    "dropout": None,
    "continuing_subword_prefix": None,
    "end_of_word_suffix": None,
    "ignore_merges": True,
}
# A byte-level vocabulary spells these bytes as themselves, and the others as characters from 256.
_PRINTABLE_BYTES = [*range(33, 127), *range(161, 173), *range(174, 256)]


def prepare_tokenizer(source: Path, target: Path) -> None:
    """Writes into the folder `target` what `load_tokenizer` needs."""
    ranked = _as_ranked_tokens(json.loads((source / _GENERAL).read_bytes()))
    if ranked:
        (target / _RANKED).write_text(json.dumps(ranked, ensure_ascii=False), encoding="utf-8")
    else:
        shutil.copyfile(source / _GENERAL, target / _GENERAL)


def load_tokenizer(folder: Path) -> Encode:
    """A special token that a document spells out, such as "[SEP]", is treated as ordinary text."""
    if (folder / _RANKED).exists():
        return _load_ranked(folder / _RANKED)
    return load_general(folder / _GENERAL)


def _as_ranked_tokens(tokenizer: dict[str, Any]) -> dict[str, Any] | None:
    """The tokenizer in tiktoken's terms, or None if that might give other ids."""
    model = tokenizer["model"]
    if tokenizer.get("normalizer") or not _SAME_IN_TIKTOKEN.items() <= model.items():
        return None
    match tokenizer["pre_tokenizer"], tokenizer["post_processor"]:
        case (
            {
                "pretokenizers": [
                    {"pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": False},
                    {"type": "ByteLevel", "add_prefix_space": False, "use_regex": False},
                ]
            },
            {"single": [{"SpecialToken": start}, {"Sequence": _}, {"SpecialToken": end}]},
        ) if _merges_follow_the_vocabulary(model["vocab"], model["merges"]):
            added = tokenizer["added_tokens"]
            ids = {token["content"]: token["id"] for token in added}
            return {
                "pattern": pattern,
                "start": ids[start["id"]],
                "end": ids[end["id"]],
                "added": {each["content"]: each["id"] for each in added if not each["special"]},
                "tokens": _in_latin_1(list(model["vocab"])),
            }
    return None


def _merges_follow_the_vocabulary(vocabulary: dict[str, int], merges: list[list[str]]) -> bool:
    """Whether every pair that spells a token is merged, and in the order of the tokens' ids."""
    if list(vocabulary.values()) != list(range(len(vocabulary))):
        return False
    ids_of_pairs = [
        id
        for token, id in vocabulary.items()
        for cut in range(1, len(token))
        if token[:cut] in vocabulary and token[cut:] in vocabulary
    ]
    return [vocabulary.get("".join(pair)) for pair in merges] == ids_of_pairs


def _in_latin_1(tokens: list[str]) -> list[str]:
    """Each token with every byte as the character of the same number."""
    others = [byte for byte in range(256) if byte not in _PRINTABLE_BYTES]
    byte_of = dict(enumerate(others, start=256))
    return [token.translate(byte_of) for token in tokens]


def _load_ranked(file: Path) -> Encode:
    import tiktoken

    stored = json.loads(file.read_bytes())
    ranks = {token.encode("latin-1"): rank for rank, token in enumerate(stored.pop("tokens"))}
    # A vocabulary may lack some bytes, such as control characters, and the model then never sees
    # them. tiktoken needs an id for every byte, so they get spare ones, which are taken out again.
    for byte in range(256):
        ranks.setdefault(bytes([byte]), _FIRST_SPARE_ID + byte)
    encoding = tiktoken.Encoding(
        file.name, pat_str=stored["pattern"], mergeable_ranks=ranks, special_tokens=stored["added"]
    )
    ranks.clear()  # the native code has its own copy, and this one takes 27 MB

    def encode(text: str, special: bool) -> list[int]:
        ids = [id for id in encoding.encode(text, allowed_special="all") if id < _FIRST_SPARE_ID]
        return [stored["start"], *ids, stored["end"]] if special else ids

    return encode


def load_general(file: Path) -> Encode:
    """Any tokenizer.json, set neither to pad nor to truncate."""
    import tokenizers

    tokenizer: Any = tokenizers.Tokenizer.from_file(str(file))
    options = {}
    if hasattr(tokenizer, "compile"):
        tokenizer = tokenizer.compile()
        options = {"padding": None, "truncation": None, "encode_special_tokens": True}
    else:  # before 1.0, which sentence-transformers still needs, these are kept on the tokenizer
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True
    return lambda text, special: tokenizer.encode(text, add_special_tokens=special, **options).ids
