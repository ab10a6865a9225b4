"""The learnt constants of `graded`, from `python -m benchmarks.derive --write`.

A model saves what it takes from here, so new values never change an old model.
"""

# A clue's weight is the first number, plus the others times the survey's depth and the scan's
# richness, scarcity and closeness. These weights name the floor and the room,
NAMING = {
    "rule": (-3.11, -0.42, -0.66, 1.44, 0.0),
    "rules": (-1.99, -1.19, -0.05, 1.14, 0.08),
    "extra": (-1.18, -0.33, -0.16, 0.65, 0.0),
    "lack": (-1.04, 0.0, -0.63, 0.0, 0.22),
    "gap": (-1.2, -0.11, 0.08, 0.52, -0.98),
    "louder": (-0.3, 0.32, 0.0, -0.82, 0.47),
    "foreign": (0.18, -0.19, 0.34, -0.42, 0.0),
    "missed": (-2.93, 3.51, 0.72, -1.52, 0.0),
    "gain": (0.28, -0.16, 0.0, 0.0, -0.32),
    "area_scatter": (-2.69, 0.55, 0.0, 1.52, -0.43),
    "area_foreign": (-2.22, 0.45, 0.6, -1.73, -0.15),
    "density": (-0.08, 0.4, -0.12, 0.0, 0.63),
    "distinct": (1.71, -0.18, 0.09, -0.19, 0.13),
    "scans": (0.78, 0.0, 0.0, 0.0, 0.71),
}
# and these find the position.
POSITION = {
    "rule": (-2.15, 0.21, -0.36, 0.0, 0.09),
    "rules": (-0.52, -0.14, 0.0, -0.47, -0.32),
    "extra": (-0.6, -0.11, -0.32, 0.0, 0.46),
    "lack": (-0.69, 0.0, -0.22, 0.14, 0.69),
    "gap": (-1.22, 0.15, -0.16, 0.0, -0.09),
    "louder": (-0.08, 0.09, -0.18, -0.49, 0.61),
    "foreign": (0.26, -0.27, 0.21, -1.3, -0.11),
    "missed": (-3.64, 1.6, 1.09, -0.58, 1.97),
    "gain": (-0.17, 0.0, 0.06, -0.62, 0.25),
    "area_scatter": (-1.4, 0.73, 0.06, 0.31, 0.0),
    "area_foreign": (-1.87, 0.76, 0.92, -2.67, 1.2),
    "density": (-0.63, 0.31, -0.25, 0.67, 0.35),
    "distinct": (1.65, -0.24, 0.22, -0.3, -0.38),
    "scans": (0.48, 0.11, -0.3, 0.0, 0.08),
    "toward": (1.18, -0.45, -0.17, -0.4, 0.0),
    "novel": (0.0, -0.13, 0.0, 0.0, -0.09),
}
# They all grow by this share for each unit of the scan's exactness.
SHARPEN = {
    "exactness": 1.22,
}
# The weights of the signs in the log of the mismatch.
MISMATCH = {
    "lack": 0.449,
    "area_scatter": 0.364,
    "area_foreign": 0.211,
    "gain": 0.114,
    "spread": 0.248,
    "richness": -0.193,
    "record": 0.146,
}
# A match is poor if that log is over "base", plus "usual" times its median over held-out scans.
POOR = {
    "base": 0.278,
    "usual": 0.308,
}
# The weights of the signs in the log of the expected error.
DOUBT = {
    "lack": 0.116,
    "area_scatter": 0.148,
    "novel": -0.166,
    "spread": 0.865,
    "richness": -0.312,
}
# The log of the radius's margin is "base", plus the others times the depth, and 1 if walked.
RADIUS = {
    "base": -0.046,
    "depth": -0.086,
    "walked": 0.142,
}
