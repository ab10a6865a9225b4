"""Measure the default method and its peers on public surveys, and print Markdown tables.

python -m benchmarks.accuracy [--part sites] [--site dsi] [--method wknn]
"""

import click
import numpy as np
from scipy.stats import spearmanr
from sklearn.ensemble import RandomForestClassifier

import vtrs_fast as vf
from benchmarks import markdown, peers
from benchmarks.sites import DATA, NO_DATA, SITES, STANDING, WALKED, site
from vtrs_fast.methods.registry import DEFAULT_METHOD, METHODS
from vtrs_fast.survey.places import group_rows
from vtrs_fast.survey.splits import folds

_DRAWS = 3  # of the vanished APs, and of the crowded place
_CROWD = 20
_CROWD_DB = 2.0  # the noise on a crowded place's added scans


def _table(title, header, rows):
    click.echo(f"## {title}\n\n{markdown.table(header, rows)}\n")


def _mean_error(xy, truth):
    return np.hypot(*(xy - truth).T).mean()


def _geometric_mean(values):
    return np.exp(np.log(values).mean(axis=0))


def _site_rows(names, method):
    ratios = []
    for name in names:
        train, test = site(name)
        scores = peers.peers_of(name)
        errors = {peer: error for peer, (error, _) in scores.items()}
        best = min(errors, key=errors.get)
        floor_rate = max(rate for _, rate in scores.values())
        ours = vf.evaluate(vf.fit(train, method), test)
        ratios.append(ours.mean / errors[best])
        figures = (ours.mean, errors[peers.USUAL], errors[best])
        rates = (1 if ours.floor_rate is None else ours.floor_rate, floor_rate)
        yield (
            name,
            *(f"{x:.3f}" for x in figures),
            best,
            *(f"{x:.3f}" for x in (ratios[-1], *rates)),
        )
    for kind, members in (("standing", STANDING), ("walked", WALKED)):
        if some := [ratio for name, ratio in zip(names, ratios, strict=True) if name in members]:
            yield f"{kind}, geometric mean", "", "", "", "", f"{_geometric_mean(some):.3f}", "", ""


def sites(names, method):
    header = ("Site", method, "5-NN", "Best peer", "Which", "Ratio", "Floor", "Best peer's floor")
    _table("Mean error", header, _site_rows(names, method))


def _labelled():
    names = [f"AP{number}" for number in range(1, 8)]
    table = np.loadtxt(DATA / "uci" / "wifi_localization.txt")
    yield "uci Wi-Fi", vf.Survey(table[:, :-1], names, label=table[:, -1].astype(int))
    yield "uci iBeacon", vf.read_survey(DATA / "uci" / "iBeacon_RSSI_Labeled.csv")


def _label_rows(method):
    for name, survey in _labelled():
        hits = []
        for rows in folds(survey):
            train, test = (survey[part] for part in rows)
            task = peers.Task(train)
            forest = RandomForestClassifier(random_state=0).fit(task.rss, train.label)
            answers = (
                vf.fit(train, method).locate_many(test).label,
                forest.predict(task.positive(test.rss)),
            )
            hits.append([np.ma.filled(answer == test.label, False) for answer in answers])
        hits = np.hstack(hits)
        yield name, len(survey.places), hits.shape[1], *(f"{x:.3f}" for x in hits.mean(axis=1))


def labels(_, method):
    header = ("Survey", "Labels", "Test scans", method, "Random forest")
    _table("Right label, without positions", header, _label_rows(method))


class _Pair:
    """A method and 5-NN, fitted to one survey."""

    def __init__(self, train, method):
        self.locator, self.task = vf.fit(train, method), peers.Task(train)

    def errors(self, rss, truth):
        """The mean error of each, over the scans that still hear a surveyed AP."""
        ours = self.locator.locate_many(rss).xy
        known = np.isfinite(ours[:, 0])
        theirs = peers.usual(self.task, self.task.positive(rss[known])).xy
        return np.array([_mean_error(xy, truth[known]) for xy in (ours[known], theirs)])


def _vanished(rss, heard, share, rng):
    gone = rng.choice(np.flatnonzero(heard), round(share * heard.sum()), replace=False)
    return np.where(np.isin(np.arange(len(heard)), gone), np.nan, rss)


