"""Tests of the benchmarks themselves, and of the papers' tables. `pytest` runs them."""
