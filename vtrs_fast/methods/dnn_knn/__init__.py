"""`dnn-knn`: a network names the zone, and an improved KNN finds the position within it."""

from vtrs_fast.methods.dnn_knn.method import fit, restore

__all__ = ["fit", "restore", "weighs_ages"]

weighs_ages = False
