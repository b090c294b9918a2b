"""`status` with no folder: the status of what each client is set up to search.

A process can be sealed for one set-up only, so each gets a `status` process of its own.
"""

import json
import subprocess
from typing import Any

import click

from stackroom.cli.clients import finding
from stackroom.cli.clients.launch import status_command
from stackroom.cli.clients.set_ups import SetUp
from stackroom.cli.display import print_json
from stackroom.errors import SettingsError
from stackroom.printable import visible


def print_status_of_clients(options: dict[str, Any], as_json: bool) -> int:
    """Returns the exit code. JSON is one object for one set-up, and a list for several."""
    found = finding.find()
    for fault in found.faults:
        click.echo(f"Warning: {visible(fault)}.", err=True)
    if not found.set_ups:
        raise SettingsError(
            "no folder to search: name one, set `folders` in the settings file, "
            "or set up a client with `stackroom config`"
        )

    has_failed = False
    reports = []
    groups = found.groups()
    for number, group in enumerate(groups):
        labels = [set_up.label for set_up in group]
        if not as_json:
            gap = "\n" if number else ""
            click.echo(visible(f"{gap}As set up in {', '.join(labels)}:"))
        printed = _status_of(group[0], options, as_json)
        if printed is None:
            has_failed = True
        elif as_json:
            reports.append({"clients": labels} | json.loads(printed))
        else:
            click.echo(printed, nl=False)
    if as_json and reports:
        print_json(reports[0] if len(groups) == 1 else reports)
    return 1 if has_failed else 0


def _status_of(set_up: SetUp, options: dict[str, Any], as_json: bool) -> str | None:
    """What `status` prints for the set-up, or None if it fails. The cause then goes to stderr."""
    try:
        if not set_up.settings(options).folders:  # the child would go looking for clients again
            raise SettingsError(f"the entry in {set_up.file} names no folder; add one")
    except SettingsError as error:
        click.echo(f"Error: {visible(str(error))}.", err=True)
        return None
    command = status_command(set_up.shared_options(options) | {"json": as_json})
    variables = set_up.environment()
    done = subprocess.run(command, env=variables, stdout=subprocess.PIPE, encoding="utf-8")
    return None if done.returncode else done.stdout
