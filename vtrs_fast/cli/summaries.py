"""The summaries of a model and of a survey, as fields for `show_fields`."""

from collections.abc import Mapping
from typing import Any

from vtrs_fast.cli.console import short_list

_MAX_SHOWN_VALUES = 8  # of a setting that is a list


def model_fields(info: Mapping[str, Any]) -> dict[str, object]:
    """The fields for `Locator.info()`."""
    aps = f"{info['aps_in_use']:,}"
    unused = info["aps"] - info["aps_in_use"]
    if unused:
        aps += f" in use, {unused:,} left out"
    return {
        "method": info["method"],
        "settings": _assignments(info["settings"]),
        "tuned": _assignments(info["chosen"]),
        "scans": _count(info["scans"]),
        "APs": aps,
        **_location_fields(info),
        "coordinates": info["coordinates"],
    }


def survey_fields(summary: Mapping[str, Any]) -> dict[str, object]:
    """The fields for the summary in a survey's diagnosis."""
    return {
        "scans": _count(summary["scans"]),
        "APs": _count(summary["aps"]),
        **_location_fields(summary),
        "devices": summary["devices"],
        "x": _range(summary["x"]),
        "y": _range(summary["y"]),
        "dBm": _range(summary["rss"]),
        "APs a scan": _range(summary["aps_per_scan"]),
        "at a place": _range(summary["scans_per_place"], " scans"),
    }


def _location_fields(summary: Mapping[str, Any]) -> dict[str, object]:
    return {
        "places": _count(summary["places"]),
        "labels": _count(summary["labels"]),
        "floors": _count_and_names(summary["floors"]),
        "buildings": _count_and_names(summary["buildings"]),
    }


def _count(count: int | None) -> str | None:
    return None if count is None else f"{count:,}"


def _count_and_names(names: list[Any] | None) -> str | None:
    # Without the count, a single building that is named 0 would read as "no buildings".
    return f"{len(names):,}, named {short_list(names)}" if names else None


def _range(statistics: Mapping[str, float] | None, unit: str = "") -> str | None:
    if statistics is None:
        return None
    text = f"{statistics['min']:.10g} to {statistics['max']:.10g}{unit}"
    if "median" in statistics:
        text += f", median {statistics['median']:g}"
    return text


def _assignments(settings: Mapping[str, Any]) -> str | None:
    if not settings:
        return None
    return ", ".join(f"{name}={_setting_text(value)}" for name, value in settings.items())


def _setting_text(value: Any) -> str:
    if isinstance(value, list):
        return f"[{short_list(map(_setting_text, value), _MAX_SHOWN_VALUES)}]"
    return f"{value:.4g}" if isinstance(value, float) else str(value)
