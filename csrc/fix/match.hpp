// What any method finds for one scan: a row of the table that methods/protocol.py describes.
#pragma once

namespace vtrs {

struct Match {
    double x;
    double y;
    double place;
    double spread;
    double mismatch;
    double no_rule;
    // The method's own, before they are calibrated.
    double floor_probability;
    double label_probability;
};

}  // namespace vtrs
