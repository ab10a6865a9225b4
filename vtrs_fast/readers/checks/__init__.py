"""Checks on the scans that were read. Each corrects an implausible role, or refuses the file."""
