// Ends the test program if a condition does not hold. Unlike `assert`, no build flag turns it off.
#pragma once

#include <cstdio>
#include <cstdlib>

#define CHECK(condition)                                             \
    if (!(condition)) {                                              \
        std::fprintf(stderr, "line %d: %s\n", __LINE__, #condition); \
        std::exit(1);                                                \
    }
