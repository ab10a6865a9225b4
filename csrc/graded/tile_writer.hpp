// Computes the means, areas and rules of one tile's cells, and writes them into the index.
#pragma once

#include "graded/packing.hpp"

namespace vtrs::graded {

// A writer has the scratch space of one thread. Threads may write different tiles at once.
class TileWriter {
  public:
    // The index has all of its arrays, its entries, and where each tile's items start.
    TileWriter(const Plan& plan, Index& index);

    void operator()(size_t tile);

  private:
    // A cell's mean fingerprint, with a column for each of the tile's radios.
    struct Mean {
        Id cell;
        float* rates;  // 1 if every scan hears the radio freshly, from one BSSID
        float* levels;
        float* strengths;  // neither scaled nor rounded
        float norm;
    };

    void find_means();
    void average(Mean& mean) const;
    const Mean& mean_of(Id cell) const;
    size_t position_of(Id cell) const;
    void write_description(size_t lane);
    void write_mean(size_t lane);
    void write_area(size_t lane);
    void write_rules(size_t lane);
    void write_entries();
    float distinctness(size_t lane) const;

    const Plan& plan_;
    Index& index_;
    std::vector<Id> column_of_radio_;

    // Of the tile that is being written.
    size_t number_ = 0;
    const TilePlan* tile_plan_ = nullptr;
    Tile* tile_ = nullptr;
    Row* rows_ = nullptr;      // by column, so after the blank one
    size_t columns_ = 0;       // in whole vectors
    std::vector<Mean> means_;  // of its cells, and then of their neighbours in other tiles
    std::vector<float> mean_values_;
    std::vector<Lanes<std::uint8_t>> mean_strengths_;  // by column
};

}  // namespace vtrs::graded
