"""The thresholds by which several modules judge how a long table's rows form scans."""

# A column varies within scans if it has about this many values in each, on average, or more.
VALUES_OF_A_VARYING_COLUMN = 1.5
# A scan id must group more rows than this, on average.
FEWEST_ROWS_A_SCAN = 1.5
# APs hardly repeat if more than this fraction of the rows have an AP that is new to their scan.
DISTINCT_AP_FRACTION = 0.9
