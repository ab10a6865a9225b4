"""Every picture that the library draws, floor plans, and the page for a client.

These modules draw plain records, and know nothing of models or reports. The layers that hold the
data fill in the records, which is how `Report.plot` and `Changes.plot` work. Matplotlib is imported
only when something is drawn.
"""
