"""The first paper's Tables 6 to 11 on its own data, and the same methods on held-out scans."""

import warnings
from functools import cache
from itertools import combinations

import numpy as np

import vtrs_fast as vf
from benchmarks.markdown import paragraph, table
from benchmarks.papers.published import FEWER_APS, OVERALL, WRONG_ANSWERS
from tests.support.sites import DATA, HUNAN_K, site

ALL_APS = (1, 2, 3, 4, 5)
METHODS = ("1-NN", "WKNN", "RS", "VTRS-DR")
CASES = (1, 2)
AGREEMENT = 0.006  # metres


@cache
def hunan(name):
    return vf.read_survey(DATA / "hunan" / f"{name}.xlsx")


def fitted(name, survey, aps=ALL_APS, no_match="paper"):
    """One of the paper's methods on some of its APs, each of which keeps its own threshold."""
    method, settings = {
        "1-NN": ("knn", {"neighbors": 1}),
        "WKNN": ("wknn", {"neighbors": 3}),
        "RS": ("mahalanobis", {}),
        "VTRS-DR": ("vtrs", {"k": [HUNAN_K[ap - 1] for ap in aps], "no_match": no_match}),
    }[name]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", vf.SurveyWarning)  # its advice is to leave the paper's k
        return vf.fit(survey.select(aps=[f"AP{ap}" for ap in aps]), method, **settings)


@cache
def reports(name, aps=ALL_APS):
    """A method's report on each of the paper's two cases."""
    locator = fitted(name, hunan("Training_Data"), aps)
    return {case: vf.evaluate(locator, hunan(f"Case{case}")) for case in CASES}


def wrong_answers(name, case):
    """A column of Table 6 or 7."""
    report = reports(name)[case]
    return report.wrong, report.wrong_max, report.wrong_min, report.wrong_mean, report.wrong_std


def mean_errors(name, count, case):
    """A row of Tables 8 to 11."""
    return [reports(name, aps)[case].mean for aps in combinations(ALL_APS, count)]


@cache
def held_out():
    """Reports for each point's last 20 scans, after training on its first 80."""
    train, test = site("hunan")
    locators = {name: fitted(name, train) for name in METHODS}
    locators['VTRS-DR, `no_match="nearest"`'] = fitted("VTRS-DR", train, no_match="nearest")
    return {name: vf.evaluate(locator, test) for name, locator in locators.items()}


def unmatched_share():
    """The share of the held-out scans that no rule matches."""
    train, test = site("hunan")
    rules = vf.build_rules(train.rss, train.label, HUNAN_K)
    return np.mean([not rules.explain(scan).matched for scan in test.rss])


def _wrong_answers_table(case):
    def cell(ours, published):
        digits = 0 if isinstance(published, int) else 3 if published < 0.01 else 2
        return f"{ours:.{digits}f} ({published:.{digits}f})"

    rows = [
        [name, *map(cell, wrong_answers(name, case), WRONG_ANSWERS[case][name])] for name in METHODS
    ]
    return table(["Method", "Wrong", "Max", "Min", "Mean", "Std"], rows)


def _fewer_aps_table(count, case):
    def cell(ours, published):
        mark = "≠ " if abs(ours - published) > AGREEMENT else ""
        return f"{mark}{ours:.3f} ({published:.3f})"

    columns = []
    for name, overall in zip(METHODS, OVERALL[count, case], strict=True):
        ours = mean_errors(name, count, case)
        columns.append(
            [*map(cell, ours, FEWER_APS[count, case][name]), cell(np.mean(ours), overall)]
        )
    titles = [", ".join(map(str, aps)) for aps in combinations(ALL_APS, count)]
    return table(["APs", *METHODS], zip([*titles, "mean"], *columns, strict=True))


def _held_out_table():
    def on_cases(name):
        return [f"{reports(name)[case].mean:.3f}" if name in METHODS else "" for case in CASES]

    rows = [
        [
            name,
            *on_cases(name),
            f"{report.mean:.3f}",
            "{:.2f} to {:.2f}".format(*report.intervals["mean"]),
            f"{report.hit_rate:.1%}",
        ]
        for name, report in held_out().items()
    ]
    return table(["Method", "Case 1", "Case 2", "Held out", "95% interval", "Right point"], rows)


def blocks():
    yield "## VTRS-DR"
    yield paragraph(
        "Errors are in metres, with the published figure in brackets. RS is the random "
        f"statistical method. In Tables 8 to 11, ≠ marks a gap of more than {AGREEMENT} m."
    )
    for number, case in enumerate(CASES, 6):
        yield f"### Table {number}: wrong answers in Case {case}"
        yield _wrong_answers_table(case)
    for number, (count, case) in enumerate(FEWER_APS, 8):
        yield f"### Table {number}: mean error with {count} APs in Case {case}"
        yield _fewer_aps_table(count, case)
    yield "### Mean error on held-out scans"
    yield _held_out_table()
    first, second = reports("VTRS-DR").values()
    paper = held_out()["VTRS-DR"]
    yield paragraph(
        f"In the published files, {first.leaked} of Case 1's {first.scans} scans and "
        f"{second.leaked} of Case 2's {second.scans} equal a training scan of the same point. "
        "VTRS-DR keeps every training scan as a rule, so it finds those scans again, while the "
        f"baselines keep only each point's mean. Its {first.hit_rate:.2%} on Case 1 therefore "
        "measures recall of the training set. The held-out columns train on each point's first 80 "
        f"scans and test on its last 20. There no rule matches {unmatched_share():.0%} of the "
        f"scans, and {paper.leaked / paper.scans:.0%} still equal a training scan of their point."
    )
