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
        if (bytes >= left_) add_chunk(bytes);
        T* items = reinterpret_cast<T*>(next_);
        std::uninitialized_default_construct_n(items, size);
        const std::size_t taken =
            std::min((bytes + kCacheLine - 1) / kCacheLine * kCacheLine, left_);
        next_ += taken;
        left_ -= taken;
        return items;
    }

  private:
    void add_chunk(std::size_t bytes) {
        left_ = std::max(kChunkBytes, bytes + kCacheLine - 1);
        if (chunk_) full_chunks_.push_back(std::move(chunk_));
        chunk_.reset(new char[left_]);
        void* start = chunk_.get();
        next_ = static_cast<char*>(std::align(kCacheLine, bytes, start, left_));
    }

    static constexpr std::size_t kCacheLine = 64;
#ifdef __SANITIZE_ADDRESS__  // it sees an overrun only if each array has a chunk to itself
    static constexpr std::size_t kChunkBytes = 0;
#else
    static constexpr std::size_t kChunkBytes = 56 << 10;
#endif

    std::unique_ptr<char[]> chunk_;
    std::vector<std::unique_ptr<char[]>> full_chunks_;
    char* next_ = nullptr;
    std::size_t left_ = 0;
};

}  // namespace vtrs::graded
