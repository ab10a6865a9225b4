"""Keeping a model in step with its site. docs/upkeep.md follows the same steps."""
