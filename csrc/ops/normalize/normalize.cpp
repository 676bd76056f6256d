// The passes of normalize over each sample, which stays in the cache between them.
#include "normalize.h"

#include <opdex/body.h>

#include <algorithm>
#include <vector>

#include "../../primitives/move/convert.h"
#include "../../primitives/move/shuffle.h"
#include "../../primitives/vectors.h"

using namespace opdex;

namespace {

constexpr int64 kPiece = 1024, kMaxLanes = 512, kShortRow = 32;

struct Sample : Normalization {
  const StatisticAxis* axes;
  const char* source;
  char* target;
  DType from, to;
};

// Cuts a sample into pieces whose elements line up with a row of `lanes` statistics. A short period is repeated along
// the lanes, so that the loops are long; a long one is cut. Each row is announced with begin(statistic, period, lanes).
template <class Real, class Begin, class Visit, class End>
void each_piece(const Sample& plan, Begin begin, Visit visit, End end) {
  const Converter widen = converter(plan.from, dtype_of<Real>());
  const int size = size_of(plan.from);
  const int64 block_volume = plan.runs * plan.period;
  const int64 repeats =
      greater<int64>(lesser(greater<int64>(plan.runs / 16, 16), kMaxLanes / plan.period) / 16 * 16, 1);
  alignas(64) Real widened[kPiece];
  for (int64 block = 0; block * block_volume < plan.volume; ++block) {
    const int64 statistic = statistic_of(plan, plan.axes, block);
    for (int64 left = 0; left < plan.period; left += kPiece) {
      const int64 period = lesser(kPiece, plan.period - left), lanes = period * repeats;
      const int64 runs_in_piece = kPiece / lanes * repeats;
      begin(statistic + left, period, lanes);
      for (int64 run = 0, step = period == plan.period ? runs_in_piece : 1; run < plan.runs; run += step) {
        const int64 first = block * block_volume + run * plan.period + left,
                    count = lesser(step, plan.runs - run) * period;
        const char* source = plan.source + first * size;
        if (plan.from != dtype_of<Real>()) widen(source, reinterpret_cast<char*>(widened), count);
        visit(plan.from == dtype_of<Real>() ? reinterpret_cast<const Real*>(source) : widened, first, count, lanes);
      }
      end(statistic + left, period, lanes);
    }
  }
}

// Calls visit(place, lane) for `count` places that go round the lanes.
template <class Visit>
void each_in_lanes(int64 count, int64 lanes, Visit visit) {
  vectorized([=](auto) {
    for (int64 first = 0; first < count; first += lanes) {
#pragma GCC ivdep
      for (int64 lane = 0, limit = lesser(lanes, count - first); lane < limit; ++lane) visit(first + lane, lane);
    }
  });
}

template <class Real>
void spread(const double* row, int64 period, int64 lanes, Real* target) {
  if (period == 1) return void(std::fill_n(target, lanes, *row));
  std::copy_n(row, period, target);
  repeat_bytes(reinterpret_cast<char*>(target), period * sizeof(Real), lanes * sizeof(Real));
}

template <class Real>
void accumulate_as(const Sample& plan, const double* means, double* sums) {
  alignas(64) double lane_means[kPiece], lane_sums[kPiece];
  each_piece<Real>(
      plan,
      [&](int64 statistic, int64 period, int64 lanes) {
        std::fill_n(lane_sums, lanes, 0);
        if (means) spread(means + statistic, period, lanes, lane_means);
      },
      [&](const Real* values, int64, int64 count, int64 lanes) {
        const auto add = [values, &lane_sums](int64 place, int64 lane) { lane_sums[lane] += values[place]; };
        const auto add_square = [values, &lane_sums, &lane_means](int64 place, int64 lane) {
          lane_sums[lane] += (values[place] - lane_means[lane]) * (values[place] - lane_means[lane]);
        };
        means ? each_in_lanes(count, lanes, add_square) : each_in_lanes(count, lanes, add);
      },
      [&](int64 statistic, int64 period, int64 lanes) {
        for (int64 lane = 0; lane < period; ++lane) {
          double sum = 0;
          for (int64 at = lane; at < lanes; at += period) sum += lane_sums[at];
          sums[statistic + lane] += sum;
        }
      });
}

template <class Real>
void rescale_as(const Sample& plan, const double* means, const double* factors) {
  const DType to = plan.to;
  const Converter narrow = converter(dtype_of<Real>(), to);
  alignas(64) Real lane_means[kPiece], lane_factors[kPiece], staged[kPiece];
  each_piece<Real>(
      plan,
      [&](int64 statistic, int64 period, int64 lanes) {
        spread(means + statistic, period, lanes, lane_means);
        spread(factors + statistic, period, lanes, lane_factors);
      },
      [&](const Real* values, int64 first, int64 count, int64 lanes) {
        char* target = plan.target + first * size_of(to);
        Real* results = to == dtype_of<Real>() ? reinterpret_cast<Real*>(target) : staged;
        each_in_lanes(count, lanes, [=, &lane_means, &lane_factors, shift = Real(plan.shift)](int64 place, int64 lane) {
          results[place] = (values[place] - lane_means[lane]) * lane_factors[lane] + shift;
        });
        if (results == staged) narrow(reinterpret_cast<const char*>(staged), target, count);
      },
      [](int64, int64, int64) {});
}

// The loops run across many rows, since one is too short for vector code.
OPDEX_VECTORIZED void normalize_piece(const Normalization plan, double* __restrict values, int64 rows) {
  const int64 length = plan.runs;
  const double shift = plan.shift;
  double means[kPiece], factors[kPiece];
  std::fill_n(means, rows, 0), std::fill_n(factors, rows, 0);
  const auto each = [&](auto visit) {
    for (int64 place = 0; place < length; ++place) {
      for (int64 row = 0; row < rows; ++row) visit(row, values[row * length + place]);
    }
  };
  each([&](int64 row, double value) { means[row] += value; });
  for (int64 row = 0; row < rows; ++row) means[row] = mean_of(plan, means[row]);
  each([&](int64 row, double value) { factors[row] += (value - means[row]) * (value - means[row]); });
  for (int64 row = 0; row < rows; ++row) factors[row] = factor_of(plan, factors[row]);
  each([&](int64 row, double& value) { value = (value - means[row]) * factors[row] + shift; });
}

// All passes at once, for a sample whose statistics are each over one short row.
void normalize_rows(const Sample& plan) {
  const Converter widen = converter(plan.from, DType::float64), narrow = converter(DType::float64, plan.to);
  alignas(32) double values[kPiece];
  for (int64 first = 0, count; first < plan.volume; first += count) {
    count = lesser(kPiece / plan.runs * plan.runs, plan.volume - first);
    widen(plan.source + first * size_of(plan.from), reinterpret_cast<char*>(values), count);
    normalize_piece(plan, values, count / plan.runs);
    narrow(reinterpret_cast<const char*>(values), plan.target + first * size_of(plan.to), count);
  }
}

// Returns the sums of a sample's elements or, with `means`, of their squared distances from those.
std::vector<double> sums_of(const Sample& plan, const double* means) {
  std::vector<double> sums(plan.statistics);
  if (plan.volume) (plan.is_single ? accumulate_as<float> : accumulate_as<double>)(plan, means, sums.data());
  return sums;
}

std::vector<double> part_of(const double* table, const Sample& plan) {
  return {table + plan.first_statistic, table + plan.first_statistic + plan.statistics};
}

std::vector<double> means_of(const Sample& plan, const double* table) {
  std::vector<double> means = plan.has_mean || plan.is_pooled ? part_of(table, plan) : sums_of(plan, nullptr);
  for (double& entry : means) entry = mean_of(plan, entry);
  return means;
}

}  // namespace

