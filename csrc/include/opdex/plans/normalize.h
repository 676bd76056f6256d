// What normalize does to each sample, for csrc/cpu/arrays/statistics.cpp and csrc/cuda/normalize.cu.
#pragma once

#include <opdex/base.h>

namespace opdex {

// Neighboring axes that are all reduced (the stride is 0), or all kept.
struct StatisticAxis {
  int64 extent, stride;
};

// A sample ends in `runs` of `period` kept elements each, as pixels of channels do. Its other axes are in a table.
struct Normalization {
  const char* source;
  char* target;
  int64 volume, runs, period;
  int64 first_axis, outer_ndim;
  // Where its means and deviations are, how many elements each is taken over, and how many there are.
  int64 first_statistic, population, statistics = 0;

  // Returns the first statistic of one block of runs.
  OPDEX_INLINE int64 statistic_of(int64 block, const StatisticAxis* axes) const {
    int64 statistic = first_statistic;
    for (int64 axis = first_axis + outer_ndim - 1; axis >= first_axis; block /= axes[axis--].extent) {
      statistic += block % axes[axis].extent * axes[axis].stride;
    }
    return statistic;
  }
};

// Whether float32 holds the elements and the results well enough.
OPDEX_INLINE bool fits_float(DType dtype) { return size_of(dtype) <= 2 || dtype == DType::float32; }

// The tables hold what the caller gave, or else sums: of the elements, and of their squared distances from the mean.
template <class Args>
OPDEX_INLINE double mean_of(const Args& arguments, const Normalization& plan, double entry) {
  return arguments.mean.has_value() ? entry : entry / plan.population;
}

template <class Args>
OPDEX_INLINE double factor_of(const Args& arguments, const Normalization& plan, double entry) {
  const double scale = arguments.scale.as_float(), epsilon = arguments.epsilon.as_float();
  if (arguments.stddev.has_value() && epsilon == 0) return entry == 0 ? 0 : scale / entry;
  const int64 freedom = plan.population - arguments.ddof.as_int();
  const double variance = epsilon + (arguments.stddev.has_value() ? entry * entry : freedom > 0 ? entry / freedom : 0);
  return variance == 0 ? 0 : scale / sqrt(variance);
}

}  // namespace opdex
