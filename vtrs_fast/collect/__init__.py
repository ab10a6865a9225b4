"""Taking Wi-Fi scans, and adding them to a survey or sending them to `vtrs live`.

See docs/collecting.md.
"""
