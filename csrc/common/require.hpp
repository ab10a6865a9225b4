// The check on arguments that a caller could only get wrong by a mistake in its code.
#pragma once

#include <stdexcept>

namespace vtrs {

inline void require(bool fits) {
    if (!fits) throw std::invalid_argument("the arguments do not fit together");
}

}  // namespace vtrs
