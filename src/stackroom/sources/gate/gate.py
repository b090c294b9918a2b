"""The gate: every rule for what may be seen, as the settings and the ignore files stand now.

A scan leaves out what the rules hid at its time. But rules change, and scopes share an index, so
each reply asks again here, whatever the index holds.
"""

import threading
import time

from stackroom.errors import SettingsError
from stackroom.seal import rule_files
from stackroom.settings import Settings
from stackroom.settings.schema import with_rules_in
from stackroom.sources.folders import Folders, Root
from stackroom.sources.gate.audience import Audience
from stackroom.sources.gate.ignore_files import IgnoreFiles
from stackroom.sources.gate.rules import Rules, patterns_of_setting
from stackroom.sources.skips import Skip, SkipKind

OUT_OF_SCOPE = Skip(SkipKind.PRIVATE, "out of scope")
_BROKEN_SETTINGS = (
    "The settings file cannot be used as it is now, so nothing is shown. "
    "`stackroom status` says what is wrong with it."
)
_LONGEST_PAUSE_SECONDS = 1.0  # between two looks at the disk
_PAUSE_FACTOR = 50  # times what the last look took, so a small folder is looked at every time
_MOST_REMEMBERED_SOURCES = 500_000


class View:
    """What may be seen under one state of the rules. It never changes its mind about a source."""

    def __init__(
        self, folders: Folders, at_start: Settings, audience: Audience, fault: str | None
    ) -> None:
        self.audience = audience
        self.fault = fault  # why nothing at all is shown
        self.unreadable_rules: set[str] = set()  # the reasons of the folders that those hide
        # Whether it may hide what a scan has just let through.
        self.is_narrower_than_a_scan = bool(
            fault or audience.has_patterns() or audience.settings.exclude != at_start.exclude
        )
        self._folders = folders
        self._ignore_files = {root: IgnoreFiles(root) for root in folders.roots}
        excludes = at_start.exclude, audience.settings.exclude
        self._rules = {
            root: Rules(root, at_start.include, excludes, ignore_files)
            for root, ignore_files in self._ignore_files.items()
        }
        self._skips: dict[str, Skip | None] = {}

    def shows(self, source: str) -> bool:
        return self.skip_for(source) is None

    def knows_of(self, source: str) -> bool:
        """False if a reply must treat it as missing. Else it may say why it is not searched."""
        skip = self.skip_for(source)
        return skip is None or skip.kind is not SkipKind.PRIVATE

    def skip_for(self, source: str) -> Skip | None:
        """Why it may not be shown. A folder's source ends in a slash."""
        try:
            return self._skips[source]
        except KeyError:
            if len(self._skips) > _MOST_REMEMBERED_SOURCES:
                self._skips = {}
            skip = self._skips[source] = self._decide(source)
            return skip

    def ignore_files_have_changed(self) -> bool:
        return any(each.have_changed() for each in self._ignore_files.values())

    def _decide(self, source: str) -> Skip | None:
        root, names = self._folders.locate(source)
        if self.fault or not self.audience.may_see(root.absolute(names)):
            return OUT_OF_SCOPE
        rules = self._rules[root]
        skip = rules.skip_for_folder(names) if source.endswith("/") else rules.skip_for(names)
        if skip and skip.kind is SkipKind.UNREADABLE:
            self.unreadable_rules.add(skip.reason)
        return skip


class Gate:
    """Keeps the `View` current. Making one raises `SettingsError` for a pattern that is no good."""

    def __init__(self, settings: Settings, folders: Folders) -> None:
        self._at_start = settings
        self._folders = folders
        self._settings_content: bytes | None = None  # of the file, when it was last read
        self._settings_fault: str | None = None
        self._audience = Audience(settings, folders)
        self._lasting_rules = {
            root: Rules(root, settings.include, [settings.exclude], ignore_files=None)
            for root in folders.roots
        }
        self._view = View(folders, settings, self._audience, self._audience.fault())
        self._next_look = 0.0
        self._lock = threading.Lock()
        self.refresh()

    def view(self) -> View:
        """As of the last `refresh`. It is the same view until the rules change."""
        return self._view

    def refresh(self, at_once: bool = False) -> View:
        """The rules as they stood at most a second ago. Every request begins with this."""
        with self._lock:
            started = time.monotonic()
            if at_once or started >= self._next_look:
                self._look_at_the_disk()
                pause = _PAUSE_FACTOR * (time.monotonic() - started)
                self._next_look = started + min(pause, _LONGEST_PAUSE_SECONDS)
            return self._view

    def rules_for_a_scan(self, root: Root) -> Rules:
        """The index serves other processes too, so these leave out no more than its settings do."""
        settings = self._at_start
        return Rules(root, settings.include, [settings.exclude], IgnoreFiles(root))

    def lasting_skip_for(self, source: str) -> Skip | None:
        """Why it is left out by the rules that cannot change while its index lives."""
        root, names = self._folders.locate(source)
        return self._lasting_rules[root].skip_for(names)

    def brings_in(self, source: str) -> bool:
        """Whether `include` spells out its name, so that it is read even if it is a key file."""
        root, names = self._folders.locate(source)
        return self._lasting_rules[root].brings_in(names)

    def _look_at_the_disk(self) -> None:
        self._follow_settings()
        view, fault = self._view, self._settings_fault or self._audience.fault()
        is_same = view.audience is self._audience and view.fault == fault
        if not is_same or view.ignore_files_have_changed():
            self._view = View(self._folders, self._at_start, self._audience, fault)

    def _follow_settings(self) -> None:
        """A file that is missing or blank may be in the middle of a save, so it lifts no rule."""
        file = self._at_start.origin().file
        try:
            content = rule_files.read_settings(file) if file else b""
            if content.strip() and content != self._settings_content:
                settings = with_rules_in(self._at_start, content)
                for root in self._folders.roots:
                    patterns_of_setting(settings.exclude, root)  # which refuses a bad pattern
                self._audience = Audience(settings, self._folders)
                self._settings_content = content
        except (FileNotFoundError, NotADirectoryError):
            self._settings_fault = None
        except (OSError, SettingsError):
            self._settings_fault = _BROKEN_SETTINGS
        else:
            self._settings_fault = None
