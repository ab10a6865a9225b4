// The C++ core against a search of every pair. `.ci/sanitize` runs this under ASan and UBSan.
#include <cstdio>
#include <random>
#include <string>
#include <thread>

#include "reduction.hpp"
#include "search.hpp"

#ifndef _WIN32
#include <sys/wait.h>
#include <unistd.h>
#endif

using namespace vtrs;

namespace {

std::string current_case;

#define CHECK(condition)                                                                       \
    if (!(condition)) {                                                                        \
        std::fprintf(stderr, "line %d, %s: %s\n", __LINE__, current_case.c_str(), #condition); \
        std::exit(1);                                                                          \
    }

template <class Error, class Work>
bool throws(Work work) {
    try {
        work();
    } catch (const Error&) {
        return true;
    }
    return false;
}

struct Case {
    size_t rows, width;
    int levels;  // a cell is `step` times one of this many whole numbers
    double step;
    double heard;  // the share of columns in which a row is not 0
    double k, k_step;
};

struct Sample {
    std::vector<double> cells, k;
    std::vector<Id> labels;
    size_t rows, width;

    explicit Sample(const Case& shape) : rows(shape.rows), width(shape.width) {
        std::mt19937 random(static_cast<unsigned>(rows + width));
        for (size_t i = 0; i < rows; ++i) {
            const size_t family = random() % (1 + rows / 8);  // rows of a family are alike
            std::mt19937 shared(static_cast<unsigned>(family));
            for (size_t j = 0; j < width; ++j) {
                const bool heard = shared() % 1000 < 1000 * shape.heard;
                const double level = shared() % shape.levels + (random() % width < 2);
                cells.push_back(heard ? (level - shape.levels / 2) * shape.step : 0);
            }
            labels.push_back(static_cast<Id>(random() % 10 ? family % 3 : 3));
        }
        for (size_t j = 0; j < width; ++j) k.push_back(shape.k + shape.k_step * (j % 3));
    }

    Table table(Executor& executor, bool by_columns = false) const {
        const auto across = static_cast<std::ptrdiff_t>(by_columns ? 8 * rows : 8);
        const auto down = static_cast<std::ptrdiff_t>(by_columns ? 8 : 8 * width);
        std::vector<double> laid_out(cells.size());
        for (size_t at = 0; at < cells.size(); ++at)
            laid_out[by_columns ? at % width * rows + at / width : at] = cells[at];
        const auto* data = reinterpret_cast<const char*>(laid_out.data());
        return read_table({data, rows, width, down, across, load_as<double>}, true, executor);
    }

    Granules granules(const Table& table, Executor& executor) const {
        return Granules::of(table, Buffer<double>(k.data(), k.data() + width), executor);
    }

    Granule granule(size_t u) const {
        Granule found;
        for (size_t v = 0; v < rows; ++v) {
            double degree = 1;
            for (size_t j = 0; j < width && degree > 0; ++j)
                degree = std::min(
                    degree, (k[j] - std::abs(cells[u * width + j] - cells[v * width + j])) / k[j]);
            if (degree > 0)
                found.rows.push_back(static_cast<Id>(v)), found.degrees.push_back(degree);
        }
        return found;
    }

    double lower_membership(const Granule& granule, Id label) const {
        double least = 1;
        for (size_t n = 0; n < granule.rows.size(); ++n)
            if (labels[granule.rows[n]] != label) least = std::min(least, 1 - granule.degrees[n]);
        return least;
    }
};

void check_against_every_pair(const Case& shape, int threads) {
    const Sample sample(shape);
    const size_t rows = sample.rows;
    Executor executor(threads);
    const Table table = sample.table(executor, threads == 1);
    CHECK(table.sparse() == (shape.heard < 1));
    const Granules granules = sample.granules(table, executor);
    std::vector<std::int64_t> offsets(rows + 1), support(rows);
    granules.count_pairs(offsets.data(), executor);
    std::vector<Id> columns(offsets[rows]);
    std::vector<double> degrees(offsets[rows]), lower(rows), upper(rows), credibility(rows);
    granules.list_pairs(offsets.data(), columns.data(), degrees.data(), executor);
    granules.judge(sample.labels.data(), {lower.data(), credibility.data(), support.data()},
                   executor);
    granules.upper_membership(sample.labels.data(), 3, upper.data(), executor);
    CHECK(granules.estimate_pairs(false, executor) <= 2 * offsets[rows]);

    for (size_t u = 0; u < rows; u += 1 + rows / 100) {
        const Granule expected = sample.granule(u);
        const std::int64_t start = offsets[u], stop = offsets[u + 1];
        CHECK(expected.rows == std::vector<Id>(columns.data() + start, columns.data() + stop));
        CHECK(expected.degrees ==
              std::vector<double>(degrees.data() + start, degrees.data() + stop));
        CHECK(expected.rows == granules.around(table.row(u), executor).rows);
        CHECK(support[u] == stop - start);
        CHECK(lower[u] == sample.lower_membership(expected, sample.labels[u]));
        double least = 1, most = 0;
        for (std::int64_t at = start; at < stop; ++at) {
            const Id v = columns[at];
            const double membership = sample.labels[v] == sample.labels[u] ? lower[v] : 0;
            least = std::min(least, std::max(1 - degrees[at], membership));
            if (sample.labels[v] == 3) most = std::max(most, degrees[at]);
        }
        CHECK(credibility[u] == least);
        CHECK(upper[u] == most);
    }
}

void check_means(double heard) {
    const Sample sample({300, 50, 20, 1, heard, 2, 0});
    Executor executor(2);
    const Table means =
        sample.table(executor).means(sample.labels.data(), 4, executor).densified(executor);
    for (Id label = 0; label < 4; ++label) {
        for (size_t j = 0; j < sample.width; ++j) {
            double sum = 0, count = 0;
            for (size_t i = 0; i < sample.rows; ++i)
                if (sample.labels[i] == label) sum += sample.cells[i * sample.width + j], ++count;
            CHECK(means.row(label).values[j] == sum / count);
        }
    }
}

void check_reduction(double heard) {
    const Sample sample({700, 36, 9, 1, heard, 3, 0.5});
    Executor executor(3);
    Reduction reduction(sample.table(executor), sample.labels.data(),
                        {sample.k.data(), sample.k.data() + sample.width}, executor);
    Sample narrow = sample;  // in which only the chosen columns tell rows apart
    std::fill(narrow.k.begin(), narrow.k.end(), 1e300);
    std::vector<double> with_column(sample.width);
    for (size_t j = 0; j < sample.width; reduction.choose(j++, executor)) {
        reduction.dependencies(with_column.data(), executor);
        narrow.k[j] = sample.k[j];
        if (j % 17 > 1) continue;
        double sum = 0;
        for (size_t u = 0; u < sample.rows; ++u)
            sum += narrow.lower_membership(narrow.granule(u), sample.labels[u]);
        CHECK(std::abs(with_column[j] - sum / sample.rows) < 1e-12);
    }
}

void check_an_empty_index(double heard) {
    Executor executor(1);
    const Table table = Sample({60, 40, 9, 1, heard, 1, 0}).table(executor);
    const Index index(table, Buffer<Id>(0), Buffer<double>(40, 1.0), executor);
    search_each(index, 1, executor, [&](Search& search, size_t) {
        search.weigh(table.row(0), [](Id, double) { CHECK(false); });
    });
}

void check_refusals() {
    Executor executor(2);
    for (const double heard : {0.1, 1.0}) {
        Sample sample({3000, 40, 9, 1, heard, 1, 0});
        sample.cells.back() = std::nan("");
        CHECK(throws<NotFinite>([&] { sample.table(executor); }));
    }
    Table table = Sample({60, 40, 9, 1, 0.1, 1, 0}).table(executor);
    check_sparse(table, executor);
    table.offsets[7] = 1 << 30;
    CHECK(throws<std::invalid_argument>([&] { check_sparse(table, executor); }));
}

void check_that_the_host_can_stop_endless_work() {
    struct Interrupt {};
    const auto caller = std::this_thread::get_id();
    Executor executor(3, {[&] {
                              CHECK(std::this_thread::get_id() == caller);
                              throw Interrupt{};
                          },
                          {}});
    const auto endless = [](Worker& worker) {
        worker.each([&](size_t) {
            for (;;) worker.spent(1000);
        });
    };
    CHECK(throws<Interrupt>([&] { executor.share(2, 1, endless); }));
}

void check_fork() {
#ifndef _WIN32
    const Case shape{3000, 3, 30, 1, 1, 2, 0};
    check_against_every_pair(shape, 2);
    const pid_t child = fork();
    if (child == 0) {
        alarm(60);
        check_against_every_pair(shape, 2);
        _exit(0);
    }
    int status = -1;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
#endif
}

}  // namespace

int main() {
    const Case cases[] = {
        {1, 1, 1, 1, 1, 1, 0},
        {700, 2, 1, 0, 1, 1, 0},
        {513, 1, 900, 0.1, 1, 0.3, 0},
        {2000, 3, 12, 1, 1, 2, 1},
        {1500, 5, 9, 0.7, 1, 1.4, 0.1},
        {1500, 8, 5, 1, 1, 2, 0},
        {1200, 70, 9, 1, 1, 3, 0.5},
        {2500, 90, 40, 1, 0.05, 6, 0},
        {1100, 300, 9, 0.3, 0.02, 1, 1},
        {900, 2, 300, 1, 1, 1000, 0},
        {1500, 3, 300, 1, 1, 200, 20},
        {700, 101, 20, 1, 1, 19, 0.5},
        {900, 4, 30, 1e307, 1, 1e308, 0},
        {900, 4, 30, 5e-324, 1, 1e-323, 0},
        {900, 40, 30, 1e300, 0.1, 1e-300, 0},
        {120000, 3, 80, 1, 1, 4, 0},
    };
    for (const Case& shape : cases) {
        current_case = std::to_string(shape.rows) + " x " + std::to_string(shape.width);
        for (const int threads : {1, 3}) check_against_every_pair(shape, threads);
    }
    current_case = "the rest";
    for (const double heard : {0.1, 1.0})
        check_means(heard), check_reduction(heard), check_an_empty_index(heard);
    check_refusals();
    check_that_the_host_can_stop_endless_work();
    check_fork();
    std::puts("the C++ tests passed");
}
