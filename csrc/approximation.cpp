// Memberships, credibility and support.
#include "granules.hpp"
#include "search.hpp"

namespace vtrs {
namespace {

// The patterns of its own class that a pattern is related to.
// If they are few, keeping them spares it a second search.
struct Classmates {
    static constexpr Id kKept = 15;
    Id count, patterns[kKept];
};

}  // namespace

Buffer<Tally> Granules::tally(const Id* class_of_row, Executor& executor) const {
    Buffer<Tally> tallies(patterns());
    executor.each(patterns(), grain_for(8), [&](size_t u) {
        const Id label = class_of_row[*members.begin(u)];
        const bool pure = std::all_of(members.begin(u) + 1, members.end(u),
                                      [&](Id i) { return class_of_row[i] == label; });
        tallies[u] = {pure ? label : kMixed, members.count(u)};
    });
    return tallies;
}

// A row's lower membership in a class other than its own is 0, since R(u, u) = 1. So Eq. 6 needs
// only the closest row of another class, and Eq. 9 only that and the related rows of its own.
void Granules::judge(const Id* class_of_row, Judgement out, Executor& executor) const {
    const Buffer<Tally> tallies = tally(class_of_row, executor);
    Buffer<double> membership(patterns()), credibility(patterns());
    Buffer<Id> support(patterns());
    Buffer<Classmates> classmates(patterns());
    search_each(index, patterns(), executor, [&](Search& search, size_t u) {
        const Row row = search.own_row(u);
        const Id label = tallies[u].label;
        double closest_other = label == kMixed, enough_room = label == kMixed ? DBL_MAX : 0;
        Id size = 0, count = 0, kept[2 * Classmates::kKept];
        search.candidates(row, 1, [&](Found found) {
            Id own[Search::kMostFound], others[Search::kMostFound];
            double rooms[Search::kMostFound];
            size_t owns = 0, related = 0;
            search.test(row, found, [&](Id v, double room) {
                own[owns] = others[related - owns] = v;
                rooms[related - owns] = room;
                owns += (room > 0) * size_t{tallies[v].label == label};
                related += room > 0;
                size += (room > 0) * tallies[v].rows;
            });
            // Only a row with nearly the most room can have the largest degree.
            size_t rivals = 0;
            for (size_t n = 0; n < related - owns; ++n) {
                others[rivals] = others[n];
                if (rooms[n] < enough_room) continue;
                enough_room = greater(enough_room, rooms[n] * index.k_ratio * (1 - 1e-9) - DBL_MIN);
                ++rivals;
            }
            const double* degrees = search.measure(row, {others, rivals});
            for (size_t n = 0; n < rivals; ++n) closest_other = greater(closest_other, degrees[n]);
            if (count + owns <= Classmates::kKept)
                std::memcpy(kept + count, own, sizeof(Classmates::patterns));
            count += static_cast<Id>(owns);
        });
        membership[u] = 1 - closest_other;
        support[u] = size;
        classmates[u].count = count;
        std::memcpy(classmates[u].patterns, kept, sizeof(Classmates::patterns));
    });

    search_each(index, patterns(), executor, [&](Search& search, size_t u) {
        const Row row = search.own_row(u);
        double least = membership[u];
        const auto weigh = [&](Found found) {
            Id weaker[Search::kMostFound];
            size_t count = 0;
            for (size_t n = 0; n < found.count; ++n) {
                const Id v = weaker[count] = found.rows[n];
                count += size_t{membership[v] < least} * (tallies[v].label == tallies[u].label);
            }
            const double* degrees = search.measure(row, {weaker, count});
            for (size_t n = 0; n < count; ++n)
                least = lesser(least, greater(1 - degrees[n], membership[weaker[n]]));
        };
        if (classmates[u].count <= Classmates::kKept) {
            weigh({classmates[u].patterns, static_cast<size_t>(classmates[u].count)});
        } else if (least > 0) {
            search.candidates(row, std::min(1.0, least + 1e-9), weigh);  // 1 - R < least
        }
        credibility[u] = least;
    });

    executor.each(rows(), grain_for(4), [&](size_t i) {
        const Id u = pattern_of[i];
        out.membership[i] = membership[u];
        out.credibility[i] = credibility[u];
        out.support[i] = support[u];
    });
}

void Granules::upper_membership(const Id* class_of_row, Id wanted, double* membership,
                                Executor& executor) const {
    std::vector<std::atomic<double>> best(patterns());
    std::vector<Id> inside;
    executor.in_order(rows(), [&](size_t i) {
        if (class_of_row[i] != wanted || best[pattern_of[i]].load() == 1) return;
        best[pattern_of[i]].store(1, std::memory_order_relaxed);
        inside.push_back(pattern_of[i]);
    });
    search_each(index, inside.size(), executor, [&](Search& search, size_t n) {
        search.weigh(index.table.row(inside[n]), [&](Id v, double degree) {
            double seen = best[v].load(std::memory_order_relaxed);
            while (degree > seen && !best[v].compare_exchange_weak(seen, degree)) {
            }
        });
    });
    executor.each(rows(), grain_for(2),
                  [&](size_t i) { membership[i] = best[pattern_of[i]].load(); });
}

}  // namespace vtrs
