"""Finds the set-ups in the user's clients.

`doctor` runs what is found here, and other people may be able to edit a project's file. So outside
the user's own settings, an entry counts only as `config` or `librarian` wrote it.
"""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from stackroom.cli.clients import files, places
from stackroom.cli.clients.launch import is_our_variable
from stackroom.cli.clients.set_ups import SetUp, from_entry
from stackroom.system import locations, userdata

LIBRARIAN_CLIENT = "librarian"  # stands in for a client's name where a sub-agent's file is meant


@dataclass(frozen=True)
class _Written:
    """An entry that was written to a file of the user's choice."""

    client: str
    file: str
    name: str
    fingerprint: str


@dataclass
class Found:
    set_ups: list[SetUp] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)  # why a file or an entry was left out

    def groups(self) -> list[list[SetUp]]:
        """The set-ups, with those that have the same settings put together."""
        groups: dict[object, list[SetUp]] = {}
        for each in self.set_ups:
            ours = {pair for pair in each.environment().items() if is_our_variable(pair[0])}
            key = (tuple(each.arguments), frozenset(ours), each.working_folder)
            groups.setdefault(key, []).append(each)
        return list(groups.values())


def find() -> Found:
    found = Found()
    written = _written()
    usual_files = _usual_files()
    chosen_files = [(each.client, Path(each.file)) for each in written]
    for client, file in dict.fromkeys([*usual_files, *chosen_files]):
        try:
            in_file = list(_set_ups_in(client, file))
        except (ValueError, OSError) as error:
            found.faults.append(f"{file} cannot be read ({error}); name the folders yourself")
            continue
        for set_up in in_file:
            if (client, file) not in usual_files and _as_written(set_up) not in written:
                found.faults.append(
                    f"{set_up.label} in {file} is not as Stackroom wrote it, so it is not started; "
                    "name its folders yourself"
                )
            elif set_up.depends_on_client():
                found.faults.append(
                    f"{set_up.label} fills in a part of its entry; name its folders yourself"
                )
            else:
                found.set_ups.append(set_up)
    return found


def remember(client: str, name: str, file: Path) -> None:
    """Records an entry that was just written to a file of the user's choice, for `find`."""
    new = [_as_written(each) for each in _set_ups_in(client, file.resolve()) if each.name == name]
    others = [each for each in _written() if (each.file, each.name) != (str(file.resolve()), name)]
    userdata.save(_record(), "entries", [asdict(each) for each in (*others, *new)])


def _as_written(set_up: SetUp) -> _Written:
    started = set_up.launcher, set_up.arguments, set_up.variables, set_up.working_folder
    return _Written(set_up.client, str(set_up.file), set_up.name, locations.key(*started))


def _record() -> Path:
    return locations.config() / "clients.json"


def _written() -> list[_Written]:
    def parse(entries: list[dict[str, Any]]) -> list[_Written]:
        return [_Written(**entry) for entry in entries]

    return userdata.load(_record(), "entries", parse) or []


def _usual_files() -> list[tuple[str, Path]]:
    """Each client, with the settings file that it reads for this user."""
    usual = [(client, places.file_in_use(client)) for client in places.CLIENTS]
    usual.append((LIBRARIAN_CLIENT, places.librarian_file()))
    return [(client, file.resolve()) for client, file in usual]


def _set_ups_in(client: str, file: Path) -> Iterator[SetUp]:
    # A file that never mentions Stackroom is not parsed, so its syntax errors are not reported.
    if not file.is_file() or b"stackroom" not in file.read_bytes().lower():
        return
    is_an_agent = client == LIBRARIAN_CLIENT
    for name, entry, project in (
        files.agent_entries(file) if is_an_agent else files.entries(client, file)
    ):
        set_up = from_entry(client, name, file, entry, project)
        if set_up:
            yield set_up
