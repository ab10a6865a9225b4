// The kernel, compiled for the instructions that every processor of the target has.
#include "graded/kernel.hpp"

namespace vtrs::graded {

void Matcher::match_baseline(const Readings& scans, RowRange rows, const Results& results) const {
    match_scans(*this, scans, rows, results);
}

}  // namespace vtrs::graded
