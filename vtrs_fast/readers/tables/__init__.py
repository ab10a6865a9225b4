"""From named columns to scans, whichever format the table came in."""
