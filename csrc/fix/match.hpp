// What any method finds for one scan: a row of the table that methods/protocol.py describes.
#pragma once

#include <cstddef>
#include <cstdint>

namespace vtrs {

struct Match {
    double x;
    double y;
    double place;
    double spread;
    double mismatch;
    double no_rule;
    // The method's own probabilities, before they are calibrated.
    double floor_probability;
    double label_probability;
};

// The known APs that one scan heard.
struct Scan {
    std::size_t size;
    const std::int32_t* aps;
    const double* rss;
    const float* ages;  // or null
};

// Where a scan's likeliest places go, best first. Both arrays start as zeros.
struct Candidates {
    std::size_t count;
    std::int32_t* places;
    float* probabilities;
};

// A method that is written in C++ offers this, so that a single fix makes no call through Python.
class ScanMatcher {
  public:
    virtual Match match_one(const Scan& scan, const Candidates& candidates) const = 0;

  protected:
    ~ScanMatcher() = default;
};

}  // namespace vtrs
