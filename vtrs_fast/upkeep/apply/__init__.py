"""Step 4, apply: `readings` changes copies of the surveyed scans, within the `limits`."""
