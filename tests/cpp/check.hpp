// What the C++ test programs share.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <stdexcept>

// Ends the test program if a condition does not hold. Unlike `assert`, no build flag turns it off.
#define CHECK(condition)                                             \
    if (!(condition)) {                                              \
        std::fprintf(stderr, "line %d: %s\n", __LINE__, #condition); \
        std::exit(1);                                                \
    }

template <class Error = std::invalid_argument, class Work>
bool throws(Work work) {
    try {
        work();
    } catch (const Error&) {
        return true;
    }
    return false;
}
