// Scratch arrays for one call. Allocating each by itself would cost as much as matching a scan.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <new>
#include <type_traits>
#include <vector>

namespace vtrs::graded {

class Arena {
  public:
    // An array that starts on a cache line, holds anything, and lives as long as the arena.
    template <class T>
    T* array(std::size_t size) {
        static_assert(std::is_trivially_default_constructible_v<T>);
        const std::size_t bytes = size * sizeof(T);
        if (!next_ || !std::align(kCacheLine, bytes, next_, left_)) {
            left_ = std::max(kChunkBytes, bytes + kCacheLine);
            next_ = chunks_.emplace_back(std::unique_ptr<char[]>(new char[left_])).get();
            std::align(kCacheLine, bytes, next_, left_);
        }
        T* items = static_cast<T*>(next_);
        std::uninitialized_default_construct_n(items, size);
        next_ = items + size;
        left_ -= bytes;
        return items;
    }

  private:
    static constexpr std::size_t kCacheLine = 64;
#ifdef __SANITIZE_ADDRESS__  // it sees an overrun only if each array has a chunk to itself
    static constexpr std::size_t kChunkBytes = 0;
#else
    static constexpr std::size_t kChunkBytes = 56 << 10;
#endif

    std::vector<std::unique_ptr<char[]>> chunks_;
    void* next_ = nullptr;
    std::size_t left_ = 0;
};

}  // namespace vtrs::graded
