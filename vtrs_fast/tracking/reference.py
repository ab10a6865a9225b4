"""The filter in plain Python and matrices, to check `kernels.py` against. See docs/tracking.md."""

import math
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from vtrs_fast.arrays import Floats
from vtrs_fast.survey.readings import FRESH_SECONDS
from vtrs_fast.tracking import layout as t
from vtrs_fast.tracking.following import Log
from vtrs_fast.tracking.layout import Constants, Ground
from vtrs_fast.tracking.pace import in_seconds

_REVERSED = np.diag([1.0, -1.0])  # a position and a velocity, when time runs backward


@dataclass
class _Scan:
    time: float
    readings: list[tuple[int, float]]
    ages: list[float]
    candidates: list[tuple[int, float]]  # places and shares
    answer: Floats
    place: int
    xy: Floats
    radius: float
    noise: float


@dataclass
class _Track:
    time: float
    # For each zone a place, and the chances of staying and of passing; `other` is for any other.
    zones: dict[int, tuple[int, Floats]] = field(default_factory=dict)
    other: Floats = field(default_factory=lambda: np.full(2, 0.5))
    # For each gait a weight, a mean [position or velocity, axis] and a covariance.
    weights: Any = None
    means: Any = None
    covariances: Any = None
    strays: int = 0
    scatter: float = 0.0
    rooms: tuple[int, int] = (0, 0)  # the last scan's own, and the track's
    credit: float = 0.0

    @property
    def mean(self) -> Any:
        return np.tensordot(self.weights, self.means, 1)

    @property
    def variance(self) -> float:
        return float(self.weights @ self.covariances[:, 0, 0])

    @property
    def place(self) -> int:
        return max(self.zones.values(), key=lambda zone: zone[1].sum())[0]

    def weigh_zones(self, weights: dict[int, Any], other: Any) -> None:
        zones = {zone: (place, p * weights[zone]) for zone, (place, p) in self.zones.items()}
        kept = sorted(zones, key=lambda zone: -zones[zone][1].sum())[: t.ZONES]
        whole = sum(zones[zone][1].sum() for zone in kept) + (self.other * other).sum()
        self.zones = {zone: (zones[zone][0], zones[zone][1] / whole) for zone in kept}
        self.other = self.other * other / whole


