// All that knows of Python. vtrs_fast.roughset words the errors for users; the checks here only
// see to it that no argument can lead the core out of bounds.
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <thread>

#include "granules.hpp"
#include "reduction.hpp"

namespace py = pybind11;
using namespace py::literals;
using namespace vtrs;

namespace {

template <class T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;

constexpr auto kMaxId = static_cast<size_t>(std::numeric_limits<Id>::max()) - kFanOut;

void require(bool holds, const char* problem) {
    if (!holds) throw std::invalid_argument(problem);
}

// How a call may use the machine.
struct Budget {
    int threads;
    bool interruptible;  // only Python's main thread sees signals
    py::function reserve;
};

// Before 3.14, Python ends a daemon thread that asks for the GIL during exit by unwinding its
// stack, which aborts the process at the first destructor. Such a thread sleeps here instead.
template <class Step>
auto asking_for_gil(Step step) noexcept {
    try {
        return step();
    } catch (...) {
        for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
    }
}

py::object call(const py::function& function, Py_ssize_t number) {
    PyObject* result =
        asking_for_gil([&] { return PyObject_CallFunction(function.ptr(), "n", number); });
    if (!result) throw py::error_already_set();
    return py::reinterpret_steal<py::object>(result);
}

class WithoutGil {
  public:
    WithoutGil() : state_(PyEval_SaveThread()) {}
    WithoutGil(const WithoutGil&) = delete;
    ~WithoutGil() { take(); }

    template <class Step>
    void but_for(Step step) const {
        struct Release {
            ~Release() { PyEval_SaveThread(); }
        };
        take();
        const Release afterwards;
        step();
    }

  private:
    void take() const {
        asking_for_gil([&] { PyEval_RestoreThread(state_); });
    }

