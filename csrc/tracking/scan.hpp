// What the filter is given for each scan, and what it answers.
#pragma once

#include "common/buffer.hpp"

namespace vtrs::tracking {

constexpr size_t kMaxCandidates = 12;

// Lengths are in the survey's units.
struct Fix {
    double x;
    double y;
    double radius;
    Id place;  // it gives the floor, the building and the label
    double floor_probability;
    double label_probability;
};

// The arrays belong to the caller.
struct Scan {
    double time;  // in seconds

    size_t reading_count;
    const Id* aps;
    const double* rss;
    const float* ages;  // in seconds; null if they are not known

    // The likeliest places, from any method. Those with a probability of 0 are left out.
    size_t candidate_count;
    const Id* candidates;
    const float* probabilities;

    Fix fix;  // of this scan alone
};

}  // namespace vtrs::tracking
