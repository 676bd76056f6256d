// variant: In=uint8 Out=float32 Real=float32
// variant: In=float64 Out=float16 Real=float64
#include <opdex/args/normalize.h>
#include <opdex/cuda.h>
#include <opdex/plans/normalize.h>

using namespace opdex;

// Calls visit(place) for this thread's elements, and change(statistic) before the first with each statistic.
// Threads step by a multiple of the period where they can, so that they stay with one statistic for long.
template <class Change, class Visit>
__device__ void walk(const Normalization& plan, const StatisticAxis* axes, int64 per_block, Change change,
                     Visit visit) {
  if (plan.volume == 0) return;
  const int step = plan.period <= blockDim.x ? blockDim.x / plan.period * plan.period : blockDim.x;
  if (threadIdx.x >= step) return;
  const int64 block_volume = plan.runs * plan.period;
  int64 current = -1;
  for (const int64 tile : each_tile(ceil_div(plan.volume, per_block))) {
    const int64 end = lesser(plan.volume, (tile + 1) * per_block);
    for (int64 place = tile * per_block + threadIdx.x; place < end;) {
      const int64 block = place / block_volume, statistic = plan.statistic_of(block, axes) + place % plan.period;
      if (statistic != current) change(current = statistic);
      const int64 limit = step % plan.period ? place + 1 : lesser(end, (block + 1) * block_volume);
#pragma unroll 4
      for (; place < limit; place += step) visit(place);
    }
  }
}

// Sums the elements into `means`, or if `is_squared` their squared distances from the mean into `deviations`.
extern "C" __global__ void accumulate(Rows<args::Normalize> arguments, const Normalization* plans,
                                      const StatisticAxis* axes, int64 count, int64 per_block, double* means,
                                      double* deviations, int64 is_squared) {
  double* sums = is_squared ? deviations : means;
  for (const int64 sample : each_sample(count)) {
    const Normalization plan = plans[sample];
    const In* source = reinterpret_cast<const In*>(plan.source);
    int64 current = -1;
    double sum = 0, mean = 0;
    walk(
        plan, axes, per_block,
        [&](int64 statistic) {
          if (current >= 0) atomicAdd(sums + current, sum);
          current = statistic, sum = 0;
          if (is_squared) mean = mean_of(arguments[0], plan, means[statistic]);
        },
        [&](int64 place) {
          const double value = convert<double>(source[place]) - mean;
          sum += is_squared ? value * value : value;
        });
    int is_shared;
    __match_all_sync(~0u, current, &is_shared);
    for (int distance = 16; is_shared && distance > 0; distance /= 2) sum += __shfl_down_sync(~0u, sum, distance);
    if (current >= 0 && (!is_shared || threadIdx.x % 32 == 0)) atomicAdd(sums + current, sum);
  }
}

extern "C" __global__ void rescale(Rows<args::Normalize> arguments, const Normalization* plans,
                                   const StatisticAxis* axes, int64 count, int64 per_block, const double* means,
                                   const double* deviations) {
  const Real shift = arguments->shift.as_float();
  for (const int64 sample : each_sample(count)) {
    const Normalization plan = plans[sample];
    const In* __restrict__ source = reinterpret_cast<const In*>(plan.source);
    Out* __restrict__ target = reinterpret_cast<Out*>(plan.target);
    Real mean = 0, factor = 0;
    walk(
        plan, axes, per_block,
        [&](int64 statistic) {
          mean = mean_of(arguments[0], plan, means[statistic]);
          factor = factor_of(arguments[0], plan, deviations[statistic]);
        },
        [&](int64 place) { target[place] = convert<Out>((convert<Real>(source[place]) - mean) * factor + shift); });
  }
}