def _crowded(train, rng):
    """The survey with noisy scans added to one place, up to twenty times the usual count."""
    places = train.places
    rows = np.flatnonzero(places.of_scan == rng.integers(len(places)))
    added = train[rng.choice(rows, max(_CROWD * int(np.median(places.sizes)) - len(rows), 1))]
    rss = np.minimum(added.rss + rng.normal(0, _CROWD_DB, added.rss.shape).round(), 0)
    fields = ("xy", "floor", "building", "label", "device", "time")
    return train.join(vf.Survey(rss, train.aps, **{name: getattr(added, name) for name in fields}))


def _condition_errors(name, method):
    """Both methods' errors: as surveyed, and then under each condition."""
    train, test = site(name)
    pair, rng = _Pair(train, method), np.random.default_rng(0)
    rss, draws = test.select(aps=train.aps).rss, range(_DRAWS)
    yield pair.errors(rss, test.xy)
    for share in (0.25, 0.5):
        tables = (_vanished(rss, pair.task.heard, share, rng) for _ in draws)
        yield np.mean([pair.errors(table, test.xy) for table in tables], axis=0)
    for gain in (10, -10):
        yield pair.errors(np.minimum(rss + gain, 0), test.xy)
    yield np.mean([_Pair(_crowded(train, rng), method).errors(rss, test.xy) for _ in draws], axis=0)


def _condition_rows(names, method):
    growth = []
    for name in names:
        errors = np.array(list(_condition_errors(name, method)))
        growth.append(errors[1:] / errors[0])
        yield name, *(f"{ours:.2f} / {theirs:.2f}" for ours, theirs in errors)
    factors = (f"x{ours:.3f} / x{theirs:.3f}" for ours, theirs in _geometric_mean(growth))
    yield "growth, geometric mean", "", *factors


def conditions(names, method):
    header = ("Site", "As is", "25% of APs gone", "50% gone", "+10 dB", "-10 dB", "Crowded place")
    _table(
        f"Real conditions: mean error of {method} / 5-NN", header, _condition_rows(names, method)
    )


def _radius_rows(names, method):
    covered = []
    for name in names:
        train, test = site(name)
        fixes = vf.fit(train, method).locate_many(test)
        errors = np.hypot(*(fixes.xy - test.xy).T)
        covered.append((errors <= fixes.radius).mean())
        size = np.nanmedian(fixes.radius) / np.nanquantile(errors, 0.9)
        rank = spearmanr(fixes.radius, errors, nan_policy="omit").statistic
        doubted = (fixes.status != "ok").mean()
        yield name, f"{covered[-1]:.1%}", f"{size:.2f}", f"{rank:.2f}", f"{doubted:.1%}"
    yield "mean", f"{np.mean(covered):.1%}", "", "", ""


def radius(names, method):
    header = ("Site", "Within radius", "Median radius / P90", "Rank correlation", "Not ok")
    _table("Radius and status", header, _radius_rows(names, method))


def _unsurveyed_rows(method):
    train, test = site("ujiindoorloc")
    shares = []
    for row in group_rows((train.building, train.floor), len(train))[1]:
        building, floor = train.building[row], train.floor[row]
        locator = vf.fit(train.drop(building=building, floor=floor), method)
        doubted = locator.locate_many(test).status != "ok"
        there = (test.building == building) & (test.floor == floor)
        shares.append((doubted[there].mean(), doubted[~there].mean()))
    for name, summary in (("mean", np.mean), ("least", np.min), ("most", np.max)):
        yield f"{name} of {len(shares)}", *(f"{x:.1%}" for x in summary(shares, axis=0))


def unsurveyed(_, method):
    header = ("Floors", "Not ok on that floor", "Not ok elsewhere")
    _table("UJIIndoorLoc with one floor left out of training", header, _unsurveyed_rows(method))


PARTS = {part.__name__: part for part in (sites, labels, conditions, radius, unsurveyed)}


@click.command(help=__doc__.splitlines()[0])
@click.option("--part", "parts", type=click.Choice(list(PARTS)), multiple=True, help="Only these.")
@click.option("--site", "names", type=click.Choice(SITES), multiple=True, help="Only these.")
@click.option("--method", type=click.Choice(METHODS), default=DEFAULT_METHOD, show_default=True)
def main(parts, names, method):
    if not DATA.is_dir():
        raise click.ClickException(NO_DATA)
    for part in parts or PARTS:
        PARTS[part](names or SITES, method)


if __name__ == "__main__":
    main()
