#define VTRS_SIMD_AVX2
#include "roughset/all_pairs_kernel.hpp"
#include "roughset/kernels.hpp"
#include "roughset/screening_kernel.hpp"

namespace vtrs {

const Kernels kAvx2Kernels{
    count_rows, {list_rows<std::int32_t>, list_rows<std::int64_t>}, list_tile};

}  // namespace vtrs
