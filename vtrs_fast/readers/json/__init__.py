"""Finds scans in JSON. `formats/json_records.py` puts these parts together.

A record is one top-level value, or one item of a top-level array. A scan is either a mapping from
APs to readings, or a list of entries. An entry is an object about one AP, such as `{"bssid": ...,
"rssi": ...}`. Fields are the values beside a scan, such as its time and place.

`values.py` decodes the text, and `frames.py` converts pandas's layouts to records. `search.py`
finds the scans in each record, and `scans.py` turns them into chunks.
"""
