#include "common/executor.hpp"

#include <cstdlib>
#include <exception>

#ifdef _OPENMP
#include <omp.h>
#ifndef _WIN32
#include <pthread.h>
#endif
#endif

namespace vtrs {
namespace {

constexpr std::chrono::milliseconds kPollPeriod{40};

struct Stopped {};  // unwinds a thread once another has failed

#ifdef _OPENMP
bool pool_is_lost = false;

#ifndef _WIN32
// A child would wait for ever for the pooled threads that fork left behind. So the forking thread
// dismisses its pool first; if it cannot, the child keeps to one thread.
thread_local bool pool_dismissed = false;

void before_fork() {
#ifdef VTRS_OPENMP_PAUSE
    pool_dismissed = !pool_is_lost && omp_pause_resource_all(omp_pause_soft) == 0;
#endif
}

void in_child() {
#ifndef KMP_VERSION_MAJOR  // LLVM's and Intel's runtimes restart by themselves
    pool_is_lost = !pool_dismissed;
#endif
}

[[maybe_unused]] const int fork_handlers = pthread_atfork(before_fork, nullptr, in_child);
#endif
#endif

}  // namespace

int max_threads() {
#ifdef _OPENMP
    return omp_get_max_threads();
#else
    const char* setting = std::getenv("OMP_NUM_THREADS");
    const int asked = setting ? std::atoi(setting) : 0;
    return asked > 0 ? asked : std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
#endif
}

void Executor::check() {
    if (stopped_) throw Stopped{};
    if (!poll_ || std::this_thread::get_id() != caller_ || Clock::now() - polled_ < kPollPeriod)
        return;
    poll_();
    polled_ = Clock::now();
}

void Executor::on_all_threads(const std::function<void()>& work) {
    std::exception_ptr failure;
    // Always all the threads: libgomp ends and restarts them whenever their number changes.
#ifdef _OPENMP
#pragma omp parallel num_threads(threads_) if (!pool_is_lost)
#endif
    try {
        work();
    } catch (...) {
        if (!stopped_.exchange(true)) failure = std::current_exception();
    }
    if (failure) std::rethrow_exception(failure);
}

}  // namespace vtrs