class Reference:
    def __init__(self, ground: Ground, constants: Constants | None = None) -> None:
        self.ground, self.c, self.positioned = ground, constants or Constants(), len(ground.xy) > 0
        self.squared_speeds = (np.array(self.c.speeds) * ground.pace.speed) ** 2

    def follow(self, log: Log, smooth: bool) -> Floats:
        """The revised answers of one device's scans, taken in the order given."""
        answers, track, steps = log.answers.copy(), None, []
        for row, scan, is_news, is_reset in self._admitted(log):
            now = self._predicted(None if is_reset else track, scan.time, is_news)
            if is_news:
                now = track = self._corrected(now, scan)
            assert now is not None
            steps.append((row, scan, is_news, now))
        future = None
        for row, scan, is_news, now in reversed(steps):
            later = self._predicted(future, scan.time, is_news) if smooth else None
            if later is None:
                answers[row] = self._answer(now, scan, self.c.pull)
            else:
                answers[row] = self._answer(
                    self._fused(now, later, scan), scan, self.c.smoothed_pull
                )
            if smooth and is_news:
                future = self._corrected(later, scan)
        return answers

    def _admitted(self, log: Log) -> Any:
        c, latest, behind, news = self.c, -math.inf, 0, None
        for row in range(len(log.times)):
            scan = self._scan(log, row)
            if not scan.readings or not math.isfinite(scan.time):
                continue
            if is_reset := scan.time <= latest:
                behind += scan.time < latest - c.forgetting
                if behind < c.resets:
                    continue
            latest, behind, is_news = scan.time, 0, True
            if news and not is_reset and scan.time - news.time <= c.forgetting:
                youngest, heard_at = (
                    min(scan.ages, default=0),
                    news.time - min(news.ages, default=0),
                )
                is_old = youngest >= c.least_step
                is_stale = is_old and scan.time - youngest < heard_at + c.same_moment
                is_news = not is_stale and scan.readings != news.readings
            news = scan if is_news else news
            yield row, scan, is_news, is_reset

    def _scan(self, log: Log, row: int) -> _Scan:
        heard, answer, pace = slice(*log.offsets[row : row + 2]), log.answers[row], self.ground.pace
        radius = float(np.clip(answer[t.RADIUS] / pace.usual_radius, *t.RADII))
        candidates = zip(log.places[row].tolist(), log.shares[row].tolist(), strict=True)
        return _Scan(
            in_seconds(log.times[row : row + 1])[0],
            list(zip(log.aps[heard].tolist(), log.rss[heard].tolist(), strict=True)),
            log.ages[heard].tolist(),
            [(place, share) for place, share in candidates if share],
            answer,
            int(answer[t.PLACE]),
            answer[[t.X, t.Y]] / pace.usual_radius,
            radius,
            pace.jitter**2 * radius**3,
        )

    def _predicted(self, track: _Track | None, time: float, is_news: bool) -> _Track | None:
        c = self.c
        if track is None or (seconds := abs(time - track.time)) > c.forgetting:
            return None
        track = deepcopy(track)
        track.time, seconds = time, max(seconds, c.least_step)
        change = (1 - math.exp(-seconds / c.habit_lasts)) / 2
        habits = np.array([[1 - change, change], [change, 1 - change]])
        stays = np.exp(-seconds / np.array(c.in_storey if self.positioned else c.in_room))
        whole = habits @ (track.other + sum(p for _, p in track.zones.values()))
        for p in (track.other, *(p for _, p in track.zones.values())):
            p[:] = stays * (habits @ p) + (1 - stays) * whole / c.neighbors
        if self.positioned:
            self._move(track, seconds, math.inf if is_news else c.coasting)
        return track

    def _move(self, track: _Track, seconds: float, coasting: float) -> None:
        """An interacting mixture of integrated Ornstein-Uhlenbeck velocities."""
        c, centre = self.c, track.mean[0]
        apart = ((track.means[:, 0] - centre) ** 2).mean(axis=1)
        spread = track.variance + track.weights @ apart
        change = 1 - math.exp(-seconds / c.gait_lasts)
        for gait, squared in enumerate(self.squared_speeds):
            lasts = c.heading_lasts[gait]
            kept = math.exp(-seconds / lasts)
            carry = lasts * (1 - kept)
            motion = np.array([[1, carry], [0, kept]])
            drift = 2 * lasts * (seconds - carry) - carry**2 + c.wander * seconds
            drift = max(drift, c.least_drifts[gait])
            noise = np.array([[drift, carry * (1 - kept)], [carry * (1 - kept), 1 - kept**2]])
            track.weights[gait] = (1 - change) * track.weights[gait] + change * c.priors[gait]
            new = change * c.priors[gait] / track.weights[gait]
            mean = (1 - new) * track.means[gait] + new * np.array([centre, [0, 0]])
            covariance = (1 - new) * track.covariances[gait]
            covariance += new * np.diag([spread + (1 - new) * apart[gait], squared])
            track.means[gait] = np.array([[1, min(carry, coasting)], [0, kept]]) @ mean
            track.covariances[gait] = motion @ covariance @ motion.T + squared * noise

    def _evidence(self, scan: _Scan) -> dict[int, float]:
        zone = self.ground.zone
        sure = scan.answer[t.FLOOR_PROBABILITY if self.positioned else t.LABEL_PROBABILITY]
        rivals = [
            (zone[at], share) for at, share in scan.candidates if zone[at] != zone[scan.place]
        ]
        evidence = {zone[scan.place]: sure}
        for rival, share in rivals:
            part = min(1 - sure, t.RIVALRY * sure) * share / sum(each for _, each in rivals)
            evidence[rival] = evidence.get(rival, 0) + part
        return evidence

    def _corrected(self, before: _Track | None, scan: _Scan) -> _Track:
        ground, c, evidence = self.ground, self.c, self._evidence(scan)
        track = deepcopy(before) or _Track(scan.time)
        for place in (scan.place, *(place for place, _ in scan.candidates)):
            track.zones.setdefault(ground.zone[place], (place, track.other))
        track.zones[ground.zone[scan.place]] = scan.place, track.zones[ground.zone[scan.place]][1]
        doubt = self._doubt(before, scan)
        track.weigh_zones({zone: evidence.get(zone, 0) + doubt for zone in track.zones}, doubt)
        if not self.positioned:
            for_scan, for_track = (ground.zone[scan.place] == room for room in track.rooms)
            if for_scan != for_track:
                credit = track.credit + (1 if for_track else -c.lost_credit)
                track.credit = np.clip(credit, -c.most_credit, c.most_credit)
            track.rooms = ground.zone[scan.place], ground.zone[track.place]
            return track
        building = ground.building[track.place]
        if stays_inside := before is not None and ground.building[before.place] == building:
            if ground.building[scan.place] != building:
                return track
            track.strays = track.strays + 1 if self._is_stray(track, scan) else 0
        if not stays_inside or track.strays >= (c.strays if track.scatter else 1):
            track.weights, track.strays, track.scatter = np.array(c.priors), 0, 0.0
            track.means = np.array([[scan.xy, [0, 0]]] * t.GAITS)
            track.covariances = np.array([np.diag([scan.noise, v]) for v in self.squared_speeds])
            return track
        if track.strays:
            return track
        width = c.gate * (track.variance + scan.noise)
        seen = self._centre(scan, building, track.mean[0], width, 2, scan.xy)
        for gait, covariance in enumerate(track.covariances):
            miss, expected = seen - track.means[gait, 0], covariance[0, 0] + scan.noise
            surprise = miss @ miss / expected
            track.weights[gait] *= self._likelihood(surprise, expected)
            gain = covariance[0] / (expected + c.caution * surprise * scan.noise)
            track.means[gait] += np.outer(gain, miss)
            covariance -= np.outer(gain, covariance[0])
        track.weights /= track.weights.sum()
        scatter = (
            min(((scan.xy - track.mean[0]) ** 2).sum() / scan.radius**2, c.most_scatter) + 1e-200
        )
        track.scatter += (scatter - track.scatter) / c.scatter_scans
        return track

    def _likelihood(self, surprise: Any, variance: Any) -> Any:
        c = self.c
        return ((1 + surprise / c.tails) ** -(c.tails / 2 + 1) / variance) ** c.trust

    def _doubt(self, track: _Track | None, scan: _Scan) -> float:
        if track is None or not self.positioned:
            return self.c.doubt
        if self.ground.building[track.place] != self.ground.building[scan.place]:
            return self.c.doubt
        return self.c.doubt if self._radii_apart(track, scan) > 1 else self.c.stairs_doubt

    def _radii_apart(self, track: _Track, scan: _Scan) -> float:
        return math.dist(scan.xy, track.mean[0]) / math.sqrt(scan.radius**2 + track.variance)

    def _is_stray(self, track: _Track, scan: _Scan) -> bool:
        return self._radii_apart(track, scan) > self.c.stray

    def _near(self, scan: _Scan, point: Floats, width: float, power: int) -> dict[int, float]:
        return {
            place: share / (1 + math.dist(self.ground.xy[place], point) ** 2 / width) ** power
            for place, share in scan.candidates
        }

    def _centre(
        self, scan: _Scan, building: int, point: Floats, width: float, power: int, default: Floats
    ) -> Any:
        weights = self._near(scan, point, width, power)
        if not (inside := [place for place in weights if self.ground.building[place] == building]):
            return default
        return np.average(self.ground.xy[inside], axis=0, weights=[weights[at] for at in inside])

    def _fused(self, past: _Track, later: _Track, scan: _Scan) -> _Track:
        track, building, c = deepcopy(past), self.ground.building, self.c
        turned = deepcopy(later)
        if self.positioned:
            turned.means, turned.strays, turned.scatter = _REVERSED @ later.means, 0, past.scatter
            turned.covariances = _REVERSED @ later.covariances @ _REVERSED
            if building[past.place] != building[later.place]:
                return turned if building[scan.place] == building[later.place] else track
        ahead = {zone: later.zones.get(zone, (-1, later.other))[1] for zone in track.zones}
        track.weigh_zones(ahead, later.other)
        if not self.positioned:
            track.credit = float(past.credit + later.credit >= 0)
            return track
        track.scatter = c.smoothed_scatter * (past.scatter + later.scatter) / 2
        if past.strays and not self._is_stray(later, scan):
            track.weights, track.means, track.strays = turned.weights, turned.means, 0
            track.covariances = turned.covariances
        elif bool(past.strays) == self._is_stray(later, scan):
            a, b = np.linalg.inv(past.covariances), np.linalg.inv(turned.covariances)
            prior = np.array([np.diag([0, 1 / squared]) for squared in self.squared_speeds])
            track.covariances = np.linalg.inv(a + b - prior)
            track.means = track.covariances @ (a @ past.means + b @ turned.means)
            spread = past.covariances[:, 0, 0] + later.covariances[:, 0, 0]
            surprise = ((past.means[:, 0] - later.means[:, 0]) ** 2).sum(axis=1) / spread
            track.weights = past.weights * later.weights / c.priors
            track.weights *= self._likelihood(surprise, spread)
            track.weights /= track.weights.sum()
        return track

    def _answer(self, track: _Track, scan: _Scan, pull: float) -> Floats:
        ground, c, pace, answer = self.ground, self.c, self.ground.pace, scan.answer.copy()
        if not self.positioned and track.credit <= 0:
            return answer
        place, zone = track.place, ground.zone[track.place]
        if (sure := self._evidence(scan).get(zone, 0)) < 1:
            sure = (sure + track.zones[zone][1].sum()) / 2
        if not self.positioned:
            own = answer[t.FLOOR_PROBABILITY] * (ground.storey[place] == ground.storey[scan.place])
            answer[t.PLACE :] = place, max(own, sure), sure
            return answer
        (xy, velocity), variance = track.mean, track.variance
        if track.strays:
            radius = max(scan.radius, math.dist(scan.xy, xy))
        else:
            near = self._centre(scan, ground.building[place], xy, c.reach * variance, 3, xy)
            xy = xy + pull * (near - xy)
            shed = c.by_scatter * track.scatter * max(1 - variance / scan.noise, 0)
            shed = min(shed, 1 - c.least_radius**2) * (1 - c.unshed * track.weights[t.STANDING])
            radius = scan.radius * math.sqrt(1 - shed)
        fresh = [age for age in scan.ages if age <= FRESH_SECONDS] or [0]
        xy = xy + (pace.lag + pace.lag_by_age * np.mean(fresh)) * velocity
        if len(ground.label):
            votes: dict[int, list[Any]] = {}
            for at, weight in self._near(scan, xy, variance, 2).items():
                if ground.zone[at] == zone:
                    bonus = c.own_label if ground.label[at] == ground.label[scan.place] else 1
                    votes.setdefault(ground.label[at], [at, 0])[1] += weight * bonus
            place, most = max(votes.values(), key=lambda vote: vote[1], default=(place, 0))
            if ground.label[place] != ground.label[scan.place]:
                share = most and most / sum(weight for _, weight in votes.values())
                answer[t.LABEL_PROBABILITY] = min(share * sure, 0.5)
        answer[: t.PLACE] = np.array([*xy, radius]) * pace.usual_radius
        answer[t.PLACE], answer[t.FLOOR_PROBABILITY] = place, sure
        return answer
