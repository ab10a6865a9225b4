"""Turns tables into scans, whichever format they came in.

`text_table.py` finds the table in delimited text, and gives a `Table` of named columns. `shapes.py`
then hands any `Table` to `wide.py` if it has a row for each scan, or to `long.py` if it has a row
for each reading.
"""
