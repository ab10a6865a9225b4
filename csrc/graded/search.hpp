// Finds the few tiles whose cells' means are nearest to a scan.
//
// A tile's peak strengths bound how near any of its cells can be. Blocks are compared in the order
// of their bounds, until none that is left could hold one of the nearest tiles.
#pragma once

#include "graded/query.hpp"

namespace vtrs::graded {
VTRS_SIMD_BEGIN

// The nearest tiles so far, in order. A tile's distance is 1 less its best cell's similarity.
class Ranking {
  public:
    explicit Ranking(const Constants& constants)
        : capacity_(static_cast<size_t>(constants.tiles)),
          farthest_tile_(static_cast<float>(constants.farthest_tile)),
          tile_slack_(static_cast<float>(constants.tile_slack)) {
        std::fill_n(keys_, kMostTiles, key_of(1, 0));
    }

    // Each tile's key sinks through the sorted ones without a branch, which could not be predicted.
    void offer_block(size_t block, const float (&distances)[kTilesPerBlock]) {
        std::uint64_t offered[kTilesPerBlock];
        for (size_t part = 0; part < kTilesPerBlock; ++part)
            offered[part] = key_of(distances[part], block * kTilesPerBlock + part);
        for (size_t rank = 0; rank < capacity_; ++rank) {
            std::uint64_t least = keys_[rank];
            for (std::uint64_t& key : offered) {
                const std::uint64_t other = least;
                least = lesser(other, key);
                key = greater(other, key);
            }
            keys_[rank] = least;
        }
    }

    // No tile beyond this distance is scored.
    float limit() const {
        const float relative = farthest_tile_ * distance(0) + tile_slack_;
        return lesser(lesser(relative, distance(capacity_ - 1)), kUnrelated);
    }

    // How many tiles are within the limit.
    size_t size() const {
        const float farthest = limit();
        size_t count = 0;
        for (size_t rank = 0; rank < capacity_; ++rank) count += distance(rank) <= farthest;
        return count;
    }

    size_t tile(size_t rank) const { return keys_[rank] & UINT32_MAX; }

  private:
    static constexpr float kUnrelated = 1 - 1e-6f;  // a tile that shares no radio is at 1

    // Floats that are not negative sort as their bits do.
    static std::uint64_t key_of(float distance, size_t tile) {
        std::uint32_t bits;
        std::memcpy(&bits, &distance, sizeof(bits));
        return std::uint64_t{bits} << 32 | tile;
    }
    float distance(size_t rank) const {
        const auto bits = static_cast<std::uint32_t>(keys_[rank] >> 32);
        float value;
        std::memcpy(&value, &bits, sizeof(value));
        return value;
    }

    size_t capacity_;
    float farthest_tile_;
    float tile_slack_;
    std::uint64_t keys_[kMostTiles];
};

class Search {
  public:
    Search(const Index& index, const Constants& constants, size_t longest_scan, Arena& arena)
        : index_(index),
          constants_(constants),
          exceeds_caches_(index.block_strengths.size() * sizeof(Strengths) > kCacheBytes),
          position_of_region_(arena.array<Id>(index.regions.size())),
          listed_(arena.array<ListedRegion>(index.regions.size())),
          entries_(arena.array<const RegionEntry*>(index.regions.size() * longest_scan)) {
        std::fill_n(position_of_region_, index.regions.size(), kUnlisted);
    }

    // Lists the regions that hear any of the scan's radios, with their entries for those radios.
    void start(const Fingerprint& scan) {
        for (size_t n = 0; n < count_; ++n) position_of_region_[listed_[n].region] = kUnlisted;
        count_ = 0;
        radios_ = scan.size;
        for (size_t i = 0; i < scan.size; ++i) {
            const std::uint32_t stop = index_.first_entry[scan.radios[i] + 1];
            for (auto entry = index_.first_entry[scan.radios[i]]; entry < stop; ++entry) {
                const Id region = index_.region_of_entry[entry];
                if (position_of_region_[region] == kUnlisted) list(region);
                entries_of(region)[i] = &index_.region_entries[entry];
            }
        }
    }

    // The query is of the scan that was started.
    Ranking nearest_tiles(const Query& query) {
        Ranking ranking(constants_);
        if (count_ > 0 && index_.tiles.size() <= kFewTiles) {
            for (size_t block = 0; block * kTilesPerBlock < index_.tiles.size(); ++block)
                compare_block(query, block, ranking);
            return ranking;
        }
        for (size_t n = 0; n < count_; ++n) bound_blocks(query, listed_[n]);
        while (true) {
            ListedRegion* best = nullptr;
            float least_distance = ranking.limit();
            for (size_t n = 0; n < count_; ++n) {
                if (listed_[n].least_distance < least_distance) {
                    best = &listed_[n];
                    least_distance = best->least_distance;
                }
            }
            if (!best) return ranking;
            search_region(query, *best, ranking);
            best->least_distance = 1;
        }
    }

