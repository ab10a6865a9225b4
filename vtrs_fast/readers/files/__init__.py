"""Finding and opening the files that a caller names, before their format is known."""
