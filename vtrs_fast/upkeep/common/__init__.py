"""What the four steps work on.

A `site` is a model as upkeep sees it. It is divided into `cells`, which have `maps`. A `comparison`
sets a log beside such a map. `thresholds` has the constants that several decisions share.
"""