// One sample's part of the sums that all share.
OPDEX_KERNEL(normalize_sums, Samples sums, Samples data, const Normalization* plans, const StatisticAxis* axes,
             const double* means, int64 is_squared) {
  for (const int64 index : each_sample(data.size())) {
    const Sample sample{plans[index], axes, data.data(index), nullptr, data.dtype()};
    const auto own = sums_of(sample, is_squared ? means_of(sample, means).data() : nullptr);
    std::copy(own.begin(), own.end(), sums.data<double>(index));
  }
}

OPDEX_KERNEL(normalize, Samples output, Samples data, const Normalization* plans, const StatisticAxis* axes,
             const double* given_means, const double* deviations) {
  for (const int64 index : each_sample(data.size())) {
    const Sample sample{plans[index], axes, data.data(index), output.data(index), data.dtype(), output.dtype()};
    if (sample.volume == 0) continue;
    const bool is_alone = !sample.is_pooled && !sample.has_mean && !sample.has_deviation;
    if (is_alone && sample.period == 1 && sample.runs == sample.population && sample.runs <= kShortRow) {
      normalize_rows(sample);
      continue;
    }
    const auto means = means_of(sample, given_means);
    auto factors =
        sample.has_deviation || sample.is_pooled ? part_of(deviations, sample) : sums_of(sample, means.data());
    for (double& entry : factors) entry = factor_of(sample, entry);
    (sample.is_single ? rescale_as<float> : rescale_as<double>)(sample, means.data(), factors.data());
  }
}
