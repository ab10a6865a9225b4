// The valued tolerance relation between two rows: Eq. 1 and 2.
#pragma once

#include <cfloat>
#include <cmath>
#include <vector>

#include "roughset/table.hpp"

namespace vtrs {

// The *margin* of one column is k - |u - v|. With `kDivide` it is divided by k, which gives Eq. 1
// wherever it is positive. If all columns have the same k, only the least margin need be divided.
// That gives the same bits, since rounding keeps the order of numbers.
template <bool kDivide>
double margin(double u, double v, double k) {
    return kDivide ? (k - std::abs(u - v)) / k : k - std::abs(u - v);
}

// One thread's comparisons with the rows of a table.
class Degrees {
  public:
    Degrees(const Table& table, const Buffer<double>& k)
        : table_(table), k_(k.begin()), one_k_(all_equal(k)) {
        for (size_t j = 0; j < table.width() && table.sparse(); ++j)
            cells_.push_back({table.background[j], -1});
    }

    // For each n, R(u(n), rows[n]) if it is positive, and otherwise 0 or a negative number.
    template <class Own>
    void measure(Own u, const Id* rows, size_t count, double* degrees) {
        if (!one_k_) return least_margins<true>(u, rows, count, degrees);
        least_margins<false>(u, rows, count, degrees);
        const double k = k_[0];
        for (size_t n = 0; n < count; ++n) degrees[n] = lesser(degrees[n], k) / k;
    }

  private:
    static constexpr size_t kLanes = 4;

    // A column of the sparse row u.
    struct Cell {
        double value;
        Id last_row;  // the last compared row that has this column
    };

    template <bool kDivide, class Own>
    void least_margins(Own u, const Id* rows, size_t count, double* margins) {
        const double* const values = table_.values.begin();
        const size_t width = table_.width();
        if (table_.sparse()) {
            for (size_t n = 0; n < count;) {
                const Row own = u(n);
                for (size_t entry = 0; entry < own.size; ++entry)
                    cells_[own.columns[entry]].value = own.values[entry];
                for (; n < count && u(n).values == own.values && u(n).size == own.size; ++n)
                    margins[n] = sparse_margin<kDivide>(own, rows[n]);
                for (size_t entry = 0; entry < own.size; ++entry)
                    cells_[own.columns[entry]].value = table_.background[own.columns[entry]];
            }
        } else if (width < kLanes) {
            for (size_t n = 0; n < count; ++n) {
                const double *a = u(n).values, *b = values + rows[n] * width;
                const auto margin_at = [&](size_t j) { return margin<kDivide>(a[j], b[j], k_[j]); };
                margins[n] =
                    lesser(margin_at(0), lesser(margin_at(width / 2), margin_at(width - 1)));
            }
        } else {
            for (size_t n = 0; n < count; ++n)
                margins[n] = dense_margin<kDivide>(u(n).values, values + rows[n] * width, width);
        }
    }

    template <bool kDivide>
    double dense_margin(const double* u, const double* v, size_t width) const {
        const auto margin_at = [&](size_t j) { return margin<kDivide>(u[j], v[j], k_[j]); };
        double least = DBL_MAX;
        for (size_t j = 0; j < width && least > 0; j += 2 * kLanes) {
            // At the row's end the two vectors overlap, which does not change a minimum.
            const size_t a = std::min(j, width - kLanes), b = std::min(j + kLanes, width - kLanes);
            double lanes[kLanes];
            VTRS_LANES
            for (size_t n = 0; n < kLanes; ++n)
                lanes[n] = lesser(margin_at(a + n), margin_at(b + n));
            least = lesser(least, lesser(lesser(lanes[0], lanes[2]), lesser(lanes[1], lanes[3])));
        }
        return least;
    }

    // A column that both rows leave out has a gap of 0.
    template <bool kDivide>
    double sparse_margin(Row u, Id number) {
        const Row v = table_.row(number);
        double least = kDivide ? 1 : DBL_MAX;
        for (size_t entry = 0; entry < v.size; ++entry) {
            const Id j = v.columns[entry];
            least = lesser(least, margin<kDivide>(cells_[j].value, v.values[entry], k_[j]));
            if (least <= 0) return least;
            cells_[j].last_row = number;
        }
        for (size_t entry = 0; entry < u.size && least > 0; ++entry) {
            const Id j = u.columns[entry];
            const double either[] = {table_.background[j], u.values[entry]};
            const double other = either[cells_[j].last_row == number];
            least = lesser(least, margin<kDivide>(u.values[entry], other, k_[j]));
        }
        return least;
    }

    const Table& table_;
    const double* k_;
    bool one_k_;
    std::vector<Cell> cells_;
};

}  // namespace vtrs
