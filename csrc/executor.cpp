#include "executor.hpp"

#include <cstdlib>
#include <exception>
#include <thread>
#include <utility>

#ifdef _OPENMP
#include <omp.h>
#ifndef _WIN32
#include <pthread.h>
#endif
#endif

namespace vtrs {
namespace {

constexpr std::chrono::milliseconds kPollPeriod{40}, kBrief{3};
constexpr size_t kLargeStep = 64 << 20;

struct Stopped {};  // unwinds a worker once another has failed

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

size_t usable(int threads) { return pool_is_lost ? 1 : static_cast<size_t>(std::max(threads, 1)); }
bool is_calling_thread() { return omp_get_thread_num() == 0; }
#else
size_t usable(int) { return 1; }
bool is_calling_thread() { return true; }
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

Executor::Executor(int threads, Host host)
    : threads_(usable(threads)),
      host_(std::move(host)),
      polled_(std::chrono::steady_clock::now()) {}

void Executor::reserve(size_t bytes) const {
    if (bytes > kLargeStep && host_.reserve) host_.reserve(bytes);
}

void Executor::poll() {
    if (!host_.poll || std::chrono::steady_clock::now() - polled_ < kPollPeriod) return;
    host_.poll();
    polled_ = std::chrono::steady_clock::now();
}

void Worker::check() {
    steps_ = 0;
    if (loop_.stopped) throw Stopped{};
    if (polled_) polled_->poll();
}

void Executor::share(size_t items, size_t grain, const std::function<void(Worker&)>& work,
                     bool maybe_brief) {
    Worker::Loop loop{items, grain};
    const bool alone = threads_ == 1 || items < 2 * grain;
    if (alone || maybe_brief) {
        Worker worker(loop, this);
        if (!alone) worker.until_ = std::chrono::steady_clock::now() + kBrief;
        work(worker);
        if (alone || loop.next >= items) return;
    }
    std::exception_ptr failure;
    std::atomic<int> at_work{0};
    // Always all the threads: libgomp ends and restarts them whenever their number changes.
#ifdef _OPENMP
#pragma omp parallel num_threads(static_cast<int>(threads_))
#endif
    {
        const bool calling = is_calling_thread();
        Worker worker(loop, calling ? this : nullptr);
        at_work += !calling;
        try {
            work(worker);
            // Nobody would poll the host while this thread sat at OpenMP's barrier.
            while (calling && at_work > 0) {
                worker.check();
                std::this_thread::yield();
            }
        } catch (...) {
            if (!loop.stopped.exchange(true)) failure = std::current_exception();
        }
        at_work -= !calling;
    }
    if (failure) std::rethrow_exception(failure);
}

}  // namespace vtrs
