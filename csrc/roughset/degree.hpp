// The valued tolerance relation between two rows: Eq. 1 and 2.
#pragma once

#include <cfloat>
#include <cmath>
#include <vector>

#include "roughset/table.hpp"

namespace vtrs {

// With `kDivide`, Eq. 1 for one column, where it is positive. Without, the *margin* k - |u - v|,
// which has the same sign. If all columns have one k, a degree is the least margin over k, to the
// last bit, since rounding keeps order.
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

    // For each n, R(u(n), rows[n]) if it is positive, and otherwise a number that is not.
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
        Id last_row;  // of those compared that have this column
    };

    template <bool kDivide, class Own>
    void least_margins(Own u, const Id* rows, size_t count, double* margins) {
        const double* const values = table_.values.begin();
        const size_t width = table_.width();
        if (table_.sparse()) {
            for (size_t n = 0; n < count;) {
                const Row own = u(n);
                for (size_t at = 0; at < own.size; ++at)
                    cells_[own.columns[at]].value = own.values[at];
                for (; n < count && u(n).values == own.values && u(n).size == own.size; ++n)
                    margins[n] = sparse_margin<kDivide>(own, rows[n]);
                for (size_t at = 0; at < own.size; ++at)
                    cells_[own.columns[at]].value = table_.background[own.columns[at]];
            }
        } else if (width < kLanes) {
            for (size_t n = 0; n < count; ++n) {
                const double *a = u(n).values, *b = values + rows[n] * width;
                const auto at = [&](size_t j) { return margin<kDivide>(a[j], b[j], k_[j]); };
                margins[n] = lesser(at(0), lesser(at(width / 2), at(width - 1)));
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
            // At the row's end the two vectors overlap, which a minimum does not mind.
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
        for (size_t at = 0; at < v.size; ++at) {
            const Id j = v.columns[at];
            least = lesser(least, margin<kDivide>(cells_[j].value, v.values[at], k_[j]));
            if (least <= 0) return least;
            cells_[j].last_row = number;
        }
        for (size_t at = 0; at < u.size && least > 0; ++at) {
            const Id j = u.columns[at];
            const double either[] = {table_.background[j], u.values[at]};
            const double other = either[cells_[j].last_row == number];
            least = lesser(least, margin<kDivide>(u.values[at], other, k_[j]));
        }
        return least;
    }

    const Table& table_;
    const double* k_;
    bool one_k_;
    std::vector<Cell> cells_;
};

}  // namespace vtrs
