"""Simulated surveys, for trying the library and for measuring it at any size."""
