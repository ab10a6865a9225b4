#include "survey/compare.hpp"

#include <cmath>
#include <cstring>
#include <limits>
#include <vector>

#include "survey/mix.hpp"

namespace vtrs::survey {
namespace {

constexpr double kUnheard = std::numeric_limits<double>::quiet_NaN();

std::uint64_t reading_hash(Id ap, double rss) {
    const double magnitude = std::fabs(rss);  // 0 and -0 are the same reading
    std::uint64_t bits;
    std::memcpy(&bits, &magnitude, sizeof bits);
    return mix(bits ^ mix(static_cast<std::uint64_t>(ap) + 1));
}

// `rss_of_ap` is scratch space. It holds `kUnheard` for each AP, before and after.
double similarity(const ScanView& first, const ScanView& second, double tolerance_db,
                  std::vector<double>& rss_of_ap) {
    const size_t n_aps = rss_of_ap.size();
    for (size_t i = 0; i < first.size; ++i) rss_of_ap[checked(first.aps[i], n_aps)] = first.rss[i];
    size_t common = 0;
    size_t agreeing = 0;
    for (size_t i = 0; i < second.size; ++i) {
        const double first_rss = rss_of_ap[checked(second.aps[i], n_aps)];
        common += !std::isnan(first_rss);
        agreeing += std::fabs(first_rss - second.rss[i]) <= tolerance_db;
    }
    for (size_t i = 0; i < first.size; ++i) rss_of_ap[first.aps[i]] = kUnheard;

    const size_t heard_by_either = first.size + second.size - common;
    return agreeing == 0 ? 0 : static_cast<double>(agreeing) / heard_by_either;
}

}  // namespace

Buffer<std::uint64_t> scan_hashes(const Readings& readings, Poll& poll) {
    const Buffer<std::uint64_t> hashes(readings.n_scans());
    for (size_t row = 0; row < hashes.size(); ++row) {
        poll.step();
        const ScanView scan = readings.scan(row);
        std::uint64_t hash = 0;
        for (size_t i = 0; i < scan.size; ++i) hash += reading_hash(scan.aps[i], scan.rss[i]);
        hashes[row] = hash;
    }
    return hashes;
}

Buffer<double> scan_similarities(const Readings& readings, const Rows& first, const Rows& second,
                                 double tolerance_db, Poll& poll) {
    require(first.size() == second.size());
    const Buffer<double> similarities(first.size());
    std::vector<double> rss_of_ap(readings.n_aps, kUnheard);
    for (size_t pair = 0; pair < first.size(); ++pair) {
        poll.step();
        const ScanView first_scan = readings.scan(first[pair]);
        const ScanView second_scan = readings.scan(second[pair]);
        similarities[pair] = similarity(first_scan, second_scan, tolerance_db, rss_of_ap);
    }
    return similarities;
}

}  // namespace vtrs::survey
