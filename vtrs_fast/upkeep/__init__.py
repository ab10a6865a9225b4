"""Keeping a model up to date, in four steps: `sample`, `detect`, `plan` and `apply`.

This package knows neither a method nor the model file. It sees a model as a `site.Site`, and
`locator/updating.py` runs the steps.
"""
