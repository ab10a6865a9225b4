// Counting and sampling each AP's readings.
#pragma once

#include "survey/readings.hpp"

namespace vtrs::survey {

// How many readings each AP has.
Counts times_heard(const Readings& readings);

// The indices of each AP's first reading, and of about one in `strides[ap]` of its later ones.
Rows sample_readings(const Readings& readings, const Counts& strides);

}  // namespace vtrs::survey
