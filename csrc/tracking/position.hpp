// A device's position, from an interacting multiple model (IMM) filter: a Kalman filter for each
// motion model, weighted by how well it has predicted the scans.
#pragma once

#include <array>

#include "tracking/site.hpp"

namespace vtrs::tracking {

// The velocity is an Ornstein-Uhlenbeck process: it decays, and noise renews it.
struct MotionModel {
    double speed;  // its standard deviation on each axis, as a multiple of the site's speed
    double prior;
    double decay_seconds;
    double least_drift;  // a step adds this many squared speeds of variance, however short it is
};

constexpr std::array<MotionModel, 4> kMotionModels{{
    {0.005, 0.04, 80, 0},  // standing
    {1, 0.26, 40, 0},      // walking
    {8, 0.13, 130, 0},     // hurrying
    {10, 0.57, 0.9, 1.5},  // manoeuvring: it keeps no heading by which to overshoot a turn
}};
constexpr size_t kStanding = 0;

// Both axes have the same covariance matrix.
struct KalmanState {
    Vector position;
    Vector velocity;
    double position_variance = 0;
    double covariance = 0;  // of the position and the velocity
    double velocity_variance = 0;
    double probability = 0;  // of its motion model
};

struct PositionFilter {
    void start(const MotionParameters& motion, Vector measured, double noise_variance);

    // The velocity moves the position for `longest_coast` seconds at most.
    void predict(const MotionParameters& motion, double seconds, double longest_coast);

    void update(Vector measured, double noise_variance);

    // Turn the state of a filter that ran backward in time into that of one that ran forward.
    void reverse();

    // The two-filter smoother: add what a reversed filter of the later scans knows.
    void fuse(const MotionParameters& motion, const PositionFilter& later);

    // Means over the motion models.
    Vector position() const { return mean(&KalmanState::position); }
    Vector velocity() const { return mean(&KalmanState::velocity); }
    double variance() const { return mean(&KalmanState::position_variance); }

    std::array<KalmanState, kMotionModels.size()> states;

  private:
    template <class T>
    T mean(T KalmanState::* field) const {
        T sum{};
        for (const KalmanState& state : states) sum += state.probability * (state.*field);
        return sum;
    }

    void normalise();
};

}  // namespace vtrs::tracking
