"""A module for each file format. `registry.py` says how to add one."""
