"""The learnt constants of `graded`, from `python -m benchmarks.derive --write`.

A model saves what it takes from here, so new values never change an old model.
"""

# A clue's weight is the first number, plus the others times the survey's depth, the scan's richness
# and its closeness. These weights name the floor and the room,
NAMING = {
    "rule": (-3.29, -0.19, -1.1, 0.0),
    "rules": (-1.71, -1.49, -0.43, 0.03),
    "extra": (-1.07, -0.49, -0.45, 0.71),
    "lack": (-1.04, 0.06, -0.44, 0.96),
    "gap": (-0.65, 0.01, -0.01, -1.24),
    "louder": (-0.83, 0.46, 0.37, 0.07),
    "foreign": (0.1, -0.28, 0.37, 0.17),
    "missed": (-2.43, 3.58, 0.97, -0.15),
    "gain": (0.3, 0.02, -0.11, -0.39),
    "area_scatter": (-1.95, 0.54, -0.51, -1.19),
    "area_foreign": (-2.27, 0.38, 0.64, 0.07),
    "density": (-0.12, 0.27, -0.41, 0.1),
    "distinct": (1.96, -0.46, 0.04, 0.18),
    "scans": (0.5, -0.03, 0.1, 0.66),
}
# and these find the position.
POSITION = {
    "rule": (-2.13, 0.07, 0.01, -0.41),
    "rules": (-0.86, -0.17, 0.06, -1.74),
    "extra": (-0.76, -0.18, -0.06, 0.78),
    "lack": (-0.64, 0.02, -0.03, 0.81),
    "gap": (-1.1, 0.07, -0.05, -0.07),
    "louder": (-0.11, -0.06, -0.2, 1.05),
    "foreign": (0.24, 0.05, 0.2, 0.02),
    "missed": (-4.57, 2.59, 0.61, 1.94),
    "gain": (0.1, 0.0, -0.12, -0.7),
    "area_scatter": (-1.44, 0.9, -0.12, -0.28),
    "area_foreign": (-2.46, 0.08, 1.01, 0.33),
    "density": (-0.69, 0.48, -0.39, 1.23),
    "distinct": (1.97, -0.23, 0.02, -0.19),
    "scans": (0.26, 0.12, -0.28, 0.78),
    "toward": (1.12, -0.14, -0.28, 0.63),
    "novel": (0.07, -0.2, 0.0, 0.01),
}
# The weights of the signs in the log of the mismatch.
MISMATCH = {
    "lack": 0.423,
    "area_scatter": 0.335,
    "area_foreign": 0.236,
    "gain": 0.123,
    "spread": 0.204,
    "richness": -0.215,
    "record": 0.132,
}
# A match is poor if that log is over "base", plus "usual" times its median over held-out scans.
POOR = {
    "base": 0.208,
    "usual": 0.254,
}
# The weights of the signs in the log of the expected error.
DOUBT = {
    "lack": 0.108,
    "area_scatter": 0.172,
    "novel": -0.264,
    "spread": 0.84,
    "richness": -0.305,
}
# The log of the radius's margin is "base", plus the others times the depth, and 1 if walked.
RADIUS = {
    "base": -0.049,
    "depth": -0.092,
    "walked": 0.167,
}
