"""Taking scans, and adding them to a survey or sending them on. See docs/collecting.md."""
