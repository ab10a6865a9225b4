#include "survey/siblings.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "survey/ap_set.hpp"

namespace vtrs::survey {
namespace {

constexpr Id kNone = -1;

// Two readings in one scan are close up to the first difference, and far apart beyond the second.
constexpr double kCloseDb = 2;
constexpr double kFarDb = 10;

constexpr Id kMinCloseScans = 6;
constexpr double kMinHeardFraction = 0.5;  // of the leader's scans
constexpr double kMinCloseFraction = 0.6;  // of the scans that hear both
constexpr double kMaxFarFraction = 0.1;    // of the same

// At a few places, two radios may agree by chance. So the two minimum fractions rise by these
// margins, divided by the number of places, up to a cap.
constexpr double kHeardMargin = 1.5;
constexpr double kCloseMargin = 3;
constexpr double kFractionCap = 0.9;

// How one AP compares with a leader, over the scans that hear both.
class Agreement {
  public:
    void add(double difference_db, Id place) {
        scans_ += 1;
        close_scans_ += difference_db <= kCloseDb;
        far_scans_ += difference_db > kFarDb;
        places_ += place != last_place_;
        last_place_ = place;
    }

    bool is_sibling(size_t leader_scans) const {
        const double min_heard = std::min(kMinHeardFraction + kHeardMargin / places_, kFractionCap);
        const double min_close = std::min(kMinCloseFraction + kCloseMargin / places_, kFractionCap);
        return close_scans_ >= kMinCloseScans && scans_ >= min_heard * leader_scans &&
               close_scans_ >= min_close * scans_ && far_scans_ <= kMaxFarFraction * scans_;
    }

  private:
    Id scans_ = 0;
    Id close_scans_ = 0;
    Id far_scans_ = 0;
    Id places_ = 0;
    Id last_place_ = kNone;
};

}  // namespace

Buffer<Id> sibling_leaders(const Readings& readings, const Rows& order, const SampleByAp& sample,
                           Poll& poll) {
    const size_t n_aps = readings.n_aps;
    const size_t sample_size = sample.scans.size();
    require(order.size() == n_aps && sample.offsets.size() == n_aps + 1);
    require(sample.rss.size() == sample_size && sample.places.size() == sample_size);
    for (const Id place : sample.places) require(place >= 0);

    const Buffer<Id> leader_of(n_aps, kNone);
    ApSet heard_with_leader(n_aps);
    std::vector<Agreement> agreements(n_aps);
    for (const std::int64_t candidate : order) {
        const Id leader = static_cast<Id>(checked(candidate, n_aps));
        if (leader_of[leader] != kNone) continue;
        leader_of[leader] = leader;

        const auto [begin, end] = row_range(sample.offsets, leader, sample_size);
        if (end - begin < size_t{kMinCloseScans}) continue;
        for (size_t entry = begin; entry < end; ++entry) {
            poll.step();
            const ScanView scan = readings.scan(sample.scans[entry]);
            const double leader_rss = sample.rss[entry];
            const Id place = sample.places[entry];
            for (size_t i = 0; i < scan.size; ++i) {
                const Id ap = scan.aps[i];
                heard_with_leader.insert(ap);
                agreements[ap].add(std::fabs(scan.rss[i] - leader_rss), place);
            }
        }

        for (const Id ap : heard_with_leader) {
            const bool joins = leader_of[ap] == kNone && agreements[ap].is_sibling(end - begin);
            if (joins) leader_of[ap] = leader;
            agreements[ap] = Agreement();
        }
        heard_with_leader.clear();
    }
    return leader_of;
}

}  // namespace vtrs::survey
