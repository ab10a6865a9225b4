"""The rules of a `vtrs` locator, with the survey's own names for APs and places."""

from itertools import compress

from vtrs_fast._util.files import StrPath, replacing
from vtrs_fast.arrays import Array
from vtrs_fast.errors import InputError, ModelFileError
from vtrs_fast.locator.loading import load
from vtrs_fast.locator.locator import Locator
from vtrs_fast.locator.model import Model
from vtrs_fast.methods.vtrs.matcher import RuleMatcher
from vtrs_fast.roughset.columns import Columns
from vtrs_fast.roughset.export import RuleTable
from vtrs_fast.text import quoted


def rule_table(model: Locator | StrPath) -> dict[str, Array]:
    """Give the decision rules of a model of the "vtrs" method.

    Parameters
    ----------
    model : Locator or path
        A locator, or a model file.

    Returns
    -------
    dict of ndarray
        Columns by name, for `pandas.DataFrame`, with a row for each rule. A rule has a number and
        a reading for each AP in use. Then come the position, floor, building and label of its
        class, and its credibility and support.

    Examples
    --------
    >>> import vtrs_fast as vf
    >>> survey = vf.Survey([[-40, -80], [-80, -40]], ["a", "b"], label=["hall", "lab"])
    >>> table = vf.rule_table(vf.fit(survey, "vtrs", k=5))
    >>> list(table)
    ['rule', 'a', 'b', 'label', 'credibility', 'support']
    """
    return rules_of(model).to_dict()


def export_rules(model: Locator | StrPath, path: StrPath) -> None:
    """Write the columns of `rule_table` to a CSV file.

    Parameters
    ----------
    model : Locator or path
        A locator of the "vtrs" method, or its model file.
    path : path
        The file to write. If writing fails, a file that was already there stays whole.

    Examples
    --------
    >>> import pathlib
    >>> import vtrs_fast as vf
    >>> survey = vf.Survey([[-40, -80], [-80, -40]], ["a", "b"], label=["hall", "lab"])
    >>> vf.export_rules(vf.fit(survey, "vtrs", k=5), "rules.csv")
    >>> pathlib.Path("rules.csv").read_text("utf-8-sig").splitlines()[0]
    'rule,a,b,label,credibility,support'
    """
    rules = rules_of(model)
    with replacing(path) as draft:
        rules.write(draft)


def rules_of(source: Locator | StrPath) -> RuleTable:
    """The rules of a locator or of a model file."""
    locator = source if isinstance(source, Locator) else load(source)
    if locator.method != "vtrs":
        raise InputError(
            f'only the "vtrs" method has rules to export, and this model\'s is '
            f"{quoted(locator.method)}: fit again with that method"
        )
    model = locator.model
    assert isinstance(model.matcher, RuleMatcher)
    conditions, (classes, credibility, support) = model.matcher.classifier.credible()
    outcomes = _class_columns(model, classes)
    outcomes["credibility"] = credibility
    if support is not None:
        outcomes["support"] = support
    aps_in_use = list(compress(locator.aps, model.kept))
    return RuleTable(conditions, Columns(aps_in_use, {}), outcomes)


def _class_columns(model: Model, classes: Array) -> dict[str, Array]:
    """The position, floor, building and label of each of these classes."""
    fields = model.classes.fields()
    n_classes = min(map(len, fields.values()))
    if classes.max(initial=0) >= n_classes:
        raise ModelFileError("the model is damaged: its rules name classes that it lacks")
    columns = {name: values[classes] for name, values in fields.items()}
    if "xy" not in columns:
        return columns
    axes = ("x", "y") if model.plane is None else ("lon", "lat")
    position = dict(zip(axes, columns.pop("xy").T, strict=True))
    return position | columns
