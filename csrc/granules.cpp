#include "granules.hpp"

#include <numeric>

#include "search.hpp"
#include "sorter.hpp"

namespace vtrs {

namespace {

// A granule of one row in this many is quicker to pick out of all the rows than to sort.
constexpr size_t kSweptShare = 6;

void collect(const Members& members, Row row, Search& search, GranuleSorter& sorter) {
    search.weigh(row, [&](Id v, double degree) {
        if (degree > 0)
            std::for_each(members.begin(v), members.end(v), [&](Id i) { sorter.add(i, degree); });
    });
}

// Write out the `size` rows whose patterns have a positive degree. A miss is written over.
template <class Column>
void pick_related(const double* degree_of, const Id* pattern_of, size_t size, Column* columns,
                  double* degrees) {
    size_t i = 0, at = 0;
    const auto pick_next = [&] {
        const double degree = degree_of[pattern_of[i]];
        columns[at] = static_cast<Column>(i++), degrees[at] = degree;
        at += degree > 0;
    };
    constexpr size_t kLine = 8, kAhead = 128;  // the relation is far larger than the cache
    while (at + kAhead < size) {
        prefetch(columns + at + kAhead), prefetch(degrees + at + kAhead);
        for (size_t n = 0; n < kLine; ++n) pick_next();
    }
    while (at < size) pick_next();
}

}  // namespace

Distinct distinct_rows(const Table& table, Executor& executor) {
    const size_t column_size = table.sparse() ? sizeof(Id) : 0;
    const auto hash = [&](size_t i) {
        const Row row = table.row(i);
        const std::uint64_t of_columns =
            column_size ? hash_bytes(row.columns, row.size * column_size) : 0;
        return hash_bytes(row.values, row.size * sizeof(double), of_columns);
    };
    const auto equal = [&](Id a, Id b) {
        const Row u = table.row(a), v = table.row(b);
        return std::equal(u.values, u.values + u.size, v.values, v.values + v.size) &&
               (!table.sparse() || std::equal(u.columns, u.columns + u.size, v.columns));
    };
    return find_distinct(table.rows, table.row_cost(), hash, equal, executor);
}

Granules Granules::of(const Table& table, Buffer<double> k, Executor& executor) {
    Distinct distinct = distinct_rows(table, executor);
    Index index(table, std::move(distinct.firsts), std::move(k), executor);
    Buffer<Id> pattern_of(table.rows);
    executor.in_order(index.rows.size(),
                      [&](size_t u) { pattern_of[index.rows[u]] = static_cast<Id>(u); });
    executor.in_order(table.rows,
                      [&](size_t i) { pattern_of[i] = pattern_of[distinct.first_of[i]]; });
    Members members(pattern_of.data(), table.rows, index.rows.size(), executor);
    return {std::move(index), std::move(pattern_of), std::move(members)};
}

Granule Granules::around(Row row, Executor& executor) const {
    Granule granule;
    executor.share(1, 1, [&](Worker& worker) {
        GranuleSorter sorter(rows());
        Search search(index, worker);
        collect(members, row, search, sorter);
        sorter.drain([&](size_t i, double degree) {
            granule.rows.push_back(static_cast<Id>(i)), granule.degrees.push_back(degree);
        });
    });
    return granule;
}

double Granules::estimate_pairs(bool of_patterns, Executor& executor) const {
    // Even steps through the index's order meet each clump in proportion to its size. The largest
    // finds count as the next largest, lest a small clump be taken for a thirtieth of the table.
    const size_t items = of_patterns ? patterns() : rows();
    const size_t sampled = std::min<size_t>(items, 128), capped = sampled / 32;
    std::vector<double> sizes(sampled);
    search_each(index, sampled, executor, [&](Search& search, size_t n) {
        const size_t item = (2 * n + 1) * items / (2 * sampled);
        const size_t u = of_patterns ? item : pattern_of[members.begin(0)[item]];
        constexpr double kMiss = 0.25, kNode = 4;  // their costs, in related pairs
        search.weigh(index.table.row(u), [&](Id v, double degree) {
            if (degree > 0) {
                sizes[n] += of_patterns ? 1 : members.count(v);
            } else if (of_patterns) {
                sizes[n] += kMiss;
            }
        });
        if (of_patterns) sizes[n] += kNode * search.visited();
    });
    std::sort(sizes.rbegin(), sizes.rend());
    std::fill_n(sizes.begin(), capped, sizes[capped]);
    return std::accumulate(sizes.begin(), sizes.end(), 0.0) * items / sampled;
}

void Granules::count_pairs(std::int64_t* offsets, Executor& executor) const {
    // The relation is symmetric, so a pair is compared once, and counts for both of its patterns.
    std::vector<std::atomic<Id>> sizes(patterns());
    share_searches(patterns(), executor, [&](Worker& worker) {
        Search search(index, worker);
        Buffer<Id> own_sizes(patterns(), 0);
        const auto count = [&](size_t u) {
            const Row row = search.own_row(u);
            const Id self = static_cast<Id>(u), copies = members.count(u);
            const auto meet = [&](Found found) {
                const Id* const end = found.rows + found.count;
                const Id* const later =
                    std::find_if(found.rows, end, [&](Id v) { return v > self; });
                Id size = 0;
                search.test(row, {later, static_cast<size_t>(end - later)},
                            [&, copies](size_t v, double room) {
                                size += (room > 0) * members.count(v);
                                own_sizes[v] += (room > 0) * copies;
                            });
                own_sizes[u] += size;
            };
            own_sizes[u] += copies;
            search.candidates(row, 1, meet, u);
        };
        vectorized([&] { worker.each(count); });
        for (size_t u = 0; u < patterns(); ++u)
            if (own_sizes[u]) sizes[u] += own_sizes[u];
    });
    offsets[0] = 0;
    executor.in_order(rows(),
                      [&](size_t i) { offsets[i + 1] = offsets[i] + sizes[pattern_of[i]]; });
}

template <class Column>
void Granules::list_pairs(const std::int64_t* offsets, Column* columns, double* degrees,
                          Executor& executor) const {
    share_searches(patterns(), executor, [&](Worker& worker) {
        Search search(index, worker);
        GranuleSorter sorter(rows());
        Buffer<double> degree_of(patterns());
        const auto list = [&](size_t u) {
            const Row row = search.own_row(u);
            const std::int64_t first = offsets[*members.begin(u)];
            const auto size = static_cast<size_t>(offsets[*members.begin(u) + 1] - first);
            if (size < rows() / kSweptShare) {
                std::int64_t at = first;
                collect(members, row, search, sorter);
                sorter.drain([&](size_t i, double degree) {
                    columns[at] = static_cast<Column>(i), degrees[at++] = degree;
                });
            } else {
                std::fill(degree_of.begin(), degree_of.end(), 0);
                search.weigh(row, [&](size_t v, double degree) { degree_of[v] = degree; });
                pick_related(degree_of.data(), pattern_of.data(), size, columns + first,
                             degrees + first);
            }
            for (const Id* i = members.begin(u) + 1; i != members.end(u); ++i) {
                std::copy_n(columns + first, size, columns + offsets[*i]);
                std::copy_n(degrees + first, size, degrees + offsets[*i]);
                worker.spent(4 * size);
            }
        };
        vectorized([&] { worker.each(list); });
    });
}

template void Granules::list_pairs(const std::int64_t*, std::int32_t*, double*, Executor&) const;
template void Granules::list_pairs(const std::int64_t*, std::int64_t*, double*, Executor&) const;

}  // namespace vtrs
