"""Keeping a model up to date, in four steps.

1. `sample` cuts a log down to a bounded sample.
2. `detect` finds the APs that are gone, new or moved, and whether the scans can be believed.
3. `plan` decides where each AP's map comes from, and how that map has changed.
4. `apply` changes copies of the surveyed scans to match.

`common` has what the steps work on. `changes` shows what was detected, and `report` says
what was done. `visits` serves `fit`: it links APs across a survey's visits.

This package knows neither a method nor the model file. `locator/updating.py` runs the steps.

Words that have one meaning throughout:

- A reading's *height* is its level in dB above the noise, and its *strength* is the square of that.
  *Signal* is a sum of strengths.
- An AP's *rate* is the fraction of scans that hear it.
- A *correction* is the difference between a map as it is today and as it was surveyed.
- An AP's *source* is the surveyed AP whose map it has. Without one, its map is *learnt* from logs.
"""
