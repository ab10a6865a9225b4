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

}  // namespace vtrs::graded
