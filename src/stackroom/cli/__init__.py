"""The command line. Commands import what they need as they run, so that `--help` is quick."""

import io
import logging
import os
import sys
from contextlib import suppress

import click

from stackroom import __version__
from stackroom.cli import agents, connect, files, maintenance, quality, serve
from stackroom.cli.options import examples
from stackroom.errors import RequestError, SettingsError, StackroomError
from stackroom.printable import visible


@click.group(
    commands=[
        files.search,
        files.read,
        files.list_folder,
        files.index,
        files.status,
        serve.serve,
        connect.config,
        connect.doctor,
        quality.correct,
        quality.corrections,
        quality.audit,
        quality.compare,
        quality.why,
        agents.librarian,
        agents.ask,
        maintenance.models,
        maintenance.backend,
        maintenance.plugins,
        maintenance.clean,
        maintenance.forget,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    epilog=examples(
        'search "when is the rent due" ~/notes', "config claude-desktop ~/notes --write"
    ),
)
@click.version_option(__version__, prog_name="stackroom", message="%(prog)s %(version)s")
def cli() -> None:
    """Search your own files, from a terminal or from any AI assistant."""


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    logging.basicConfig(format="stackroom: %(message)s", level=logging.WARNING)
    os.umask(0o077)
    code = _run()
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):
            stream.flush()
    os._exit(code)  # without waiting for background threads: every store is built to survive that


def _run() -> int:
    try:
        code = cli(prog_name="stackroom", standalone_mode=False, windows_expand_args=False)
        return code if isinstance(code, int) else 0
    except SystemExit as stop:
        return int(stop.code or 0)
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except click.Abort:
        click.echo(
            "Stopped. What was indexed is kept, and the next run carries on from there.", err=True
        )
        return 130
    except (StackroomError, OSError) as error:
        click.echo(f"Error: {visible(str(error))}.", err=True)
        return 2 if isinstance(error, SettingsError | RequestError) else 1
