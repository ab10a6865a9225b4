"""Merging names of places that differ only in case, such as "Kitchen" and "kitchen"."""

import re
from collections import defaultdict
from collections.abc import Sequence
from unicodedata import normalize

import numpy as np

from vtrs_fast.arrays import Array
from vtrs_fast.errors import Advice, InputError
from vtrs_fast.readers.layout import Layout
from vtrs_fast.readers.options import ReadOptions, option
from vtrs_fast.text import folded, quoted

_WORD = re.compile(r"[^\W\d_]{3}")


def one_spelling_each(
    role: str, names: Sequence[str], codes: Array, options: ReadOptions, layout: Layout
) -> list[str]:
    """Return, for each of the distinct `names`, the spelling of it that most scans use.

    `codes` has the index of each scan's name. Where two spellings may be two places, the file is
    refused unless `label_case` is given.
    """
    spellings = defaultdict(list)  # the codes of each name's spellings
    for code, name in enumerate(names):
        spellings[folded(normalize("NFKC", name)).rstrip(".")].append(code)
    variants = [found for found in spellings.values() if len({names[code] for code in found}) > 1]
    if not variants or options.label_case == "keep":
        return list(names)

    if options.label_case is None:
        # A grid may have both a cell "a1" and a cell "A1", but words never differ only so.
        ambiguous = [
            found for found in variants if role == "label" and not _WORD.search(names[found[0]])
        ]
        first, second, *_ = dict.fromkeys(names[code] for code in (ambiguous or variants)[0])
        cause = f"the {role}s {quoted(first)} and {quoted(second)} differ only in case"
        merge = Advice("If they are one place", {"label_case": "merge"})
        if layout.state.is_saved_survey:  # a saved survey opens as it was saved
            layout.warn(f"{cause}. {merge}")
            return list(names)
        if ambiguous:
            raise InputError(cause, [merge, Advice("If they are two", {"label_case": "keep"})])
        layout.warn(
            f"{cause}, and are read as one; if they are two, use {option('label_case', 'keep')}"
        )
        layout.options["label_case"] = "merge"

    scans = np.bincount(codes, minlength=len(names))
    merged = list(names)
    for found in variants:
        commonest = names[found[int(scans[found].argmax())]]
        for code in found:
            merged[code] = commonest
    return merged
