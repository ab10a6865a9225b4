// The kernel again, compiled for AVX-512. A compiler that cannot do that gets the baseline form.
#define VTRS_SIMD_AVX512
#include "graded/kernel.hpp"

namespace vtrs::graded {

void Matcher::match_avx512(const Readings& scans, RowRange rows, const Results& results) const {
    match_scans(*this, scans, rows, results);
}

}  // namespace vtrs::graded
