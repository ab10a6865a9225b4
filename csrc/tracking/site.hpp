// What the filter knows of a site: its surveyed places, and how devices move there.
//
// Times are in seconds. Lengths are in usual radii, so that the survey's units do not matter.
#pragma once

#include <vector>

#include "common/buffer.hpp"

namespace vtrs::tracking {

struct Vector {
    double x = 0;
    double y = 0;
};

inline Vector operator+(Vector a, Vector b) { return {a.x + b.x, a.y + b.y}; }
inline Vector operator-(Vector a, Vector b) { return {a.x - b.x, a.y - b.y}; }
inline Vector operator*(double factor, Vector a) { return {factor * a.x, factor * a.y}; }
inline Vector operator/(Vector a, double divisor) { return {a.x / divisor, a.y / divisor}; }
inline void operator+=(Vector& a, Vector b) { a = a + b; }
inline double squared_norm(Vector a) { return a.x * a.x + a.y * a.y; }
inline double square(double value) { return value * value; }

// Added to a sum that is divided by, or to a probability that must be able to grow again.
constexpr double kTiny = 1e-200;

// Equal numbers mean the same zone, floor, building or label.
struct Place {
    Vector position;
    Id zone = 0;  // a floor or, in a survey with no positions, a room
    Id floor = 0;
    Id building = 0;
    Id label = 0;
};

// vtrs_fast/tracking/parameters.py learns these from a survey's walks.
struct MotionParameters {
    double usual_radius;  // of a single fix, in the survey's units
    double speed;         // of a walking device
    double jitter;        // the error on each axis that is new with each scan
    // A fix shows where the device was `lag + lag_by_age * the fresh readings' mean age` ago.
    double lag;
    double lag_by_age;
};

struct Site {
    std::vector<Place> places;  // at least one
    bool has_positions;
    bool has_labels;
    MotionParameters motion;
    double fresh_seconds;  // an older reading is stale
};

}  // namespace vtrs::tracking
