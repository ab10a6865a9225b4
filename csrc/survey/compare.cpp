#include "survey/compare.hpp"

#include <cmath>
#include <cstring>

#include "survey/mix.hpp"

namespace vtrs::survey {
namespace {

std::uint64_t reading_hash(Id ap, double rss) {
    const double magnitude = std::fabs(rss);  // 0 and -0 are the same reading
    std::uint64_t bits;
    std::memcpy(&bits, &magnitude, sizeof bits);
    return mix(bits ^ mix(static_cast<std::uint64_t>(ap) + 1));
}

double similarity(const Readings& readings, Range first, Range second, double tolerance_db) {
    size_t common = 0;
    size_t agreeing = 0;
    // A merge without branches, since half of them would be mispredicted.
    for (size_t i = first.begin, j = second.begin; i < first.end && j < second.end;) {
        const Id first_ap = readings.aps[i];
        const Id second_ap = readings.aps[j];
        const bool is_common = first_ap == second_ap;
        const bool is_close = std::fabs(readings.rss[i] - readings.rss[j]) <= tolerance_db;
        common += is_common;
        agreeing += is_common & is_close;
        i += first_ap <= second_ap;
        j += second_ap <= first_ap;
    }
    const size_t heard_by_either = first.size() + second.size() - common;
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
    for (size_t pair = 0; pair < first.size(); ++pair) {
        poll.step();
        similarities[pair] = similarity(readings, readings.range(first[pair]),
                                        readings.range(second[pair]), tolerance_db);
    }
    return similarities;
}

}  // namespace vtrs::survey
