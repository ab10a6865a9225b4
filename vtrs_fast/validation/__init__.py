"""Which scans belong together, as copies, stops and walks, and splits that keep them together."""
