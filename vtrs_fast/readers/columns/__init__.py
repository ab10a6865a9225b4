"""Deciding what each column means, from the caller's options, its name and its values."""
