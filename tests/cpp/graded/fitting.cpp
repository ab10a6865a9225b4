// The parts of fitting: choosing the scans to keep, and finding a cell's neighbours.
#include "graded/kd_tree.hpp"
#include "sites.hpp"

namespace {

void test_the_scans_that_stay_stand_for_all() {
    // Scans 0 and 1 are equal. Of the five distinct ones, two stay, and scan 2 for its own AP.
    const Readings scans{buffer_of<std::int64_t>({0, 1, 2, 3, 4, 5, 6}),
                         buffer_of<Id>({0, 0, 1, 0, 0, 0}),
                         Buffer<double>(6, -60),
                         {}};
    Executor executor(1);
    const Buffer<double> copies = count_copies(
        scans, 2, buffer_of<std::uint64_t>({7, 7, 1, 2, 3, 4}), Buffer<Id>(6, 0), 2, executor);
    CHECK(std::vector<double>(copies.begin(), copies.end()) ==
          std::vector<double>({0, 0, 1, 4, 0, 2}));
}

void test_the_tree_finds_what_comparing_all_points_does() {
    Executor executor(1);
    for (const Id count : {1, 9, 13, 500}) {
        std::vector<Point> points;
        for (Id id = 0; id < count; ++id)
            points.push_back({{double(engine() % 30), double(engine() % 5)}, id});
        const KdTree tree(points.data(), points.size(), executor);
        std::vector<Neighbor> found(10);
        for (const Point& query : points) {
            std::vector<std::pair<double, Id>> all(found.size(), {kInfinity, 1});
            for (const Point& point : points) {
                const double dx = point.xy[0] - query.xy[0];
                const double dy = point.xy[1] - query.xy[1];
                all.emplace_back(dx * dx + dy * dy, -point.id);
            }
            std::sort(all.begin(), all.end());
            tree.find(query, found);
            for (size_t rank = 0; rank < found.size(); ++rank)
                CHECK(found[rank].squared_distance == all[rank].first &&
                      found[rank].id == -all[rank].second);
        }
    }
}

}  // namespace

void test_fitting() {
    test_the_scans_that_stay_stand_for_all();
    test_the_tree_finds_what_comparing_all_points_does();
}
