"""The filter in plain Python and matrices, which checks csrc/tracking.

Each module mirrors the C++ file of its name, where the constants are explained.
"""
