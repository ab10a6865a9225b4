"""A fitted `graded`: its knowledge, packed into tiles on first use and bound to the kernel."""

from dataclasses import dataclass

import numpy as np

from vtrs_fast._util.lazy import lazy
from vtrs_fast.arrays import Array, Floats, Indices, StoredArrays, frozen
from vtrs_fast.methods.graded import revising
from vtrs_fast.methods.graded.binding import runner_of
from vtrs_fast.methods.graded.model import Knowledge
from vtrs_fast.methods.graded.tiles import Tiles, find_cells, pack
from vtrs_fast.methods.graded.tuning import Trials, margins_of, retune
from vtrs_fast.methods.protocol import Evidence, Fitted, HeldOut, Runner
from vtrs_fast.survey.readings import Readings
from vtrs_fast.survey.survey import Survey


@dataclass(frozen=True, eq=False)
class GradedMatcher:
    known: Knowledge
    weighs_ages = True

    @lazy
    def tiles(self) -> Tiles:
        rows = np.arange(len(self.known.scans.spot))
        return pack(self.known, rows, find_cells(self.known, rows), threads=None)

    def naming(self, places: Indices) -> "GradedMatcher":
        """The same, but answering `places[n]` for the place n."""
        spots = self.known.spots._replace(place=frozen(places[self.known.spots.place]))
        return GradedMatcher(self.known._replace(spots=spots))

    def memory(self) -> revising.Memory:
        return revising.memory(self.known)

    def radios(self) -> Indices:
        return self.known.radio_of_ap

    def revised(self, readings: Readings, radios: Array, threads: int) -> "GradedMatcher":
        return GradedMatcher(revising.revised(self.known, readings, radios, threads))

    def regrown(self, survey: Survey, radios: Array, threads: int) -> "GradedMatcher":
        return GradedMatcher(revising.regrown(self.known, survey, radios, threads)[0])

    def retuned(self, survey: Survey, radios: Array, threads: int) -> Fitted:
        known, rows = revising.regrown(self.known, survey, radios, threads)
        return fitted(survey, *retune(survey, known, rows, threads, self.known))

    def among(
        self, readings: Readings, radios: Array, place: Indices, threads: int
    ) -> "GradedMatcher":
        return GradedMatcher(revising.among(self.known, readings, radios, place, threads))

    def runner(self) -> Runner:
        return runner_of(self.known, self.tiles)

    def evidence(self, aps: Indices, rss: Floats) -> Evidence:
        return Evidence(
            "A place's share grows with its likeness to the scan. The position is their weighted "
            "median, and the room is the one with most votes on the best-supported floor."
        )

    def arrays(self) -> dict[str, Array]:
        return self.known.arrays()


def fitted(survey: Survey, known: Knowledge, trials: Trials) -> Fitted:
    chosen = {
        "radios": known.n_radios,
        "usual_error": None if survey.xy is None else float(f"{known.site.error:.3g}"),
        "sharpness": round(known.site.sharpness, 3),
    }
    held_out, margins = (
        HeldOut(trials.rows, trials.matches),
        margins_of(survey, known, trials),
    )
    return Fitted(GradedMatcher(known), chosen, held_out, margins)


def restore(stored: StoredArrays, n_aps: int, n_places: int, /) -> GradedMatcher:
    return GradedMatcher(Knowledge.restore(stored, n_aps, n_places))
