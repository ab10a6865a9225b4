"""Derive the default method's learnt constants again, from the public surveys."""
