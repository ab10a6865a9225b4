"""The constants that several decisions share. Others are at the top of their own module."""

# Fractions of some scans, readings, cells or signal.
RARE = 0.05  # so small a fraction, or probability, counts as none
MANY = 1 / 3
MAJORITY = 0.5
MOST = 2 / 3

ENOUGH_SCANS = 3  # fewer show nothing; also the weight of a prior that says that nothing changed
MANY_SCANS = 25  # fewer contradicting scans may all be users' corrections of wrong fixes
MANY_CELLS = 16  # a log that covers fewer cells says little about the whole site

LOUD_DB = 15.0  # above a log's faintest readings
LARGE_GAP_DB = 10.0  # noise and errors of position seldom change a level by more
