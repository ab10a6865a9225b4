// For an explanation: what the places behind a fix expect of each AP, beside what the scan heard.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <stdexcept>
#include <vector>

namespace vtrs {

// Place i heard `aps[offsets[i]]` to `aps[offsets[i + 1] - 1]`, as survey/radio_map.py describes.
struct RadioMap {
    std::size_t places;
    std::size_t n_aps;
    const std::int64_t* offsets;
    const std::int32_t* aps;
    const double* mean_rss;
    const std::int32_t* times_heard;
    const std::int64_t* scans;  // by place
};

struct ApEvidence {
    std::size_t ap = 0;
    double rss = -INFINITY;       // stays -infinity if the scan did not hear the AP
    double expected = -INFINITY;  // stays -infinity if the places never hear it
    double detection = 0;         // the fraction of the places' scans that hear it
};

// Each AP that the scan heard, or that the places usually hear, with the loudest first.
inline std::vector<ApEvidence> ap_evidence(const RadioMap& map, const std::int64_t* places,
                                           const double* weights, std::size_t n_places,
                                           const std::int32_t* aps, const double* rss,
                                           std::size_t heard) {
    constexpr double kUsualDetection = 0.5;
    double total_weight = 0;
    for (std::size_t rank = 0; rank < n_places; ++rank) total_weight += weights[rank];
    if (total_weight == 0) total_weight = 1;

    std::vector<double> detections(map.n_aps);
    std::vector<double> rss_sums(map.n_aps);
    for (std::size_t rank = 0; rank < n_places; ++rank) {
        const std::size_t place = static_cast<std::size_t>(places[rank]);
        if (place >= map.places) throw std::out_of_range("the survey has no such place");
        const double per_scan =
            weights[rank] / total_weight / static_cast<double>(map.scans[place]);
        for (auto i = map.offsets[place]; i < map.offsets[place + 1]; ++i) {
            detections[map.aps[i]] += per_scan * map.times_heard[i];
            rss_sums[map.aps[i]] += per_scan * map.times_heard[i] * map.mean_rss[i];
        }
    }

    std::vector<double> scan(map.n_aps, -INFINITY);
    for (std::size_t i = 0; i < heard; ++i) scan.at(static_cast<std::size_t>(aps[i])) = rss[i];
    std::vector<ApEvidence> rows;
    for (std::size_t ap = 0; ap < map.n_aps; ++ap) {
        const double detection = detections[ap];
        if (scan[ap] > -INFINITY || detection >= kUsualDetection)
            rows.push_back(
                {ap, scan[ap], detection > 0 ? rss_sums[ap] / detection : -INFINITY, detection});
    }
    std::stable_sort(rows.begin(), rows.end(), [](const ApEvidence& a, const ApEvidence& b) {
        return std::max(a.rss, a.expected) > std::max(b.rss, b.expected);
    });
    return rows;
}

}  // namespace vtrs
