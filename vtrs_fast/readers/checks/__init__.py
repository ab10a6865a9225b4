"""Checks on what was read. Each notices what cannot be true, and settles or refuses it."""
