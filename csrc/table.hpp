// Tables of finite numbers, and the valued tolerance relation between two of their rows.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <stdexcept>

#include "buffer.hpp"
#include "cpu.hpp"
#include "executor.hpp"

namespace vtrs {

struct Row {
    const double* values;
    const Id* columns;  // ascending; unused in a dense table
    size_t size;
};

// A wide table in which most cells hold their column's `background`, such as the level of an
// unheard AP, keeps only the other cells, as CSR. Any other table is dense, row after row.
struct Table {
    size_t rows = 0, width = 0;
    Buffer<double> values;
    Buffer<std::int64_t> offsets;  // these three are empty in a dense table
    Buffer<Id> columns;
    Buffer<double> background;

    bool sparse() const { return offsets.size() != 0; }
    size_t row_cost() const { return 1 + values.size() / (rows + 1); }

    Row row(size_t i) const {
        if (!sparse()) return {values.data() + i * width, nullptr, width};
        return {values.data() + offsets[i], columns.data() + offsets[i],
                static_cast<size_t>(offsets[i + 1] - offsets[i])};
    }

    void expand(size_t i, double* cells) const;
    Table take(const Buffer<Id>& chosen, Executor& executor) const;
    Table densified(Executor& executor) const;

    // The mean of each of `groups` sets of rows, laid out as this table is.
    Table means(const Id* group_of_row, size_t groups, Executor& executor) const;
};

// Somebody else's 2-D array, of any strides.
struct Source {
    const char* data;
    size_t rows, width;
    std::ptrdiff_t row_stride, column_stride;
    void (*load)(const Source&, size_t first_row, size_t count, double* cells);
};

template <class T>
void load_as(const Source& source, size_t first_row, size_t count, double* cells) {
    const auto rows = static_cast<std::ptrdiff_t>(count);
    const auto width = static_cast<std::ptrdiff_t>(source.width);
    const std::ptrdiff_t down = source.row_stride, across = source.column_stride;
    const char* corner = source.data + static_cast<std::ptrdiff_t>(first_row) * down;
    const auto read = [corner](std::ptrdiff_t offset) {
        T value;
        std::memcpy(&value, corner + offset, sizeof value);  // it may be unaligned
        return static_cast<double>(value) + 0.0;             // one zero, so equal rows hash alike
    };
    constexpr std::ptrdiff_t kStep = sizeof(T);
    if (across == kStep && (rows == 1 || down == width * kStep)) {
        for (std::ptrdiff_t at = 0; at < rows * width; ++at) cells[at] = read(at * kStep);
    } else if (rows == 1 || std::abs(across) <= std::abs(down)) {
        for (std::ptrdiff_t i = 0; i < rows; ++i)
            for (std::ptrdiff_t j = 0; j < width; ++j)
                cells[i * width + j] = read(i * down + j * across);
    } else {
        for (std::ptrdiff_t j = 0; j < width; ++j)
            for (std::ptrdiff_t i = 0; i < rows; ++i)
                cells[i * width + j] = read(i * down + j * across);
    }
}

struct NotFinite : std::invalid_argument {
    NotFinite() : std::invalid_argument("the table holds NaN or infinity") {}
};

bool suits_sparse(size_t rows, size_t width, size_t entries);

// Copy a source, into the layout that suits it or else a dense one. Throws NotFinite.
Table read_table(const Source& source, bool adapt, Executor& executor);

// Throw std::invalid_argument unless the parts of a sparse table fit together.
void check_sparse(const Table& table, Executor& executor);

inline double lesser(double a, double b) { return a < b ? a : b; }
inline double greater(double a, double b) { return a > b ? a : b; }

// Two vectors of a row, from column `start`. At the row's end they overlap what came before, which
// a minimum does not mind.
struct LanePair {
    LanePair(const double* row, size_t start, size_t width)
        : a(row + std::min(start, width - kLanes)),
          b(row + std::min(start + kLanes, width - kLanes)) {}
    const double *a, *b;
};

// Eq. 1 for one column, where it is positive. Without its division, it still has the right sign.
template <bool kDivide>
double room(double u, double v, double k) {
    return kDivide ? (k - std::abs(u - v)) / k : k - std::abs(u - v);
}

template <bool kDivide>
double lane_degree(LanePair u, LanePair v, LanePair k) {
    double lanes[kLanes];
    VTRS_LANES
    for (size_t j = 0; j < kLanes; ++j)
        lanes[j] =
            lesser(room<kDivide>(u.a[j], v.a[j], k.a[j]), room<kDivide>(u.b[j], v.b[j], k.b[j]));
    return lesser(lesser(lanes[0], lanes[2]), lesser(lanes[1], lanes[3]));
}

template <bool kDivide, size_t kColumns>
double stretch_degree(const double* u, const double* v, const double* k) {
    double lanes[kLanes];
    VTRS_LANES
    for (size_t lane = 0; lane < kLanes; ++lane) {
        double least = room<kDivide>(u[lane], v[lane], k[lane]);
        for (size_t step = kLanes; step < kColumns; step += kLanes)
            least = lesser(least, room<kDivide>(u[lane + step], v[lane + step], k[lane + step]));
        lanes[lane] = least;
    }
    return lesser(lesser(lanes[0], lanes[2]), lesser(lanes[1], lanes[3]));
}

// Eq. 2, for kLanes columns or more: R(u, v) if it is positive, and otherwise a number that is not.
template <bool kDivide>
double dense_degree(const double* u, const double* v, const double* k, size_t width) {
    constexpr size_t kStep = 2 * kLanes, kStretch = 4 * kStep;
    double degree = std::numeric_limits<double>::max();
    for (size_t j = 0; j < width && degree > 0;) {
        // Rows that have agreed for a stretch are likely to agree for another.
        if (j >= kStretch && j + kStretch <= width) {
            degree = lesser(degree, stretch_degree<kDivide, kStretch>(u + j, v + j, k + j));
            j += kStretch;
        } else {
            degree =
                lesser(degree, lane_degree<kDivide>({u, j, width}, {v, j, width}, {k, j, width}));
            j += kStep;
        }
    }
    return degree;
}

}  // namespace vtrs
