"""The standard baselines, which share one search: k-NN among class means or scans, and Horus."""

from vtrs_fast.methods.baselines.horus import HORUS
from vtrs_fast.methods.baselines.nearest import KNN, SCAN_KNN, SCAN_WKNN, WKNN

__all__ = ["HORUS", "KNN", "SCAN_KNN", "SCAN_WKNN", "WKNN"]
