"""The data model: `Survey`, with its readings, AP names, places and geometry."""
