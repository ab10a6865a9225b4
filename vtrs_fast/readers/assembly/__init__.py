"""The last step of reading: building a `Survey` from a file's scans and their columns."""
