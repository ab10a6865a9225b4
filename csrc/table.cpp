#include "table.hpp"

#include <vector>

#include "cpu.hpp"
#include "groups.hpp"
#include "sum.hpp"

namespace vtrs {
namespace {

constexpr size_t kEntryBytes = sizeof(double) + sizeof(Id);
constexpr double kShrink = 0x1p-32;  // so that no sum of a column overflows

void require_finite(const double* values, size_t count) {
    constexpr std::uint64_t kExponent = 0x7FFull << 52;
    std::uint64_t carries = 0;  // only an exponent of all ones carries into the sign
    for (size_t i = 0; i < count; ++i) {
        std::uint64_t bits;
        std::memcpy(&bits, values + i, sizeof bits);
        carries |= (bits & kExponent) + (1ull << 52);
    }
    if (carries >> 63) throw NotFinite();
}

Table dense_table(size_t rows, size_t width, Executor& executor) {
    executor.reserve(rows * width * sizeof(double));
    return {rows, width, Buffer<double>(rows * width), {}, {}, {}};
}

// A sparse table whose offsets are set, for rows of `size_of(i)` entries.
template <class Size>
Table sparse_table(size_t rows, const Buffer<double>& background, Size size_of,
                   Executor& executor) {
    Buffer<std::int64_t> offsets(rows + 1);
    offsets[0] = 0;
    executor.in_order(rows, [&](size_t i) {
        offsets[i + 1] = offsets[i] + static_cast<std::int64_t>(size_of(i));
    });
    const auto entries = static_cast<size_t>(offsets[rows]);
    executor.reserve(entries * kEntryBytes);
    return {rows,
            background.size(),
            Buffer<double>(entries),
            std::move(offsets),
            Buffer<Id>(entries),
            background.copy()};
}

// The entries of consecutive sparse rows, gathered before the table's size is known.
struct Piece {
    std::vector<double> values;
    std::vector<Id> columns;
};

Table join(const std::vector<Piece>& pieces, size_t rows_a_piece, const Buffer<Id>& sizes,
           const Buffer<double>& background, Executor& executor) {
    Table table =
        sparse_table(sizes.size(), background, [&](size_t i) { return sizes[i]; }, executor);
    executor.each(pieces.size(), grain_for(rows_a_piece * table.row_cost()), [&](size_t n) {
        const auto start = table.offsets[n * rows_a_piece];
        std::copy(pieces[n].values.begin(), pieces[n].values.end(), table.values.data() + start);
        std::copy(pieces[n].columns.begin(), pieces[n].columns.end(), table.columns.data() + start);
    });
    return table;
}

// Each column's commonest value in a sample of the rows, or nothing if the table is better dense.
Buffer<double> find_background(const Source& source, Executor& executor) {
    const size_t width = source.width, sampled = std::min<size_t>(source.rows, 48);
    if (!suits_sparse(sampled, width, 0)) return {};
    Table sample = dense_table(sampled, width, executor);
    for (size_t n = 0; n < sampled; ++n)
        source.load(source, n * source.rows / sampled, 1, &sample.values[n * width]);
    Buffer<double> background(width);
    size_t entries = 0;
    executor.in_order(width, [&](size_t j) {
        double leader = 0;  // Boyer and Moore's majority vote
        for (size_t n = 0, lead = 0; n < sampled; ++n) {
            const double value = sample.values[n * width + j];
            if (lead == 0) leader = value;
            value == leader ? ++lead : --lead;
        }
        background[j] = leader;
        for (size_t n = 0; n < sampled; ++n) entries += sample.values[n * width + j] != leader;
    });
    require_finite(background.data(), width);
    return suits_sparse(sampled, width, entries) ? std::move(background) : Buffer<double>();
}

Table read_sparse(const Source& source, const Buffer<double>& background, Executor& executor) {
    const size_t width = source.width;
    // A data frame's columns are contiguous, so its rows are best read some at a time.
    const bool by_columns = std::abs(source.row_stride) < std::abs(source.column_stride);
    const size_t at_once = by_columns ? std::min<size_t>(source.rows, 32) : 1;
    const size_t rows_a_piece = at_once * grain_for(at_once * width / 8);
    std::vector<Piece> pieces((source.rows + rows_a_piece - 1) / rows_a_piece);
    Buffer<Id> sizes(source.rows);
    executor.share(pieces.size(), 1, [&](Worker& worker) {
        Buffer<double> lines(at_once * width);
        Buffer<Id> columns(width);
        worker.each([&](size_t n) {
            Piece& piece = pieces[n];
            const size_t stop = std::min(source.rows, (n + 1) * rows_a_piece);
            for (size_t i = n * rows_a_piece; i < stop; ++i) {
                double* const line = &lines[i % at_once * width];
                if (i % at_once == 0) source.load(source, i, std::min(at_once, stop - i), line);
                size_t count = 0;
                for (size_t j = 0; j < width; ++j) {
                    columns[count] = static_cast<Id>(j);
                    count += std::memcmp(line + j, &background[j], sizeof(double)) != 0;
                }
                piece.columns.insert(piece.columns.end(), columns.data(), columns.data() + count);
                for (size_t at = 0; at < count; ++at) piece.values.push_back(line[columns[at]]);
                sizes[i] = static_cast<Id>(count);
            }
            require_finite(piece.values.data(), piece.values.size());
        });
    });
    return join(pieces, rows_a_piece, sizes, background, executor);
}

Table dense_means(const Table& table, const Members& members, size_t groups, Executor& executor) {
    const size_t width = table.width;
    Table means = dense_table(groups, width, executor);
    executor.share(groups, grain_for(table.values.size() / groups), [&](Worker& worker) {
        Buffer<Sum> sums(width);
        worker.each([&](size_t group) {
            std::fill(sums.begin(), sums.end(), Sum{});
            for (const Id* i = members.begin(group); i != members.end(group); ++i) {
                const double* row = table.row(*i).values;
                for (size_t j = 0; j < width; ++j) sums[j].add(row[j] * kShrink);
                worker.spent(width + 16);
            }
            for (size_t j = 0; j < width; ++j)
                means.values[group * width + j] = sums[j].over(members.count(group)) / kShrink;
        });
    });
    return means;
}

Table sparse_means(const Table& table, const Members& members, size_t groups, Executor& executor) {
    const Buffer<double>& background = table.background;
    const size_t groups_a_piece = grain_for(4 * table.values.size() / groups + 16);
    std::vector<Piece> pieces((groups + groups_a_piece - 1) / groups_a_piece);
    Buffer<Id> sizes(groups);
    executor.share(pieces.size(), 1, [&](Worker& worker) {
        Buffer<Sum> sums(table.width, Sum{});
        Buffer<Id> counts(table.width, 0);
        const auto add_mean = [&](size_t group, Piece& piece) {
            const size_t start = piece.columns.size();
            for (const Id* i = members.begin(group); i != members.end(group); ++i) {
                const Row row = table.row(*i);
                for (size_t at = 0; at < row.size; ++at) {
                    if (counts[row.columns[at]]++ == 0) piece.columns.push_back(row.columns[at]);
                    sums[row.columns[at]].add(row.values[at] * kShrink);
                }
                worker.spent(row.size + 16);
            }
            std::sort(piece.columns.begin() + start, piece.columns.end());
            const Id size = members.count(group);
            for (size_t at = start; at < piece.columns.size(); ++at) {
                const Id j = piece.columns[at];
                sums[j].add(background[j] * kShrink, size - counts[j]);
                piece.values.push_back(sums[j].over(size) / kShrink);
                sums[j] = {}, counts[j] = 0;
            }
            sizes[group] = static_cast<Id>(piece.columns.size() - start);
        };
        worker.each([&](size_t n) {
            const size_t stop = std::min(groups, (n + 1) * groups_a_piece);
            for (size_t group = n * groups_a_piece; group < stop; ++group)
                add_mean(group, pieces[n]);
        });
    });
    return join(pieces, groups_a_piece, sizes, background, executor);
}

}  // namespace

bool suits_sparse(size_t rows, size_t width, size_t entries) {
    return width > 32 && 4 * entries < rows * width;
}

Table read_table(const Source& source, bool adapt, Executor& executor) {
    if (adapt) {
        const Buffer<double> background = find_background(source, executor);
        if (background.size()) return read_sparse(source, background, executor);
    }
    Table table = dense_table(source.rows, source.width, executor);
    const size_t block = std::max<size_t>(8, 4096 / source.width);
    executor.each((source.rows + block - 1) / block, grain_for(block * source.width),
                  [&](size_t n) {
                      const size_t first = n * block, count = std::min(block, source.rows - first);
                      double* cells = &table.values[first * source.width];
                      source.load(source, first, count, cells);
                      require_finite(cells, count * source.width);
                  });
    return table;
}

void check_sparse(const Table& table, Executor& executor) {
    const auto require = [](bool holds) {
        if (!holds) throw std::invalid_argument("the sparse rows are out of order or of range");
    };
    const auto entries = static_cast<std::int64_t>(table.values.size());
    require(table.offsets.size() == table.rows + 1 && table.columns.size() == table.values.size());
    require(table.offsets[0] == 0 && table.offsets[table.rows] == entries);
    require_finite(table.background.data(), table.width);
    executor.each(table.rows, grain_for(table.row_cost()), [&](size_t i) {
        const std::int64_t start = table.offsets[i], stop = table.offsets[i + 1];
        require(0 <= start && start <= stop && stop <= entries);
        const Row row = table.row(i);
        Id last = -1;
        for (size_t at = 0; at < row.size; last = row.columns[at++])
            require(row.columns[at] > last);
        require(last < static_cast<Id>(table.width));
        require_finite(row.values, row.size);
    });
}

void Table::expand(size_t i, double* cells) const {
    const Row source = row(i);
    std::copy_n(sparse() ? background.data() : source.values, width, cells);
    if (sparse())
        for (size_t at = 0; at < source.size; ++at) cells[source.columns[at]] = source.values[at];
}

Table Table::take(const Buffer<Id>& chosen, Executor& executor) const {
    const auto size_of = [&](size_t i) { return row(chosen[i]).size; };
    Table taken = sparse() ? sparse_table(chosen.size(), background, size_of, executor)
                           : dense_table(chosen.size(), width, executor);
    executor.each(chosen.size(), grain_for(row_cost()), [&](size_t i) {
        const Row source = row(chosen[i]);
        const size_t start = sparse() ? static_cast<size_t>(taken.offsets[i]) : i * width;
        std::copy_n(source.values, source.size, taken.values.data() + start);
        if (sparse()) std::copy_n(source.columns, source.size, taken.columns.data() + start);
    });
    return taken;
}

Table Table::densified(Executor& executor) const {
    Table dense = dense_table(rows, width, executor);
    executor.each(rows, grain_for(width), [&](size_t i) { expand(i, &dense.values[i * width]); });
    return dense;
}

Table Table::means(const Id* group_of_row, size_t groups, Executor& executor) const {
    const Members members(group_of_row, rows, groups, executor);
    return (sparse() ? sparse_means : dense_means)(*this, members, groups, executor);
}

}  // namespace vtrs
