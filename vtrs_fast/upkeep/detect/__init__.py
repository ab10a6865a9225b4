"""Step 2, detect. Start at `findings`, which calls the others.

- `gone`, `new`, `moved` and `successors` each make one decision about each AP. Among few APs,
  `odd_router` helps `moved`.
- `verification` decides whether a log can be believed.
- `contradictions` decides that for scans with positions or labels, by their `agreement` with their
  fixes. `misplacement` judges their positions.
"""
