// The kernel again, compiled for AVX2. A compiler that cannot do that gets the baseline form.
#define VTRS_SIMD_AVX2
#include "graded/kernel.hpp"

namespace vtrs::graded {

void Matcher::match_avx2(const Readings& scans, RowRange rows, const Results& results) const {
    match_scans(*this, scans, rows, results);
}

}  // namespace vtrs::graded
