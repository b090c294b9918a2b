"""Runs a supervised server in a Docker container."""

import subprocess

from stackroom.backends.installation import HOST, Installation
from stackroom.errors import PartError
from stackroom.printable import one_line
from stackroom.system import programs


def start(server: Installation, port: int) -> None:
    """Starts the pinned image, on loopback only and with its telemetry off."""
    kind = server.kind
    options = ["--detach", "--name", server.name, "--label", _label(server)]
    options += ["--restart", "unless-stopped"]
    options += ["-p", f"{HOST}:{port}:{kind.port_in_container}"]
    options += ["-v", f"{server.volume or server.data}:{kind.data_in_container}"]
    for name, value in kind.no_telemetry.items():
        options += ["-e", f"{name}={value}"]
    _docker(server, "run", *options, kind.image)


def remove(server: Installation) -> None:
    """Stops and removes our container, if there is one.

    It is found by our label. A stranger's container of the same name is left alone, and Docker
    then refuses to start ours.
    """
    listing = _docker(server, "ps", "--all", "--quiet", "--filter", f"label={_label(server)}")
    for container in listing.split():
        _docker(server, "stop", container)
        _docker(server, "rm", container)


def _label(server: Installation) -> str:
    return f"stackroom={server.name}"


def _docker(server: Installation, command: str, *arguments: str) -> str:
    """Runs a Docker command, and returns what it prints."""
    docker = programs.on_path("docker")
    if docker is None:
        kind = server.kind.name
        needed = "Docker, or the extra `chroma`" if kind == "chroma" else "Docker"
        raise PartError(f"no {kind} server can be started: install {needed}, or pass --backend-url")
    done = subprocess.run(
        [docker, command, *arguments], stdin=subprocess.DEVNULL, capture_output=True
    )
    if done.returncode != 0:
        complaint = one_line(done.stderr.decode(errors="replace"))
        raise PartError(f"`docker {command}` failed: {complaint}")
    return done.stdout.decode(errors="replace")
