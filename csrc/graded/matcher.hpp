// Matches scans against an index. docs/graded.md describes the steps, and kernel.hpp takes them.
#pragma once

#include "fix/match.hpp"
#include "graded/feature_names.hpp"
#include "graded/index.hpp"

namespace vtrs::graded {

// What the matcher computed for one cell of the tiles that it scored.
struct CellTrace {
    float features[kCellFeatures];
    float log_prior;           // in the first pass
    float position_log_prior;  // in the second, which rules out the other buildings
    float floor_probability;
};

// Each array has a row for each scan, and starts as zeros.
struct Results {
    Match* matches = nullptr;
    // The likeliest places, best first. A probability of 0 is padding.
    size_t candidates = 0;
    Id* places = nullptr;
    float* probabilities = nullptr;

    // Tuning and deriving the weights ask for these. The rows of the last two have kLanes items for
    // each of `Constants::tiles`.
    float* confidence_features = nullptr;
    CellTrace* cell_traces = nullptr;
    Id* traced_cells = nullptr;  // an item is left as it was where there is no cell
};

// It never changes, so any number of threads may use it at once.
struct Matcher final : ScanMatcher {
    // Checks its arguments. The index must have been packed with the same units: the noise floor,
    // the scale of the strengths and the usual error.
    Matcher(std::shared_ptr<const Index> index, const SiteParameters& site,
            const Constants& constants, const Weights& weights);

    // Every form of vectors gives the same bits.
    void match(const Readings& scans, const Results& results,
               simd::Form form = simd::widest_form()) const;

    Match match_one(const Scan& scan, const Candidates& candidates) const override;

    // Each has a source file of its own, which is compiled for those instructions.
    void match_avx512(const Readings& scans, const Results& results) const;
    void match_avx2(const Readings& scans, const Results& results) const;

    std::shared_ptr<const Index> index;
    SiteParameters site;
    Constants constants;
    Weights weights;
};

}  // namespace vtrs::graded
