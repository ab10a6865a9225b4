"""Indoor positions from Wi-Fi scans.

Each public name loads its module on first use, so importing the package costs next to nothing.
"""

import time
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from vtrs_fast._util.build import build_info as build_info
    from vtrs_fast.errors import InputError as InputError
    from vtrs_fast.errors import LimitError as LimitError
    from vtrs_fast.errors import MissingExtraError as MissingExtraError
    from vtrs_fast.errors import ModelFileError as ModelFileError
    from vtrs_fast.errors import SurveyWarning as SurveyWarning
    from vtrs_fast.evaluation.auditing import Audit as Audit
    from vtrs_fast.evaluation.auditing import audit as audit
    from vtrs_fast.evaluation.comparing import compare as compare
    from vtrs_fast.evaluation.comparison import Comparison as Comparison
    from vtrs_fast.evaluation.report import Report as Report
    from vtrs_fast.evaluation.scoring import evaluate as evaluate
    from vtrs_fast.evaluation.scoring import score as score
    from vtrs_fast.evaluation.site_report import site_report as site_report
    from vtrs_fast.locator.explanation import Explanation as Explanation
    from vtrs_fast.locator.fixes import Candidates as Candidates
    from vtrs_fast.locator.fixes import Fix as Fix
    from vtrs_fast.locator.fixes import Fixes as Fixes
    from vtrs_fast.locator.locator import Locator as Locator
    from vtrs_fast.locator.locator import fit as fit
    from vtrs_fast.locator.locator import load as load
    from vtrs_fast.locator.rules import export_rules as export_rules
    from vtrs_fast.locator.rules import rule_table as rule_table
    from vtrs_fast.locator.tracker import Tracker as Tracker
    from vtrs_fast.locator.tracker import Trackers as Trackers
    from vtrs_fast.plotting.plans import Plan as Plan
    from vtrs_fast.readers import iter_scans as iter_scans
    from vtrs_fast.readers import parse_scan as parse_scan
    from vtrs_fast.readers import read_survey as read_survey
    from vtrs_fast.roughset import RuleBase as RuleBase
    from vtrs_fast.roughset import RuleExplanation as RuleExplanation
    from vtrs_fast.roughset import build_rules as build_rules
    from vtrs_fast.roughset import dependency as dependency
    from vtrs_fast.roughset import reduct as reduct
    from vtrs_fast.roughset import relation as relation
    from vtrs_fast.survey.diagnosis import diagnose as diagnose
    from vtrs_fast.survey.ranking import rank_aps as rank_aps
    from vtrs_fast.survey.simulate import simulate as simulate
    from vtrs_fast.survey.splits import groups as groups
    from vtrs_fast.survey.splits import split as split
    from vtrs_fast.survey.survey import Survey as Survey
    from vtrs_fast.upkeep.changes import Changes as Changes

__version__ = "0.1.0"
_IMPORTED_AT = time.time()  # a source that changed later may differ from its module

try:
    # Loaded now, or a threadpoolctl limit set before its first use would miss its OpenMP runtime.
    import_module(f"{__name__}._core")
except ModuleNotFoundError as error:
    raise ImportError(
        "the compiled parts of vtrs_fast are not built for this Python. In its source folder, "
        'run "pip install -e ." to build them there, or run "pip install ." and leave the folder'
    ) from error

_HOMES = {
    "InputError": "errors",
    "LimitError": "errors",
    "MissingExtraError": "errors",
    "ModelFileError": "errors",
    "SurveyWarning": "errors",
    "Audit": "evaluation.auditing",
    "audit": "evaluation.auditing",
    "Comparison": "evaluation.comparison",
    "compare": "evaluation.comparing",
    "Report": "evaluation.report",
    "evaluate": "evaluation.scoring",
    "score": "evaluation.scoring",
    "site_report": "evaluation.site_report",
    "Explanation": "locator.explanation",
    "Candidates": "locator.fixes",
    "Fix": "locator.fixes",
    "Fixes": "locator.fixes",
    "Locator": "locator.locator",
    "fit": "locator.locator",
    "load": "locator.locator",
    "export_rules": "locator.rules",
    "rule_table": "locator.rules",
    "Tracker": "locator.tracker",
    "Trackers": "locator.tracker",
    "Changes": "upkeep.changes",
    "iter_scans": "readers",
    "parse_scan": "readers",
    "read_survey": "readers",
    "RuleBase": "roughset",
    "RuleExplanation": "roughset",
    "build_rules": "roughset",
    "dependency": "roughset",
    "reduct": "roughset",
    "relation": "roughset",
    "build_info": "_util.build",
    "diagnose": "survey.diagnosis",
    "Plan": "plotting.plans",
    "rank_aps": "survey.ranking",
    "simulate": "survey.simulate",
    "groups": "survey.splits",
    "split": "survey.splits",
    "Survey": "survey.survey",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
