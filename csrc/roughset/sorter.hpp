// Collecting a granule in the index's order, and writing it out in the table's.
#pragma once

#include <utility>

#include "common/buffer.hpp"
#include "common/cpu.hpp"

namespace vtrs {

// No row comes twice, so a bitmap of the rows sorts them. Two coarser bitmaps mark the words that
// are in use, so that a small granule of a large table is read as quickly.
class GranuleSorter {
  public:
    explicit GranuleSorter(size_t rows)
        : degrees_(rows),
          bits_{{(rows >> 6) + 1, 0}, {(rows >> 12) + 1, 0}, {(rows >> 18) + 1, 0}} {}

    void add(size_t row, double degree) {
        degrees_[row] = degree;
        for (Buffer<std::uint64_t>& level : bits_) {
            const std::uint64_t before = level[row >> 6];
            level[row >> 6] = before | std::uint64_t{1} << (row & 63);
            if (before) return;
            row >>= 6;
        }
    }

    // Write out the rows added, ascending, with their degrees, and forget them.
    template <class Column>
    void drain(Column* rows, double* degrees) {
        auto visit = [&](size_t row) { *rows++ = Column(row), *degrees++ = degrees_[row]; };
        for (size_t word = 0; word < bits_[2].size(); ++word) drain<2>(word, visit);
    }

  private:
    template <int kLevel, class Visit>
    void drain(size_t word, Visit& visit) {
        for (auto bits = std::exchange(bits_[kLevel][word], 0); bits; bits &= bits - 1) {
            const size_t below = 64 * word + lowest_bit(bits);
            if constexpr (kLevel == 0) {
                visit(below);
            } else {
                drain<kLevel - 1>(below, visit);
            }
        }
    }

    Buffer<double> degrees_;
    Buffer<std::uint64_t> bits_[3];
};

}  // namespace vtrs
