"""The learnt constants of `graded`, from `python -m benchmarks.derive --write`.

A model saves what it takes from here, so new values never change an old model.
"""

# A clue's weight is the first number, plus the others times the survey's depth, the scan's richness
# and its closeness. These weights name the floor and the room,
NAMING = {
    "rule": (-3.38, -0.13, -1.3, -0.02),
    "rules": (-1.52, -1.69, -0.36, 0.77),
    "extra": (-1.08, -0.43, -0.62, 0.02),
    "lack": (-1.02, 0.1, -0.59, 0.13),
    "gap": (-0.96, -0.05, 0.14, -0.86),
    "louder": (-0.59, 0.4, 0.43, 0.43),
    "foreign": (0.2, -0.42, 0.4, 0.06),
    "missed": (-2.82, 4.09, 0.98, 0.14),
    "gain": (0.26, -0.14, -0.17, -0.32),
    "area_scatter": (-2.65, 0.61, -0.67, -0.73),
    "area_foreign": (-2.54, 0.73, 0.71, -0.29),
    "density": (-0.19, 0.48, -0.27, 0.33),
    "distinct": (1.71, -0.3, 0.04, 0.24),
    "scans": (0.89, -0.03, -0.08, 1.1),
}
# and these find the position.
POSITION = {
    "rule": (-2.85, 0.81, -0.29, 0.19),
    "rules": (-0.7, -0.34, 0.22, 0.04),
    "extra": (-0.56, -0.1, -0.3, 0.65),
    "lack": (-0.62, 0.06, -0.27, 0.55),
    "gap": (-1.12, 0.19, -0.25, -0.27),
    "louder": (-0.08, 0.1, -0.14, 0.56),
    "foreign": (0.27, -0.35, 0.22, -0.02),
    "missed": (-4.21, 2.54, 1.3, 2.54),
    "gain": (-0.15, 0.0, -0.08, 0.09),
    "area_scatter": (-1.6, 0.88, -0.08, 0.02),
    "area_foreign": (-2.56, 1.11, 1.39, 1.51),
    "density": (-0.61, 0.55, -0.25, 0.21),
    "distinct": (2.01, -0.47, 0.16, -0.7),
    "scans": (0.62, 0.07, -0.27, 0.16),
    "toward": (1.52, -0.58, -0.38, 0.02),
    "novel": (0.03, -0.18, 0.05, -0.07),
}
# They all grow by this share for each unit of the scan's exactness.
SHARPEN = {
    "exactness": 1.24,
}
# The weights of the signs in the log of the mismatch.
MISMATCH = {
    "lack": 0.466,
    "area_scatter": 0.312,
    "area_foreign": 0.219,
    "gain": 0.103,
    "spread": 0.269,
    "richness": -0.2,
    "record": 0.156,
}
# A match is poor if that log is over "base", plus "usual" times its median over held-out scans.
POOR = {
    "base": 0.196,
    "usual": 0.265,
}
# The weights of the signs in the log of the expected error.
DOUBT = {
    "lack": 0.129,
    "area_scatter": 0.18,
    "novel": -0.152,
    "spread": 0.814,
    "richness": -0.296,
}
# The log of the radius's margin is "base", plus the others times the depth, and 1 if walked.
RADIUS = {
    "base": -0.043,
    "depth": -0.101,
    "walked": 0.133,
}
