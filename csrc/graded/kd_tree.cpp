#include "graded/kd_tree.hpp"

#include <limits>

namespace vtrs::graded {
namespace {

constexpr size_t kLeafSize = 12;
constexpr size_t kLongRange = 1 << 12;  // building a shorter one takes no time worth interrupting

bool is_nearer(const Neighbor& a, const Neighbor& b) {
    if (a.squared_distance != b.squared_distance) return a.squared_distance < b.squared_distance;
    return a.id > b.id;
}

inline void offer(const Point& point, const Point& query, std::vector<Neighbor>& found) {
    const double dx = point.xy[0] - query.xy[0];
    const double dy = point.xy[1] - query.xy[1];
    const Neighbor neighbor{dx * dx + dy * dy, point.id};
    if (!is_nearer(neighbor, found.back())) return;
    size_t rank = found.size() - 1;
    for (; rank > 0 && is_nearer(neighbor, found[rank - 1]); --rank) found[rank] = found[rank - 1];
    found[rank] = neighbor;
}

}  // namespace

KdTree::KdTree(Point* points, size_t size, Executor& executor) : points_(points), axis_(size) {
    build(0, size, executor);
}

void KdTree::build(size_t first, size_t stop, Executor& executor) {
    if (stop - first <= kLeafSize) return;
    if (stop - first >= kLongRange) executor.check();
    double extent[2];
    for (const int axis : {0, 1}) {
        double low = points_[first].xy[axis];
        double high = low;
        for (size_t i = first; i < stop; ++i) {
            low = lesser(low, points_[i].xy[axis]);
            high = greater(high, points_[i].xy[axis]);
        }
        extent[axis] = high - low;
    }
    const size_t middle = (first + stop) / 2;
    const int axis = axis_[middle] = extent[1] > extent[0];
    std::nth_element(points_ + first, points_ + middle, points_ + stop,
                     [=](const Point& a, const Point& b) { return a.xy[axis] < b.xy[axis]; });
    build(first, middle, executor);
    build(middle + 1, stop, executor);
}

void KdTree::find(const Point& query, std::vector<Neighbor>& found) const {
    std::fill(found.begin(), found.end(), Neighbor{std::numeric_limits<double>::infinity(), -1});
    search(0, axis_.size(), query, found);
}

void KdTree::search(size_t first, size_t stop, const Point& query,
                    std::vector<Neighbor>& found) const {
    while (stop - first > kLeafSize) {
        const size_t middle = (first + stop) / 2;
        const double beyond = query.xy[axis_[middle]] - points_[middle].xy[axis_[middle]];
        // Search the query's side, and then go on with the other if it can hold a nearer point.
        if (beyond < 0) {
            search(first, middle, query, found);
            first = middle + 1;
        } else {
            search(middle + 1, stop, query, found);
            stop = middle;
        }
        if (beyond * beyond > found.back().squared_distance) return;
        offer(points_[middle], query, found);
    }
    for (size_t i = first; i < stop; ++i) offer(points_[i], query, found);
}

}  // namespace vtrs::graded
