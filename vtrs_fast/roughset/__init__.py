"""Valued tolerance rough sets, their decision rules and their reducts, on any table."""

from vtrs_fast.roughset.explanation import RuleExplanation
from vtrs_fast.roughset.induction import build_rules, relation
from vtrs_fast.roughset.reducts import dependency, reduct
from vtrs_fast.roughset.rules import RuleBase

__all__ = ["RuleBase", "RuleExplanation", "build_rules", "dependency", "reduct", "relation"]
