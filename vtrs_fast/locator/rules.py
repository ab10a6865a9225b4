"""The rules of a `vtrs` locator, in the survey's own names."""

from vtrs_fast._util.files import StrPath, replacing
from vtrs_fast.arrays import Array
from vtrs_fast.errors import InputError, ModelFileError
from vtrs_fast.locator.locator import Locator, load
from vtrs_fast.methods.vtrs.matcher import RuleMatcher
from vtrs_fast.roughset.columns import Columns
from vtrs_fast.roughset.export import RuleTable
from vtrs_fast.text import quoted


def rule_table(model: Locator | StrPath) -> dict[str, Array]:
    """The rules of a `vtrs` locator or model file, as columns by name for `pandas.DataFrame`.

    A rule has a reading for each AP in use, then its class's position, floor, building and label,
    and its credibility and support.
    """
    return rules_of(model).to_dict()


def export_rules(model: Locator | StrPath, path: StrPath) -> None:
    """Write `rule_table(model)` as CSV."""
    rules = rules_of(model)
    with replacing(path) as draft:
        rules.write(draft)


def rules_of(source: Locator | StrPath) -> RuleTable:
    locator = source if isinstance(source, Locator) else load(source)
    if locator.method != "vtrs":
        raise InputError(
            f'only the "vtrs" method has rules to export, and this model\'s is '
            f"{quoted(locator.method)}: fit again with that method"
        )
    model = locator.model
    assert isinstance(model.matcher, RuleMatcher)
    conditions, (labels, credibility, support) = model.matcher.classifier.credible()
    if labels.max(initial=0) >= min(map(len, model.classes.fields().values())):
        raise ModelFileError("the model is damaged: its rules name classes that it lacks")
    outcomes = {name: values[labels] for name, values in model.classes.fields().items()}
    if "xy" in outcomes:
        axes = ("x", "y") if model.plane is None else ("lon", "lat")
        outcomes = dict(zip(axes, outcomes.pop("xy").T, strict=True)) | outcomes
    outcomes["credibility"] = credibility
    if support is not None:
        outcomes["support"] = support
    aps = [ap for ap, kept in zip(locator.aps, model.kept, strict=True) if kept]
    return RuleTable(conditions, Columns(aps, {}), outcomes)
