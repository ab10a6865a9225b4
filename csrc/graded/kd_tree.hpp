// The nearest neighbours among points on a plane.
#pragma once

#include <vector>

#include "common/executor.hpp"

namespace vtrs::graded {

struct Point {
    double xy[2];
    Id id;
};

struct Neighbor {
    double squared_distance;
    Id id;
};

// A k-d tree that is only an order of its points. The middle point of a range splits the others.
class KdTree {
  public:
    // It reorders the points, which must outlive it.
    KdTree(Point* points, size_t size, Executor& executor);

    // Fills `found` with the nearest points, in order, and then with an infinite distance and an id
    // of -1. Of equally near points, the one with the higher id comes first.
    void find(const Point& query, std::vector<Neighbor>& found) const;

  private:
    void build(size_t first, size_t stop, Executor& executor);
    void search(size_t first, size_t stop, const Point& query, std::vector<Neighbor>& found) const;

    Point* points_;
    std::vector<unsigned char> axis_;  // along which each point splits its range
};

}  // namespace vtrs::graded
