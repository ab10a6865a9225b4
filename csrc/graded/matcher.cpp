#include "graded/matcher.hpp"

#include "graded/kernel.hpp"

namespace vtrs::graded {

Matcher::Matcher(std::shared_ptr<const Index> index, const SiteParameters& site,
                 const Constants& constants, const Weights& weights)
    : index(std::move(index)),
      site(site),
      constants(constants),
      weights{Buffer<float>::copy_of(weights.floor), Buffer<float>::copy_of(weights.position),
              weights.exactness, Buffer<float>::copy_of(weights.mismatch),
              Buffer<float>::copy_of(weights.error)} {
    site.check();
    constants.check();
    weights.check();
}

void Matcher::match(const Readings& scans, const Results& results, simd::Form form) const {
    switch (form) {
        case simd::Form::avx512:
            return match_avx512(scans, results);
        case simd::Form::avx2:
            return match_avx2(scans, results);
        case simd::Form::baseline:
            return match_scans(*this, scans, results);
    }
}

Match Matcher::match_one(const Scan& scan, const Candidates& candidates) const {
    const std::int64_t offsets[] = {0, static_cast<std::int64_t>(scan.size)};
    const Readings readings{Buffer<std::int64_t>::borrowed(offsets, 2),
                            Buffer<Id>::borrowed(scan.aps, scan.size),
                            Buffer<double>::borrowed(scan.rss, scan.size),
                            Buffer<float>::borrowed(scan.ages, scan.ages ? scan.size : 0)};
    Match found{};
    match(readings, {&found, candidates.count, candidates.places, candidates.probabilities});
    return found;
}

}  // namespace vtrs::graded
