"""Tells whether the machine runs on its battery."""

import sys
from contextlib import suppress
from pathlib import Path

_SUPPLIES = Path("/sys/class/power_supply")


def is_on_battery() -> bool:
    if sys.platform != "linux":
        import psutil

        battery = psutil.sensors_battery()
        return battery is not None and battery.power_plugged is False
    # psutil would take a wireless mouse for the machine's battery.
    return any(
        _fact(supply, "type") == "Battery"
        and _fact(supply, "status") == "Discharging"
        and _fact(supply, "scope") != "Device"
        for supply in _SUPPLIES.glob("*")
    )


def _fact(supply: Path, name: str) -> str:
    with suppress(OSError, ValueError):
        return (supply / name).read_text().strip()
    return ""
