// The functions that use common/simd.hpp, each compiled for any processor and for AVX2.
#pragma once

#include <tuple>

#include "roughset/all_pairs.hpp"
#include "roughset/screening.hpp"

namespace vtrs {

// Fill in the CSR's rows for the group that starts at `first_row`. `offsets` starts there too.
template <class Column>
using ListRows = void (*)(const Panels& table, size_t first_row, const std::int64_t* offsets,
                          Column* columns, double* degrees);

struct Kernels {
    // For each row of the group that starts at `first_row`, add its related rows to its size.
    void (*count_rows)(const Panels& table, size_t first_row, std::int64_t* sizes);
    std::tuple<ListRows<std::int32_t>, ListRows<std::int64_t>> list_rows;
    // Leave the related pairs of tile (a, b) in the workspace, and count them.
    size_t (*list_tile)(const RoundedTable& table, size_t a, size_t b, TileWorkspace& work);
};

// Both sets of kernels give the same bits.
extern const Kernels kBaselineKernels;
extern const Kernels kAvx2Kernels;

// The kernels that suit this processor.
const Kernels& kernels();

}  // namespace vtrs
