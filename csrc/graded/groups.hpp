// The items that belong to each of several groups, as compressed rows.
#pragma once

#include <numeric>
#include <vector>

#include "common/buffer.hpp"

namespace vtrs::graded {

// A run of an array's items.
template <class T>
struct Span {
    const T* first;
    const T* stop;

    const T* begin() const { return first; }
    const T* end() const { return stop; }
    size_t size() const { return static_cast<size_t>(stop - first); }
    const T& operator[](size_t i) const { return first[i]; }
};

class Groups {
  public:
    Groups() = default;

    // Item i joins the group `group_of[i]`, and keeps its order there.
    Groups(const Buffer<Id>& group_of, size_t groups)
        : starts_(groups + 2), items_(group_of.size()) {
        for (const Id group : group_of) ++starts_[group + 2];
        std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
        for (size_t item = 0; item < group_of.size(); ++item)
            items_[starts_[group_of[item] + 1]++] = static_cast<Id>(item);
    }

    Span<Id> operator[](size_t group) const {
        return {items_.data() + starts_[group], items_.data() + starts_[group + 1]};
    }

  private:
    std::vector<Id> starts_;
    std::vector<Id> items_;
};

}  // namespace vtrs::graded
