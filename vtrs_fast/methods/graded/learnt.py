"""The learnt constants of `graded`, from `python -m benchmarks.derive --write`.

A model saves what it takes from here, so new values never change an old model.
"""

# A clue's weight is the first number, plus the others times the survey's depth and the scan's
# richness, scarcity and closeness. These weights name the floor and the room,
NAMING = {
    "rule": (-2.84, -0.58, -0.53, 1.66, 0.0),
    "rules": (-2.36, -1.13, -0.13, 1.78, 0.2),
    "extra": (-1.18, -0.39, -0.16, 0.47, 0.12),
    "lack": (-1.0, 0.0, -0.37, 0.0, 0.12),
    "gap": (-1.37, -0.06, 0.06, 0.5, -0.75),
    "louder": (-0.39, 0.45, 0.0, -0.8, 0.3),
    "foreign": (0.28, -0.36, 0.18, -0.67, 0.11),
    "missed": (-3.17, 4.02, 0.67, -1.31, 0.0),
    "gain": (0.26, -0.12, 0.0, 0.0, -0.17),
    "area_scatter": (-2.65, 0.57, 0.0, 1.64, -0.35),
    "area_foreign": (-2.11, 0.59, 0.73, -0.96, -0.05),
    "density": (-0.05, 0.54, -0.06, 0.0, 0.81),
    "distinct": (1.86, -0.16, 0.0, -0.21, 0.07),
    "scans": (0.84, 0.08, 0.0, -0.07, 0.65),
}
# and these find the position.
POSITION = {
    "rule": (-1.92, 0.25, -0.42, 0.0, 0.0),
    "rules": (-0.94, -0.15, 0.0, -0.15, 0.0),
    "extra": (-0.62, -0.1, -0.41, -0.06, 0.37),
    "lack": (-0.7, 0.08, 0.0, 0.24, 0.57),
    "gap": (-1.06, 0.21, -0.12, 0.08, -0.19),
    "louder": (0.0, 0.0, -0.14, -0.62, 0.6),
    "foreign": (0.32, -0.19, 0.14, -0.83, -0.1),
    "missed": (-3.45, 1.41, 0.99, -1.08, 1.83),
    "gain": (-0.25, 0.0, 0.0, -0.74, 0.28),
    "area_scatter": (-1.42, 0.69, 0.05, 0.29, 0.07),
    "area_foreign": (-2.24, 0.83, 1.07, -3.66, 1.26),
    "density": (-0.64, 0.34, 0.0, 1.0, 0.29),
    "distinct": (1.62, -0.3, 0.24, -0.08, -0.2),
    "scans": (0.51, 0.08, -0.29, -0.41, 0.15),
    "toward": (1.22, -0.32, -0.19, -0.92, 0.12),
    "novel": (0.0, -0.15, 0.0, 0.0, 0.0),
}
# They all grow by this share for each unit of the scan's exactness.
SHARPEN = {
    "exactness": 1.13,
}
# The weights of the signs in the log of the mismatch.
MISMATCH = {
    "lack": 0.559,
    "area_scatter": 0.308,
    "area_foreign": 0.251,
    "gain": 0.096,
    "spread": 0.305,
    "richness": -0.271,
    "record": 0.176,
}
# A match is poor if that log is over "base", plus "usual" times its median over held-out scans.
# The limit grows by "unknown" times the share of a scan's APs that the model does not know.
POOR = {
    "base": 0.13,
    "usual": 0.28,
    "unknown": 1.901,
}
# The weights of the signs in the log of the expected error.
DOUBT = {
    "lack": 0.15,
    "area_scatter": 0.147,
    "novel": -0.193,
    "spread": 0.914,
    "richness": -0.287,
}
# The log of the radius's margin is "base", plus the others times the depth, and 1 if walked.
RADIUS = {
    "base": -0.087,
    "depth": -0.08,
    "walked": 0.115,
}
