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

void Matcher::match(const Readings& scans, const Results& results) const {
    has_avx2() ? match_avx2(scans, results) : match_plain(scans, results);
}

void Matcher::match_plain(const Readings& scans, const Results& results) const {
    match_scans(*this, scans, results);
}

}  // namespace vtrs::graded
