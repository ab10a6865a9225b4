"""Keeping a model up to date, in four steps. Each is a module, and has others that serve it.

1. `sample` cuts a log down to a bounded sample.
2. `detect` finds the APs that are gone, new or moved, with `silence`, `moves`, `odd_router`,
   `hotspots` and `similarity`. It asks `verification` whether a log can be believed. For scans with
   positions it asks `agreement`, `misplacement` and `contradictions`. `changes` shows the result.
3. `plan` decides where each AP's map comes from, and `corrections` how that map has changed. For
   scans with positions, `adoption` and `superseding` decide what joins the survey.
4. `apply` changes copies of the surveyed scans, within the `limits`. `report` says what was done.

The steps work on a `site.Site`, which is divided into `cells` that have `maps`, and on a
`comparison` of a log with such a map. `visits` serves `fit`: it links APs across a survey's visits.

This package knows neither a method nor the model file. `locator/updating.py` runs the steps.

Words that have one meaning throughout:

- A reading's *height* is its level in dB above the noise, and its *strength* is the square of that.
  *Signal* is a sum of strengths.
- An AP's *rate* is the share of scans that hear it.
- A *correction* is the difference between a map as it is today and as it was surveyed.
- An AP's *source* is the surveyed AP whose map it has. Without one, its map is *learnt* from logs.
"""
