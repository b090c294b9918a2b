"""Reads subtitles, as a line for each cue with the time at which it starts."""

import html
import re

from stackroom.document import Document
from stackroom.readers.inline import collapse_spaces
from stackroom.readers.limits import Limits
from stackroom.text.decoding import decode

# The line above the times holds just the cue's number or name.
_CUE = re.compile(r"(?:.*\n)?(?P<start>[\d:]+)[.,]\d+ *--> *[\d:].*\n?(?P<text>(?s:.*))")
_SPEAKER = re.compile(r"<v(?:\.[\w.]+)? ([^<>]+)>")
_MARKUP = re.compile(r"</?(?:[ibucv]|font|lang|ruby|rt)(?:[ .][^<>]*)?>|<[\d:.]+>|\{\\[^{}]*\}")


def read_subtitles(data: bytes, limits: Limits) -> Document:
    lines = []
    for block in re.split(r"\n[ \t]*\n", decode(data)):
        block = block.strip()
        cue = _CUE.fullmatch(block)
        if cue:
            text = _MARKUP.sub("", _SPEAKER.sub(r"\1: ", cue["text"]))
            lines.append(f"[{cue['start']}] {collapse_spaces(html.unescape(text))}")
        elif block and not block.startswith(("WEBVTT", "STYLE", "REGION")):
            lines.append(block)
    return Document("\n".join(lines))
