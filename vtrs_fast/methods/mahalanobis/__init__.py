"""`mahalanobis`: the random statistical method, in which each class has its own covariance."""

from vtrs_fast.methods.mahalanobis.method import fit, restore

__all__ = ["fit", "restore", "weighs_ages"]

weighs_ages = False
