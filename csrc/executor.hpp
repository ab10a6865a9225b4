// OpenMP loops that can be interrupted, may throw, and survive fork.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <functional>

namespace vtrs {

using std::size_t;

// What OpenMP's settings allow; without OpenMP, what they would.
int max_threads();

// The program that runs the work. It is called on the calling thread, and throws to end the work.
struct Host {
    std::function<void()> poll;           // a few times in each tenth of a second
    std::function<void(size_t)> reserve;  // with the bytes that a large step is about to take
};

class Worker;

class Executor {
  public:
    explicit Executor(int threads, Host host = {});

    size_t threads() const { return threads_; }
    void reserve(size_t bytes) const;

    // Run `work` on each thread. They divide `items` by calling `Worker::each`, `grain` at a time.
    // A loop that is `maybe_brief` starts on the calling thread, and calls the others in if it
    // lasts:
    // waking them can take milliseconds, beside another library's OpenMP threads.
    void share(size_t items, size_t grain, const std::function<void(Worker&)>& work,
               bool maybe_brief = false);

    // Call `body(i)` for each i < items, in any order.
    template <class Body>
    void each(size_t items, size_t grain, Body body);

    // The same, in order and on the calling thread.
    template <class Body>
    void in_order(size_t items, Body body) {
        constexpr size_t kBetweenPolls = 1 << 16;
        for (size_t start = 0; start < items; start += kBetweenPolls) {
            const size_t stop = std::min(items, start + kBetweenPolls);
            for (size_t i = start; i < stop; ++i) body(i);
            poll();
        }
    }

  private:
    friend class Worker;
    void poll();

    size_t threads_;
    Host host_;
    std::chrono::steady_clock::time_point polled_;
};

// The items in a grain, if each takes about `steps` nanoseconds: enough to repay waking a thread.
inline size_t grain_for(size_t steps) { return 1 + 32768 / (steps + 1); }

class Worker {
  public:
    template <class Body>
    void each(Body body) {
        for (size_t start; (start = loop_.next.fetch_add(loop_.grain)) < loop_.items;) {
            const size_t stop = std::min(loop_.items, start + loop_.grain);
            for (size_t i = start; i < stop; ++i) body(i);
            check();
            if (std::chrono::steady_clock::now() > until_) return;
        }
    }

    // An item that may take long reports its steps, and so can be interrupted.
    void spent(size_t steps) {
        if ((steps_ += steps) > (1 << 19)) check();
    }

  private:
    friend class Executor;
    struct Loop {
        size_t items, grain;
        std::atomic<size_t> next{0};
        std::atomic<bool> stopped{false};
    };

    Worker(Loop& loop, Executor* polled) : loop_(loop), polled_(polled) {}
    void check();

    Loop& loop_;
    Executor* polled_;  // null except on the calling thread
    size_t steps_ = 0;
    std::chrono::steady_clock::time_point until_ = std::chrono::steady_clock::time_point::max();
};

template <class Body>
void Executor::each(size_t items, size_t grain, Body body) {
    share(items, grain, [&](Worker& worker) { worker.each(body); });
}

}  // namespace vtrs
