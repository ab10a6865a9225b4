#include "tracking/measurement.hpp"

#include <stdexcept>

namespace vtrs::tracking {
namespace {

constexpr double kLeastRadius = 1e-2;
constexpr double kGreatestRadius = 1e4;
// All other zones together get at most this fraction of the probability of a scan's own.
constexpr double kMostForOtherZones = 0.99;

const Place& checked_place(const Site& site, Id id) {
    if (id < 0 || static_cast<size_t>(id) >= site.places.size())
        throw std::invalid_argument("the method named a place that the survey lacks");
    return site.places[id];
}

double mean_fresh_age(const Site& site, const Scan& scan) {
    if (!scan.ages) return 0;
    // Stale and fresh readings come in any order, so a branch on each would be mispredicted.
    double sum = 0;
    size_t count = 0;
    for (size_t reading = 0; reading < scan.reading_count; ++reading) {
        const double age = scan.ages[reading];
        const bool is_fresh = age <= site.fresh_seconds;
        const double terms[] = {0, age};
        sum += terms[is_fresh];
        count += is_fresh;
    }
    return count == 0 ? 0 : sum / static_cast<double>(count);
}

}  // namespace

Measurement::Measurement(const Site& site, const Scan& scan)
    : scan(scan), fix(scan.fix), place(checked_place(site, scan.fix.place)) {
    const MotionParameters& motion = site.motion;
    position = Vector{fix.x, fix.y} / motion.usual_radius;
    radius = std::clamp(fix.radius / motion.usual_radius, kLeastRadius, kGreatestRadius);
    noise_variance = square(motion.jitter) * (radius * radius * radius);
    own_zone_probability = site.has_positions ? fix.floor_probability : fix.label_probability;
    for (size_t rank = 0; rank < std::min(scan.candidate_count, kMaxCandidates); ++rank) {
        const Id id = scan.candidates[rank];
        const double probability = scan.probabilities[rank];
        if (probability > 0) candidates.add({id, &checked_place(site, id), probability});
    }
}

double Measurement::lag(const Site& site) const {
    return site.motion.lag + site.motion.lag_by_age * mean_fresh_age(site, scan);
}

// The fix's own zone has its calibrated probability, and the other candidates divide the rest.
double Measurement::zone_probability(Id zone) const {
    if (zone == place.zone) return own_zone_probability;
    double in_zone = 0;
    double in_other_zones = kTiny;
    for (const Candidate& candidate : candidates) {
        if (candidate.place->zone == zone) in_zone += candidate.probability;
        if (candidate.place->zone != place.zone) in_other_zones += candidate.probability;
    }
    const double rest =
        std::min(1 - own_zone_probability, kMostForOtherZones * own_zone_probability);
    return rest * in_zone / in_other_zones;
}

std::optional<Vector> Measurement::mean_near(Vector point, Id building, double scale,
                                             int power) const {
    Vector sum;
    double total = 0;
    for (const Candidate& candidate : candidates) {
        if (candidate.place->building != building) continue;
        const Vector offset = candidate.place->position - point;
        const double factor = closeness(offset, scale);
        double weight = candidate.probability;
        for (int times = 0; times < power; ++times) weight *= factor;
        sum += weight * offset;
        total += weight;
    }
    if (!(total > 0)) return std::nullopt;
    return point + sum / total;
}

}  // namespace vtrs::tracking
