"""Turning the cells of a file into numbers, names, readings, times and coordinates."""
