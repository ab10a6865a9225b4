// The relation of a table with itself as CSR, by whichever method a sample shows to be fastest.
#pragma once

#include <optional>

#include "roughset/all_pairs.hpp"
#include "roughset/granules.hpp"
#include "roughset/screened_pairs.hpp"

namespace vtrs {

// All methods give the same bits.
enum class RelationMethod { kIndex, kAllPairs, kScreenedPairs };

class Relation {
  public:
    // `granules` are those of `table`. They, and the arrays of `table`, must outlive this.
    Relation(const Table& table, const Granules& granules, Executor& executor);

    size_t rows() const { return table_.rows(); }

    // The memory that the method needs beside the CSR. The index needs none.
    double extra_bytes() const;

    // First the CSR's rows + 1 offsets, and then the rest.
    Buffer<std::int64_t> count_pairs(Executor& executor);
    template <class Column>
    void list_pairs(const Buffer<std::int64_t>& offsets, const Buffer<Column>& columns,
                    const Buffer<double>& degrees, Executor& executor) const {
        if (screened_pairs_) {
            screened_pairs_->list_pairs(offsets, columns, degrees, executor);
        } else if (all_pairs_) {
            all_pairs_->list_pairs(offsets, columns, degrees, executor);
        } else {
            granules_.list_pairs(offsets, columns, degrees, executor);
        }
    }

    double expected_pairs;  // estimated from the sample, and often too low
    RelationMethod method;  // it may be changed before counting

  private:
    size_t pairs_to_keep() const;

    Table table_;
    const Granules& granules_;
    std::optional<ScreenedPairs> screened_pairs_;
    std::optional<AllPairs> all_pairs_;
};

}  // namespace vtrs
