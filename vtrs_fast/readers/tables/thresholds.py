"""The thresholds that several modules use to judge a table's columns, or a record's keys."""

# The strongest value that shows a column with any name to hold readings.
STRONGEST_DBM = -10
# The same where other columns are named like APs, so that more evidence is needed.
STRONGEST_BESIDE_NAMED_DBM = -20
# A column varies within scans if it has about this many values in each, on average, or more.
VALUES_OF_A_VARYING_COLUMN = 1.5
# A scan id must group more rows than this, on average.
FEWEST_ROWS_A_SCAN = 1.5
# APs hardly repeat if more than this fraction of the rows have an AP that is new to their scan.
DISTINCT_AP_FRACTION = 0.9
