"""How accurate a locator is, and how good a survey is: reports, comparisons and audits.

Answers (`answers.py`) and the truth (`truth.py`) are paired scan by scan in `outcomes.py`. A
`Report` sums up those outcomes. Comparisons, audits and site reports are made of reports.
"""
