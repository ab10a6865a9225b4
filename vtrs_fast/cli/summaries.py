"""A model's and a survey's figures, as lines for people to read."""

from collections.abc import Mapping
from typing import Any

from vtrs_fast.cli.console import listed


def model_fields(info: Mapping[str, Any]) -> dict[str, object]:
    unused = info["aps"] - info["aps_in_use"]
    return {
        "method": info["method"],
        "settings": _assignments(info["settings"]),
        "tuned": _assignments(info["chosen"]),
        "scans": _number(info["scans"]),
        "APs": _number(info["aps_in_use"]) + f" in use, {unused:,} left out" * bool(unused),
        **_whereabouts(info),
        "coordinates": info["coordinates"],
    }


def survey_fields(summary: Mapping[str, Any]) -> dict[str, object]:
    return {
        "scans": _number(summary["scans"]),
        "APs": _number(summary["aps"]),
        **_whereabouts(summary),
        "devices": summary["devices"],
        "x": _span(summary["x"]),
        "y": _span(summary["y"]),
        "dBm": _span(summary["rss"]),
        "APs a scan": _span(summary["aps_per_scan"]),
        "at a place": _span(summary["scans_per_place"], " scans"),
    }


def _whereabouts(figures: Mapping[str, Any]) -> dict[str, object]:
    return {
        "places": figures["places"] and _number(figures["places"]),
        "labels": figures["labels"] and _number(figures["labels"]),
        "floors": _named(figures["floors"]),
        "buildings": _named(figures["buildings"]),
    }


def _named(names: list[Any] | None) -> str | None:
    """With their count, like the lines around them, or building 0 would read as none."""
    return f"{len(names):,}, named {listed(names)}" if names else None


def _number(count: int) -> str:
    return f"{count:,}"


def _span(span: Mapping[str, float] | None, unit: str = "") -> str | None:
    if span is None:
        return None
    middle = f", median {span['median']:g}" if "median" in span else ""
    return f"{span['min']:.10g} to {span['max']:.10g}{unit}{middle}"


def _assignments(values: Mapping[str, Any]) -> str | None:
    def shown(value: Any) -> str:
        if isinstance(value, list):
            return f"[{listed(map(shown, value), 8)}]"
        return f"{value:.4g}" if isinstance(value, float) else str(value)

    return ", ".join(f"{name}={shown(value)}" for name, value in values.items()) or None