    PyThreadState* state_;
};

// Return `work(executor)`, run without the GIL.
template <class Work>
auto run(const Budget& budget, Work work) {
    const WithoutGil released;
    Host host;
    host.reserve = [&](size_t bytes) {
        released.but_for([&] { call(budget.reserve, static_cast<Py_ssize_t>(bytes)); });
    };
    if (budget.interruptible) {
        host.poll = [&] {
            released.but_for([] {
                if (PyErr_CheckSignals() != 0) throw py::error_already_set();
            });
        };
    }
    Executor executor(budget.threads, std::move(host));
    return work(executor);
}

template <class T>
size_t length(const Array<T>& array) {
    require(array.ndim() == 1, "expected a 1-D array");
    return static_cast<size_t>(array.size());
}

template <class T>
Buffer<T> copy_of(const T* items, size_t size, Executor& executor) {
    constexpr size_t kBlock = 1 << 16;
    executor.reserve(size * sizeof(T));
    Buffer<T> copy(size);
    executor.each((size + kBlock - 1) / kBlock, 1, [&](size_t n) {
        std::copy_n(items + n * kBlock, std::min(kBlock, size - n * kBlock), &copy[n * kBlock]);
    });
    return copy;
}

Buffer<Id> checked_ids(const Array<Id>& ids, size_t bound) {
    require(length(ids) <= kMaxId, "too many rows");
    Buffer<Id> copy(ids.data(), ids.data() + length(ids));
    std::uint32_t most = 0;  // a negative one counts as huge
    for (const Id id : copy) most = std::max(most, static_cast<std::uint32_t>(id));
    require(copy.size() == 0 || most < bound, "a row or class number is out of range");
    return copy;
}

Buffer<double> checked_thresholds(const Array<double>& k, const Table& table) {
    require(length(k) == table.width, "expected a threshold for each column");
    Buffer<double> copy(k.data(), k.data() + table.width);
    for (const double one : copy) require(one > 0 && std::isfinite(one), "a threshold is unusable");
    return copy;
}

// A read-only array of `Item` over a buffer that `owner` keeps alive.
template <class Item, class T>
py::array view(const Buffer<T>& buffer, py::handle owner) {
    const auto size = static_cast<py::ssize_t>(buffer.size() * sizeof(T) / sizeof(Item));
    py::array_t<Item> array(size, reinterpret_cast<const Item*>(buffer.data()), owner);
    array.attr("setflags")(false);
    return array;
}

template <class Item, class Owner, class T>
auto viewer(Buffer<T> Owner::* member) {
    return
        [member](py::object self) { return view<Item>(self.cast<const Owner&>().*member, self); };
}

template <class T>
Array<T> new_array(size_t size) {
    return Array<T>(static_cast<py::ssize_t>(size));
}

template <class... Types>
auto loader_for(const py::array& array) {
    decltype(Source::load) load = nullptr;
    ((load = py::isinstance<py::array_t<Types>>(array) ? load_as<Types> : load), ...);
    if (!load) throw py::type_error("expected integers, float32 or float64, in native byte order");
    return load;
}

Table dense_table(const py::array& cells, bool adapt, const Budget& budget) {
    require(cells.ndim() == 2 && cells.shape(1) > 0, "expected a 2-D array with columns");
    const Source source{
        static_cast<const char*>(cells.data()),
        static_cast<size_t>(cells.shape(0)),
        static_cast<size_t>(cells.shape(1)),
        cells.strides(0),
        cells.strides(1),
        loader_for<double, float, std::int64_t, std::int32_t, std::int16_t, std::int8_t,
                   std::uint64_t, std::uint32_t, std::uint16_t, std::uint8_t>(cells)};
    require(source.rows <= kMaxId && source.width <= kMaxId && cells.size() < (1ll << 56),
            "the table is too large");
    return run(budget, [&](Executor& executor) { return read_table(source, adapt, executor); });
}

Table sparse_table(const Array<std::int64_t>& offsets, const Array<Id>& columns,
                   const Array<double>& values, const Array<double>& background, bool adapt,
                   const Budget& budget) {
    const size_t rows = length(offsets) - 1, width = length(background), entries = length(values);
    require(rows <= kMaxId && width - 1 < kMaxId && length(columns) == entries,
            "the parts of the sparse table do not fit");
    return run(budget, [&](Executor& executor) {
        Table table{rows,
                    width,
                    copy_of(values.data(), entries, executor),
                    copy_of(offsets.data(), rows + 1, executor),
                    copy_of(columns.data(), entries, executor),
                    copy_of(background.data(), width, executor)};
        check_sparse(table, executor);
        if (adapt && !suits_sparse(rows, width, entries)) return table.densified(executor);
        return table;
    });
}

Table means(const Table& table, const Array<Id>& class_of_row, size_t classes,
            const Budget& budget) {
    require(length(class_of_row) == table.rows && classes > 0, "expected a class for each row");
    const Buffer<Id> checked = checked_ids(class_of_row, classes);
    return run(budget,
               [&](Executor& executor) { return table.means(checked.data(), classes, executor); });
}

py::tuple around(const Granules& granules, const Array<double>& scan) {
    const Table& table = granules.index.table;
    require(length(scan) == table.width, "expected a value for each column");
    std::vector<double> values;
    std::vector<Id> columns;
    for (size_t j = 0; j < table.width; ++j) {
        const double value = scan.data()[j];
        if (!std::isfinite(value)) throw NotFinite();
        if (table.sparse() && value == table.background[j]) continue;
        values.push_back(value);
        columns.push_back(static_cast<Id>(j));
    }
    Executor executor(1);
    const Granule granule =
        granules.around(Row{values.data(), columns.data(), values.size()}, executor);
    Array<std::int64_t> rows = new_array<std::int64_t>(granule.rows.size());
    std::copy(granule.rows.begin(), granule.rows.end(), rows.mutable_data());
    return py::make_tuple(rows, Array<double>(rows.size(), granule.degrees.data()));
}

template <class Column>
py::tuple list_pairs(const Granules& granules, const Buffer<std::int64_t>& offsets,
                     const Budget& budget) {
    const auto pairs = static_cast<size_t>(offsets.end()[-1]);
    Array<double> degrees = new_array<double>(pairs);
    Array<Column> columns = new_array<Column>(pairs), starts = new_array<Column>(offsets.size());
    std::transform(offsets.begin(), offsets.end(), starts.mutable_data(),
                   [](std::int64_t offset) { return static_cast<Column>(offset); });
    run(budget, [&, to = columns.mutable_data(), of = degrees.mutable_data()](Executor& executor) {
        granules.list_pairs(offsets.data(), to, of, executor);
    });
    return py::make_tuple(degrees, columns, starts);
}

py::tuple relation(const Granules& granules, const py::function& is_wide, const Budget& budget) {
    Buffer<std::int64_t> offsets(granules.rows() + 1);
    run(budget, [&](Executor& executor) { granules.count_pairs(offsets.data(), executor); });
    const std::int64_t pairs = offsets[granules.rows()];
    return call(is_wide, pairs).cast<bool>() || pairs > std::numeric_limits<std::int32_t>::max()
               ? list_pairs<std::int64_t>(granules, offsets, budget)
               : list_pairs<std::int32_t>(granules, offsets, budget);
}

py::tuple judge(const Granules& granules, const Array<Id>& class_of_row, const Budget& budget) {
    const size_t rows = granules.rows();
    require(length(class_of_row) == rows, "expected a class for each row");
    Array<double> membership = new_array<double>(rows), credibility = new_array<double>(rows);
    Array<std::int64_t> support = new_array<std::int64_t>(rows);
    const Judgement out{membership.mutable_data(), credibility.mutable_data(),
                        support.mutable_data()};
    run(budget, [&](Executor& executor) { granules.judge(class_of_row.data(), out, executor); });
    return py::make_tuple(membership, credibility, support);
}

Array<double> upper_membership(const Granules& granules, const Array<Id>& class_of_row, Id wanted,
                               const Budget& budget) {
    require(length(class_of_row) == granules.rows(), "expected a class for each row");
    Array<double> membership = new_array<double>(granules.rows());
    run(budget, [&, out = membership.mutable_data()](Executor& executor) {
        granules.upper_membership(class_of_row.data(), wanted, out, executor);
    });
    return membership;
}

// The first of each kind among items of a fixed size, and the kind of each item.
py::tuple distinct_items(const Array<std::uint8_t>& items, const Budget& budget) {
    require(items.ndim() == 2 && static_cast<size_t>(items.shape(0)) <= kMaxId, "expected rows");
    const auto count = static_cast<size_t>(items.shape(0)),
               size = static_cast<size_t>(items.shape(1));
    Array<Id> kinds = new_array<Id>(count);
    const Buffer<Id> firsts = run(budget, [&, bytes = items.data(),
                                           kind = kinds.mutable_data()](Executor& executor) {
        Distinct distinct = find_distinct(
            count, 1 + size / 8, [&](size_t i) { return hash_bytes(bytes + i * size, size); },
            [&](Id a, Id b) { return std::memcmp(bytes + a * size, bytes + b * size, size) == 0; },
            executor);
        executor.in_order(distinct.firsts.size(),
                          [&](size_t n) { kind[distinct.firsts[n]] = static_cast<Id>(n); });
        executor.in_order(count, [&](size_t i) { kind[i] = kind[distinct.first_of[i]]; });
        return std::move(distinct.firsts);
    });
    return py::make_tuple(Array<Id>(static_cast<py::ssize_t>(firsts.size()), firsts.data()), kinds);
}

void bind_table(py::module_& module) {
    py::class_<Table>(module, "Table", py::is_final())
        .def_static("from_dense", dense_table, "cells"_a, "adapt"_a, "budget"_a)
        .def_static("from_sparse", sparse_table, "offsets"_a, "columns"_a, "values"_a,
                    "background"_a, "adapt"_a, "budget"_a)
        .def_readonly("rows", &Table::rows)
        .def_readonly("width", &Table::width)
        .def_property_readonly("sparse", &Table::sparse)
        .def_property_readonly("values", viewer<double>(&Table::values))
        .def_property_readonly("offsets", viewer<std::int64_t>(&Table::offsets))
        .def_property_readonly("columns", viewer<Id>(&Table::columns))
        .def_property_readonly("background", viewer<double>(&Table::background))
        .def("means", means, "class_of_row"_a, "classes"_a, "budget"_a)
        .def("row",
             [](const Table& table, size_t i) {
                 require(i < table.rows, "no such row");
                 Array<double> cells = new_array<double>(table.width);
                 table.expand(i, cells.mutable_data());
                 return cells;
             })
        .def("densified", [](const Table& table, const Budget& budget) {
            return run(budget, [&](Executor& executor) { return table.densified(executor); });
        });
}

void bind_index(py::module_& module) {
    py::class_<Index>(module, "Index", py::is_final())
        .def(py::init([](const Table& table, const Array<Id>& rows, const Array<double>& k,
                         const Budget& budget) {
            Buffer<Id> chosen = checked_ids(rows, table.rows);
            Buffer<double> thresholds = checked_thresholds(k, table);
            return run(budget, [&](Executor& executor) {
                return Index(table, std::move(chosen), std::move(thresholds), executor);
            });
        }))
        .def_readonly("table", &Index::table)
        .def_readonly("first_leaf", &Index::first_leaf)
        .def_property_readonly("key_count", [](const Index& index) { return index.keys.count; })
        .def_property_readonly(
            "key_map",
            [](py::object self) { return view<Id>(self.cast<const Index&>().keys.map, self); })
        .def_property_readonly(
            "whole_keys",
            [](py::object self) { return view<bool>(self.cast<const Index&>().keys.whole, self); })
        .def_property_readonly("k", viewer<double>(&Index::k))
        .def_property_readonly("rows", viewer<Id>(&Index::rows))
        .def_property_readonly("nodes", viewer<std::int64_t>(&Index::nodes))
        .def_property_readonly("grids", viewer<double>(&Index::grids))
        .def_property_readonly("masks", viewer<std::uint64_t>(&Index::masks));
}

void bind_granules(py::module_& module) {
    py::class_<Granules>(module, "Granules", py::is_final())
        .def(py::init([](const Table& table, const Array<double>& k, const Budget& budget) {
            require(table.rows > 0, "the table has no rows");
            Buffer<double> thresholds = checked_thresholds(k, table);
            return run(budget, [&](Executor& executor) {
                return Granules::of(table, std::move(thresholds), executor);
            });
        }))
        .def_readonly("index", &Granules::index)
        .def_property_readonly("pattern_of", viewer<Id>(&Granules::pattern_of))
        .def("around", around)
        .def(
            "estimate_pairs",
            [](const Granules& granules, bool of_patterns, const Budget& budget) {
                return run(budget, [&](Executor& executor) {
                    return granules.estimate_pairs(of_patterns, executor);
                });
            },
            "of_patterns"_a, "budget"_a)
        .def("relation", relation)
        .def("judge", judge)
        .def("upper_membership", upper_membership);
}

void bind_reduction(py::module_& module) {
    py::class_<Reduction>(module, "Reduction", py::is_final())
        .def(py::init([](const Table& table, const Array<Id>& class_of_row, const Array<double>& k,
                         const Budget& budget) {
            require(length(class_of_row) == table.rows && table.rows > 0,
                    "expected a class for each row");
            const Buffer<Id> classes = checked_ids(class_of_row, kMaxId);
            Buffer<double> thresholds = checked_thresholds(k, table);
            return run(budget, [&](Executor& executor) {
                return Reduction(table, classes.data(), std::move(thresholds), executor);
            });
        }))
        .def("dependencies",
             [](const Reduction& reduction, const Budget& budget) {
                 Array<double> found = new_array<double>(reduction.width());
                 run(budget, [&, out = found.mutable_data()](Executor& executor) {
                     reduction.dependencies(out, executor);
                 });
                 return found;
             })
        .def("choose", [](Reduction& reduction, size_t column, const Budget& budget) {
            require(column < reduction.width(), "no such column");
            run(budget, [&](Executor& executor) { reduction.choose(column, executor); });
        });
}

}  // namespace

PYBIND11_MODULE(_core, module) {
#if defined(__clang__)
    module.attr("compiler") = "Clang " __clang_version__;
#elif defined(__GNUC__)
    module.attr("compiler") = "GCC " __VERSION__;
#else
    module.attr("compiler") = "MSVC " PYBIND11_TOSTRING(_MSC_VER);
#endif
#ifdef _OPENMP
    module.attr("openmp") = true;
#else
    module.attr("openmp") = false;
#endif
    module.attr("avx2") = has_avx2();

    module.attr("WORDS") = kWords;
    module.attr("LANES") = kLanes;
    module.attr("MAX_KEYS") = kMaxKeys;
    module.attr("MAX_ROWS") = kMaxId;
    module.def("max_threads", max_threads);
    py::register_local_exception<NotFinite>(module, "NotFinite", PyExc_ValueError);
    py::class_<Budget>(module, "Budget", py::is_final()).def(py::init<int, bool, py::function>());
    module.def("distinct_items", distinct_items);
    bind_table(module);
    bind_index(module);
    bind_granules(module);
    bind_reduction(module);
}
