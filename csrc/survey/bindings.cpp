// The Python bindings of csrc/survey. vtrs_fast/survey/_native.pyi describes them.
//
// They keep the GIL: most calls are short, and winning it back can take far longer than they do.
#include "common/bindings.hpp"

#include "survey/compare.hpp"
#include "survey/cuts.hpp"
#include "survey/groups.hpp"
#include "survey/sampling.hpp"
#include "survey/select.hpp"
#include "survey/siblings.hpp"

namespace py = pybind11;
using namespace vtrs;
using namespace vtrs::survey;

// Older Python headers declare these two without `extern "C"`, so C++ could not link to them.
namespace tracemalloc {
extern "C" {
PyAPI_FUNC(int) PyTraceMalloc_Track(unsigned int domain, uintptr_t address, size_t size);
PyAPI_FUNC(int) PyTraceMalloc_Untrack(unsigned int domain, uintptr_t address);
}
}  // namespace tracemalloc

namespace {

using Ids = Buffer<Id>;

constexpr unsigned int kTraceDomain = 0x76747273;  // "vtrs" in ASCII

// Throws if a signal handler raises, as Ctrl-C's does.
Poll signal_poll() {
    return Poll([] {
        if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    });
}

// Borrows the arrays of a Python `Readings`.
Readings borrow(py::handle readings) {
    const py::object ages = readings.attr("ages");
    return {readings.attr("offsets").cast<Offsets>(), readings.attr("aps").cast<Ids>(),
            readings.attr("rss").cast<Buffer<double>>(),
            ages.is_none() ? Buffer<float>() : ages.cast<Buffer<float>>(),
            readings.attr("n_aps").cast<size_t>()};
}

// Keeps a buffer alive for Python. While it does, `tracemalloc` counts it, as it does NumPy's.
template <class T>
class TracedBuffer {
  public:
    explicit TracedBuffer(const Buffer<T>& buffer) : buffer_(buffer) {
        tracemalloc::PyTraceMalloc_Track(kTraceDomain, address(), buffer.size() * sizeof(T));
    }
    TracedBuffer(const TracedBuffer&) = delete;
    TracedBuffer& operator=(const TracedBuffer&) = delete;
    ~TracedBuffer() { tracemalloc::PyTraceMalloc_Untrack(kTraceDomain, address()); }

  private:
    uintptr_t address() const { return reinterpret_cast<uintptr_t>(this); }

    Buffer<T> buffer_;
};

// An array that shares the buffer's items. Callers may change it, as they may NumPy's results.
template <class T>
py::object to_array(const Buffer<T>& buffer) {
    const py::capsule owner(new TracedBuffer<T>(buffer),
                            [](void* traced) { delete static_cast<TracedBuffer<T>*>(traced); });
    const py::array_t<T> array(buffer.size(), buffer.begin(), owner);
    // A frozen view can be made writable again. An array directly over a capsule cannot.
    return array.attr("view")();
}

py::tuple to_arrays(const Readings& readings) {
    return py::make_tuple(to_array(readings.offsets), to_array(readings.aps),
                          to_array(readings.rss), to_array(readings.ages));
}

}  // namespace

PYBIND11_MODULE(_native, module) {
    module.def("take_scans", [](py::handle readings, Rows rows) {
        Poll poll = signal_poll();
        return to_arrays(take_scans(borrow(readings), rows, poll));
    });
    module.def("filter_readings", [](py::handle readings, Buffer<bool> kept) {
        return to_arrays(filter_readings(borrow(readings), kept));
    });
    module.def("fresh_or_freshest", [](Offsets offsets, Buffer<float> ages, float fresh) {
        return to_array(fresh_or_freshest(offsets, ages, fresh));
    });
    module.def("renumber_aps", [](py::handle readings, Ids columns, size_t n_aps, float fresh) {
        Poll poll = signal_poll();
        const Renumbered result = renumber_aps(borrow(readings), columns, n_aps, fresh, poll);
        return py::make_tuple(to_arrays(result.readings), to_array(result.lost));
    });

    module.def("merge_scans", [](py::handle readings, Ids group_of_scan, size_t n_groups) {
        Poll poll = signal_poll();
        return to_arrays(merge_scans(borrow(readings), group_of_scan, n_groups, poll));
    });
    module.def("average_scans", [](py::handle readings, Ids group_of_scan, size_t n_groups) {
        Poll poll = signal_poll();
        const Averages result = average_scans(borrow(readings), group_of_scan, n_groups, poll);
        return py::make_tuple(to_arrays(result.means), to_array(result.times_heard));
    });

    module.def("scan_hashes", [](py::handle readings) {
        Poll poll = signal_poll();
        return to_array(scan_hashes(borrow(readings), poll));
    });
    module.def("scan_similarities", [](py::handle readings, Rows first, Rows second, double db) {
        Poll poll = signal_poll();
        return to_array(scan_similarities(borrow(readings), first, second, db, poll));
    });

    module.def("times_heard",
               [](py::handle readings) { return to_array(times_heard(borrow(readings))); });
    module.def("sample_readings", [](py::handle readings, Counts strides) {
        return to_array(sample_readings(borrow(readings), strides));
    });
    module.def("sibling_leaders", [](py::handle readings, Rows order, Offsets offsets, Rows scans,
                                     Buffer<double> rss, Ids places) {
        Poll poll = signal_poll();
        const SampleByAp sample{offsets, scans, rss, places};
        return to_array(sibling_leaders(borrow(readings), order, sample, poll));
    });

    module.def("number_pairs", [](Ids left, Ids right, std::uint64_t seed) {
        Poll poll = signal_poll();
        const PairNumbers result = number_pairs(left, right, seed, poll);
        return py::make_tuple(to_array(result.of_row), to_array(result.first_rows));
    });
    module.def("cut_at_repeats", [](Ids groups, Ids aps, size_t n_aps) {
        return to_array(cut_at_repeats(groups, aps, n_aps));
    });
}
