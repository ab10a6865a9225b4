"""The learnt constants of `graded`, from `python -m benchmarks.derive --write`.

A model saves what it takes from here, so new values never change an old model.
"""

# A feature's weight is the first number, plus the others times the survey's depth and the scan's
# richness, scarcity and closeness. These weights choose the floor.
FLOOR = {
    "best_rule": (-3.49, 0.0, 0.66, 3.15, -0.29),
    "all_rules": (-2.72, 0.0, 1.32, 2.45, 0.29),
    "scan_excess": (-1.18, -0.45, -0.63, 1.13, 0.67),
    "rule_excess": (-0.77, -0.1, -0.99, 0.1, 0.85),
    "residual": (-1.02, -0.64, 0.0, 0.51, 0.17),
    "positive_residual": (-0.37, 0.24, 0.0, -0.46, 0.14),
    "unexpected_radios": (0.16, -0.32, 0.1, -1.34, 0.0),
    "missed_signal": (-2.33, 2.74, 0.43, -1.39, -0.18),
    "device_offset": (0.31, -0.2, -0.17, 0.0, -0.28),
    "area_variance": (-2.71, 0.77, 0.0, 1.46, -0.55),
    "area_unexpected": (-1.63, 0.69, 0.31, 0.11, 0.61),
    "density": (-0.07, 0.72, -0.05, 0.0, 0.67),
    "distinctness": (1.96, -0.11, 0.0, -0.49, 0.0),
    "scan_count": (0.89, 0.0, -0.18, 0.0, 0.67),
}
# These weights, in the same form, find the position.
POSITION = {
    "best_rule": (-2.15, 0.0, -0.44, 0.09, 0.13),
    "all_rules": (-1.02, 0.0, 0.06, -0.86, 0.0),
    "scan_excess": (-0.71, 0.0, -0.43, 0.0, 0.51),
    "rule_excess": (-0.8, 0.21, -0.07, 0.7, 0.84),
    "residual": (-1.14, 0.06, -0.1, 0.06, 0.0),
    "positive_residual": (0.0, 0.0, -0.2, -0.38, 0.41),
    "unexpected_radios": (0.28, -0.29, 0.22, -1.9, -0.11),
    "missed_signal": (-3.27, 1.19, 1.03, -0.23, 1.61),
    "device_offset": (-0.48, 0.0, -0.05, 0.0, 0.28),
    "area_variance": (-1.42, 0.67, 0.0, 0.3, 0.0),
    "area_unexpected": (-2.36, 0.96, 1.34, -4.33, 1.31),
    "density": (-0.75, 0.67, 0.0, 0.66, 0.83),
    "distinctness": (1.73, -0.42, 0.0, 0.0, -0.23),
    "scan_count": (0.56, 0.0, -0.23, -0.07, 0.0),
    "alignment": (1.31, -0.36, -0.22, -0.11, 0.09),
    "deviation": (0.0, -0.09, 0.0, 0.0, -0.06),
}
# The weights of the position grow by this fraction for each unit of the scan's exactness.
SHARPEN = {
    "exactness": 1.08,
}
# The weights of the confidence features in the log of the mismatch.
MISMATCH = {
    "rule_excess": 0.533,
    "positive_residual": 0.116,
    "unexpected_radios": 0.133,
    "device_offset": 0.114,
    "area_variance": 0.326,
    "richness": -0.32,
    "spread": 0.281,
    "unexpected_signal": 0.198,
}
# A match is poor if that log is over "base", plus "usual" times its median over held-out scans.
# The threshold grows by "unknown" times the fraction of a scan's APs that the model does not know.
THRESHOLD = {
    "base": 0.263,
    "usual": 0.352,
    "unknown": 1.453,
}
# The weights of the confidence features in the log of the expected error.
ERROR = {
    "rule_excess": 0.139,
    "area_variance": 0.179,
    "deviation": -0.212,
    "spread": 0.871,
    "richness": -0.275,
}
# The log of the radius's margin is "base", plus the others times the depth, and 1 if walked.
RADIUS = {
    "base": -0.081,
    "depth": -0.089,
    "walked": 0.15,
}
