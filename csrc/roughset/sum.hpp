// Compensated summation. The rounding error of a plain sum can exceed the tolerance within which
// distances, or dependencies, count as equal.
#pragma once

#include <cmath>

namespace vtrs {

struct Sum {
    double rounded = 0, dropped = 0;

    void add(double value) {
        const double total = rounded + value, taken = total - rounded;
        dropped += (rounded - (total - taken)) + (value - taken);
        rounded = total;
    }

    void add(double value, double times) {
        add(value * times);
        dropped += std::fma(value, times, -value * times);
    }

    double over(double count) const {
        const double mean = rounded / count;
        return mean + (std::fma(-mean, count, rounded) + dropped) / count;
    }
};

}  // namespace vtrs
