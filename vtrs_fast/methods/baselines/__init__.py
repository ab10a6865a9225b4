"""The field's standard baselines: `scan-knn`, `scan-wknn` and `horus`, on one sweep of tiles."""

from vtrs_fast.methods.baselines.horus import HORUS
from vtrs_fast.methods.baselines.scans import SCAN_KNN, SCAN_WKNN

__all__ = ["HORUS", "SCAN_KNN", "SCAN_WKNN"]
