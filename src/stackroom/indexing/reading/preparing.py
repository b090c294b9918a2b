"""From a document's bytes to what the catalog stores of it, by way of the cache of parsed text."""

from dataclasses import dataclass, field

from stackroom.document import Document
from stackroom.errors import UnreadableError
from stackroom.readers.formats import can_be_rendered
from stackroom.readers.ocr import scans
from stackroom.readers.parser import VERSION_OF_LAST_RELEASE, Parsed, Parser, Refusal
from stackroom.readers.screening import refuse_key_file, without_hidden_attachments
from stackroom.sources.contents import digest_of
from stackroom.sources.gate.gate import Gate
from stackroom.sources.skips import KEY_FILE, WITHOUT_TEXT, Skip, SkipKind, skip_for_refusal
from stackroom.storage.catalog.changes import Text
from stackroom.storage.catalog.details import Details
from stackroom.storage.catalog.passage_maker import PassageMaker
from stackroom.storage.catalog.records import Names
from stackroom.storage.catalog.signatures import signature_of
from stackroom.storage.parsed import ParsedTexts

EMPTY = Skip(SkipKind.EMPTY, "empty")
# Nobody misses the text of a photo, so a picture is named only if a query fits it well.
WAITING_PICTURE = Skip(SkipKind.UNSUPPORTED, "a picture, not yet read by OCR", scanned_pages=1)
_WAITING_SCAN = Skip(SkipKind.UNREADABLE, "a scan or pictures, not yet read by OCR")
_QUICK_PARSE_SECONDS = 5.0  # what takes longer is begun again in the slow lane


class TooSlowError(Exception):
    """The file belongs in the slow lane."""


@dataclass
class Parsing:
    """For one batch."""

    is_forced: bool = False  # to parse again even what is cached
    is_hurried: bool = False  # to raise `TooSlowError` soon
    newly_parsed: dict[bytes, Parsed] = field(default_factory=dict)  # for the caller to cache


@dataclass
class Preparer:
    parser: Parser
    texts: ParsedTexts
    passages: PassageMaker
    gate: Gate

    def prepare(self, source: str, data: bytes, key: bytes, parsing: Parsing) -> Text | Skip:
        """`key` is that of its parsed text."""
        if not data:
            return EMPTY
        parsed = parsing.newly_parsed.get(key) or self._cached(key, parsing.is_forced)
        parsed = parsed or self.with_text_of_last_release(source, data, key)
        if parsed is None and self.parser.is_picture(source):
            return WAITING_PICTURE
        result = self.cut(source, parsed or self._parse(source, data, key, parsing))
        if result is KEY_FILE:
            parsing.newly_parsed.pop(key, None)
        return result

    def parse_ahead(self, mails: dict[bytes, bytes], parsing: Parsing) -> None:
        """Parses short mails together, by their keys, so that `prepare` finds them done."""
        keys = [key for key in mails if self._cached(key, parsing.is_forced) is None]
        if len(keys) > 1:
            documents = self.parser.parse_mails([mails[key] for key in keys])
            parsing.newly_parsed.update(zip(keys, documents, strict=False))

    def cut(self, source: str, parsed: Parsed) -> Text | Skip:
        if isinstance(parsed, Refusal):
            return skip_for_refusal(parsed.reason)
        parsed = without_hidden_attachments(source, parsed, self.gate.lasting_skip_for)
        try:
            refuse_key_file(source, parsed.text, self.gate)
            passages = self.passages.of_document(source, parsed)
        except UnreadableError as error:
            return skip_for_refusal(str(error))
        if parsed.scans and not passages:
            return _WAITING_SCAN._replace(scanned_pages=len(parsed.scans))
        if not passages:
            return WITHOUT_TEXT if scans.has_been_looked_at(parsed) else EMPTY
        return Text(
            Names.of(source, parsed),
            passages,
            Details.of(source, parsed),
            signature_of(parsed.text),
            len(parsed.scans),
            is_recognised=bool(parsed.recognised),
            has_gaps=len(parsed.gaps) > len(parsed.scans),
            attachments=parsed.attachments,
            pages=parsed.pages,
        )

    def _cached(self, key: bytes, is_forced: bool) -> Parsed | None:
        """OCR is too slow to do twice, so even a forced read keeps what it gave without a fault."""
        known = self.texts.get(key)
        is_of_ocr = isinstance(known, Document) and scans.has_been_looked_at(known)
        return known if is_of_ocr or not is_forced else None

    def with_text_of_last_release(self, source: str, data: bytes, key: bytes) -> Document | None:
        """A scan is parsed anew, and given the text that the last release recognised in it."""
        if not can_be_rendered(source):
            return None
        earlier_key = self.texts.key(source, digest_of(data), VERSION_OF_LAST_RELEASE)
        earlier = self.texts.get(earlier_key)
        parsed = earlier and self.parser.parse_with_pictures(source, data)
        if not isinstance(earlier, Document) or not isinstance(parsed, Document):
            return None
        parsed = scans.with_text_of_last_release(parsed, earlier)
        self.texts.update({key: parsed}, removed=[earlier_key])
        return parsed

    def _parse(self, source: str, data: bytes, key: bytes, parsing: Parsing) -> Parsed:
        is_hurried = (
            parsing.is_hurried and self.parser.limits.max_file_seconds > _QUICK_PARSE_SECONDS
        )
        parsed = self.parser.parse(source, data, _QUICK_PARSE_SECONDS if is_hurried else None)
        exceeded_limit = parsed.exceeded_limit if isinstance(parsed, Refusal) else None
        if is_hurried and exceeded_limit == "max_file_seconds":
            raise TooSlowError
        if exceeded_limit != "max_parser_mb":  # that is any crash, which a copy need not inherit
            parsing.newly_parsed[key] = parsed
        return parsed
