"""Finding scans in JSON. `formats/json_records.py` puts these parts together."""
