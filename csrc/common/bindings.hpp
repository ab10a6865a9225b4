// What the files of bindings share. No other file may include this, as it knows of Python.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <chrono>
#include <functional>
#include <thread>
#include <utility>

#include "common/buffer.hpp"
#include "common/executor.hpp"
#include "common/require.hpp"

// An argument borrows a contiguous array of its very type. A result is a read-only array.
template <class T>
struct pybind11::detail::type_caster<vtrs::Buffer<T>> {
    using Buffer = vtrs::Buffer<T>;
    PYBIND11_TYPE_CASTER(Buffer, const_name("numpy.ndarray"));

    bool load(handle source, bool) {
        if (!isinstance<array_t<T, array::c_style>>(source)) return false;
        const auto given = reinterpret_borrow<array>(source);
        value = Buffer::borrowed(static_cast<const T*>(given.data()), given.size());
        return true;
    }

    static handle cast(const Buffer& buffer, return_value_policy, handle) {
        const capsule owner(new Buffer(buffer),
                            [](void* copy) { delete static_cast<Buffer*>(copy); });
        array_t<T> result(buffer.size(), buffer.begin(), owner);
        result.attr("setflags")(false);
        return result.release();
    }
};

namespace vtrs {

// Releases the GIL for as long as it lives.
class WithoutGil {
  public:
    WithoutGil() = default;
    WithoutGil(const WithoutGil&) = delete;
    ~WithoutGil() { acquire(); }

    // Throw if a signal handler raises, as Ctrl-C's does. Call it on the thread that made this.
    void check_signals() {
        acquire();
        if (PyErr_CheckSignals() != 0) {
            const pybind11::error_already_set error;
            PyEval_SaveThread();
            throw error;
        }
        PyEval_SaveThread();
    }

  private:
    // Before 3.14, Python ends a daemon thread that asks for the GIL during exit by unwinding its
    // stack, which aborts the process at the first destructor. Such a thread sleeps here instead.
    void acquire() {
        try {
            PyEval_RestoreThread(state_);
        } catch (...) {
            for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
        }
    }

    PyThreadState* const state_ = PyEval_SaveThread();
};

using Budget = std::pair<int, bool>;  // the threads, and whether this one sees Python's signals

// Returns `work(arguments..., executor)`, run without the GIL.
template <class Work, class... Arguments>
auto run(Budget budget, Work work, Arguments&&... arguments) {
    const auto [threads, sees_signals] = budget;
    WithoutGil released;
    std::function<void()> poll;
    if (sees_signals) poll = [&] { released.check_signals(); };
    Executor executor(threads, poll);
    return std::invoke(work, arguments..., executor);
}

}  // namespace vtrs