    // Fills in a tile's row for each of the query's radios, and for the blank one that may follow.
    void find_rows(const Query& query, size_t tile, RowOffset* rows) const {
        const BlockEntries entries = block_entries(tile / kTilesPerBlock);
        const size_t part = tile % kTilesPerBlock;
        const BlockRows* block_rows = index_.block_rows.begin();
        const size_t size = query.size;
        for (size_t i = 0; i < size; ++i) rows[i] = block_rows[entries[i]].of[part];
        if (exceeds_caches_) {
            const Row* first_row = &index_.rows[index_.tiles[tile].first_row];
            for (size_t i = 0; i < size; ++i) simd::prefetch(after_bytes(first_row, rows[i]));
        }
        rows[size] = 0;
    }

    // The overlap of the last query with the means of the cells of one of its nearest tiles.
    Floats mean_overlap(const Query& query, size_t tile) const {
        const size_t block = tile / kTilesPerBlock;
        const size_t part = tile % kTilesPerBlock;
        const ComparedBlock& kept = compared_[block % kKeptBlocks];
        if (kept.block == block) return kept.overlaps[part];
        return overlaps(query, block_entries(block))[part];
    }

  private:
    static constexpr Id kUnlisted = -1;
    static constexpr size_t kCacheBytes = 2 << 20;
    static constexpr size_t kFewTiles = 16;  // comparing so many costs less than bounding them
    static constexpr size_t kKeptBlocks = 32;

    struct ComparedBlock {
        Overlaps overlaps;
        size_t block;
    };

    struct ListedRegion {
        Lanes<float> bounds;  // on the similarity of each block's cells
        float least_distance;
        Id region;
    };

    // One block's entry for each of the scan's radios.
    struct BlockEntries {
        const RegionEntry* const* of_region;
        size_t block;

        std::uint32_t operator[](size_t i) const { return of_region[i]->block_entries[block]; }
    };

    const RegionEntry** entries_of(size_t region) const {
        return entries_ + static_cast<size_t>(position_of_region_[region]) * radios_;
    }

    BlockEntries block_entries(size_t block) const {
        return {entries_of(block / kBlocksPerRegion), block % kBlocksPerRegion};
    }

    Overlaps overlaps(const Query& query, const BlockEntries& entries) const {
        const Strengths* strengths = index_.block_strengths.begin();
        return Overlaps(query, [=](size_t i) { return strengths + entries[i]; });
    }

    void list(Id region) {
        position_of_region_[region] = static_cast<Id>(count_);
        listed_[count_++].region = region;
        std::fill_n(entries_of(region), radios_, index_.region_entries.begin());
    }

    void bound_blocks(const Query& query, ListedRegion& listed) const {
        const RegionEntry* const* entries = entries_of(listed.region);
        const Overlaps peaks(query, [=](size_t i) { return &entries[i]->peaks; });
        const NormRanges& norms = index_.regions[listed.region];
        Floats half_bounds = 0;
        for (size_t part = 0; part < kTilesPerBlock; ++part) {
            // A cell is most similar if its norm equals its overlap, as far as its range allows.
            const Floats most = peaks[part];
            const Floats norm = max(min(most, load(norms.greatest[part])), load(norms.least[part]));
            half_bounds = max(min(most, norm) / (norm + query.norm), half_bounds);
        }
        const Floats bounds = half_bounds + half_bounds;
        bounds.store(listed.bounds.of);
        listed.least_distance = 1 - greatest(bounds);
    }

    void search_region(const Query& query, const ListedRegion& listed, Ranking& ranking) {
        const size_t first_block = static_cast<size_t>(listed.region) * kBlocksPerRegion;
        simd::DescendingLanes blocks;
        blocks.add(load(listed.bounds));
        auto best = blocks.next();
        while (best.value > 0 && 1 - listed.bounds.of[best.lane] < ranking.limit()) {
            const auto next = blocks.next();
            if (exceeds_caches_ && 1 - next.value < ranking.limit())
                prefetch_block(first_block + next.lane);
            compare_block(query, first_block + best.lane, ranking);
            best = next;
        }
    }

    // GCC drops a call whose only effect is to prefetch, unless it is inlined first.
    VTRS_INLINE void prefetch_block(size_t block) const {
        const BlockEntries entries = block_entries(block);
        for (size_t i = 0; i < radios_; ++i) simd::prefetch(&index_.block_strengths[entries[i]]);
    }

    void compare_block(const Query& query, size_t block, Ranking& ranking) {
        const Overlaps overlap = overlaps(query, block_entries(block));
        float distances[kTilesPerBlock];
        VTRS_UNROLL
        for (size_t part = 0; part < kTilesPerBlock; ++part) {
            const size_t tile = block * kTilesPerBlock + part;
            const Floats half_similarity = overlap[part] / (load(index_.norms[tile]) + query.norm);
            distances[part] = 1 - 2 * greatest(half_similarity);
        }
        ranking.offer_block(block, distances);
        compared_[block % kKeptBlocks] = {overlap, block};
    }

    const Index& index_;
    const Constants& constants_;
    bool exceeds_caches_;     // then waiting for memory takes longer than comparing does
    Id* position_of_region_;  // in `listed_`
    ListedRegion* listed_;
    const RegionEntry** entries_;          // [listed region][radio of the scan]
    size_t count_ = 0;                     // of the listed regions
    size_t radios_ = 0;                    // of the scan
    ComparedBlock compared_[kKeptBlocks];  // a later block may take an earlier one's place
};

VTRS_SIMD_END
}  // namespace vtrs::graded
