#include "survey/sampling.hpp"

#include <vector>

#include "survey/mix.hpp"

namespace vtrs::survey {

Counts times_heard(const Readings& readings) {
    const size_t n_aps = readings.n_aps;
    const Counts counts(n_aps, 0);
    for (const Id ap : readings.aps) ++counts[checked(ap, n_aps)];
    return counts;
}

Rows sample_readings(const Readings& readings, const Counts& strides) {
    const size_t n_aps = readings.n_aps;
    const size_t n_readings = readings.aps.size();
    require(strides.size() == n_aps);
    for (const std::int64_t stride : strides) require(stride >= 1);

    std::vector<std::int64_t> sample;
    std::vector<std::uint64_t> to_skip(n_aps, 0);
    for (size_t index = 0; index < n_readings; ++index) {
        const size_t ap = checked(readings.aps[index], n_aps);
        if (to_skip[ap] > 0) {
            --to_skip[ap];
            continue;
        }
        sample.push_back(index);
        // The gaps are uneven, so that they do not fall in step with devices that take turns.
        const std::uint64_t longest_gap = 2 * static_cast<std::uint64_t>(strides[ap]) - 1;
        to_skip[ap] = mix(index + 1) % longest_gap;
    }
    return Rows::copy_of(sample);
}

}  // namespace vtrs::survey
