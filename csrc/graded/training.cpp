#include "graded/training.hpp"

#include <utility>

#include "graded/groups.hpp"
#include "graded/preprocess.hpp"

namespace vtrs::graded {
namespace {

// Leaves `most` evenly spaced scans of one spot, which take over the copies of those between them.
// `last_spot` has the last spot at which a scan that stays heard each AP.
void thin_out(const Readings& readings, const std::vector<Id>& scans, Id spot, size_t most,
              std::vector<Id>& last_spot, Buffer<double>& copies) {
    const auto adds_an_ap = [&](Id scan) {
        bool adds = false;
        for (auto i = readings.offsets[scan]; i < readings.offsets[scan + 1]; ++i) {
            check_that(is_index(readings.aps[i], last_spot.size()), "the number of an AP");
            adds |= std::exchange(last_spot[readings.aps[i]], spot) != spot;
        }
        return adds;
    };
    double passed = 0;
    for (size_t n = 0; n < scans.size(); ++n) {
        passed += std::exchange(copies[scans[n]], 0);
        if ((n + 1) * most % scans.size() < most) {
            copies[scans[n]] = std::exchange(passed, 0);
            adds_an_ap(scans[n]);
        }
    }
    for (const Id scan : scans) copies[scan] += adds_an_ap(scan);
}

Fingerprints allocate(const Buffer<std::int64_t>& sizes) {
    Buffer<std::int64_t> offsets(sizes.size() + 1, 0);
    std::partial_sum(sizes.begin(), sizes.end(), offsets.begin() + 1);
    const size_t total = static_cast<size_t>(offsets[sizes.size()]);
    return {offsets, Buffer<Id>(total), Buffer<std::uint8_t>(total), Buffer<std::uint8_t>(total)};
}

}  // namespace

Buffer<double> count_copies(const Readings& readings, size_t aps,
                            const Buffer<std::uint64_t>& hashes, const Buffer<Id>& spot_of_scan,
                            size_t most, Executor& executor) {
    readings.check();
    const size_t count = readings.size();
    check_that(count <= INT32_MAX && hashes.size() == count, "hashes");
    check_that(spot_of_scan.size() == count, "spot_of_scan");
    for (const Id spot : spot_of_scan) check_that(is_index(spot, count), "spot_of_scan");

    const Groups scans_of_spot(spot_of_scan, count);
    Buffer<double> copies(count, 0);
    std::vector<Id> last_spot(aps, -1);
    std::vector<std::pair<std::uint64_t, Id>> by_hash;
    std::vector<Id> distinct;
    for (size_t spot = 0; spot < count; ++spot) {
        if (spot % 256 == 0) executor.check();
        by_hash.clear();
        for (const Id scan : scans_of_spot[spot]) by_hash.emplace_back(hashes[scan], scan);
        std::sort(by_hash.begin(), by_hash.end());

        distinct.clear();
        double equal = 0;
        for (size_t n = 0; n < by_hash.size(); ++n) {
            ++equal;
            if (n + 1 == by_hash.size() || by_hash[n].first != by_hash[n + 1].first) {
                copies[by_hash[n].second] = std::exchange(equal, 0);
                distinct.push_back(by_hash[n].second);
            }
        }
        if (distinct.size() > most) {
            std::sort(distinct.begin(), distinct.end());
            thin_out(readings, distinct, static_cast<Id>(spot), most, last_spot, copies);
        }
    }
    return copies;
}

Fingerprints preprocess(const Readings& readings, const Rows& rows, const Buffer<Id>& radio_of_ap,
                        double noise_floor, const Constants& constants, Executor& executor) {
    const size_t longest = readings.check();
    const size_t radios = count_radios(radio_of_ap);
    constants.check();

    // A scan has at most as many radios as readings.
    Buffer<std::int64_t> sizes(rows.size());
    for (size_t n = 0; n < rows.size(); ++n) {
        check_that(is_index(rows[n], readings.size()), "a row of the scans");
        sizes[n] = readings.offsets[rows[n] + 1] - readings.offsets[rows[n]];
    }
    const Fingerprints spaced = allocate(sizes);
    executor.each_with(rows.size(), longest, [&] {
        auto arena = std::make_unique<Arena>();
        Preprocessor preprocessor(radio_of_ap, radios, noise_floor, constants, longest, *arena);
        return [&, preprocessor, arena = std::move(arena)](size_t n) mutable {
            const Fingerprint scan = preprocessor(readings, static_cast<size_t>(rows[n]));
            const size_t first = static_cast<size_t>(spaced.offsets[n]);
            for (size_t i = 0; i < scan.size; ++i) {
                spaced.radios[first + i] = scan.radios[i];
                spaced.levels[first + i] = static_cast<std::uint8_t>(scan.levels[i]);
                spaced.weights[first + i] = static_cast<std::uint8_t>(scan.weights[i]);
            }
            sizes[n] = static_cast<std::int64_t>(scan.size);
        };
    });

    const std::int64_t total = std::accumulate(sizes.begin(), sizes.end(), std::int64_t{0});
    if (total == spaced.offsets[rows.size()]) return spaced;
    const Fingerprints tight = allocate(sizes);
    executor.in_order(rows.size(), [&](size_t n) {
        const std::int64_t from = spaced.offsets[n];
        const std::int64_t to = tight.offsets[n];
        std::copy_n(spaced.radios.begin() + from, sizes[n], tight.radios.begin() + to);
        std::copy_n(spaced.levels.begin() + from, sizes[n], tight.levels.begin() + to);
        std::copy_n(spaced.weights.begin() + from, sizes[n], tight.weights.begin() + to);
    });
    return tight;
}

}  // namespace vtrs::graded
