"""Array helpers that put rows into groups, and test the patterns that the groups show."""
