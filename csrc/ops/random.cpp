// The distributions, as functions of a sample's key, so that both devices draw the same numbers.
#include <opdex/args/noise.gaussian.h>
#include <opdex/args/random.beta.h>
#include <opdex/args/random.coin_flip.h>
#include <opdex/args/random.normal.h>
#include <opdex/args/random.uniform.h>
#include <opdex/body.h>
#include "distributions.h"

#ifndef __CUDACC__
#include "../primitives/vectors.h"
#endif

using namespace opdex;

namespace {

// The type that an output is drawn in.
template <class Args, class Out>
OPDEX_INLINE auto real_for(Out) {
  if constexpr (kSame<Args, args::random::CoinFlip>)
    return bool();
  else if constexpr (kSame<Out, float> || kSame<Out, float16>)
    return float();
  else
    return double();
}

template <class Real>
OPDEX_INLINE void draw_each(const args::random::Uniform& own, uint64 key, int64 first, int64 count, Real* values) {
  if (own.values.has_value()) {
    for (int64 at = 0; at < count; ++at)
      values[at] = Real((*own.values)[int64(random_unit(key, first + at) * own.values->size())].as_float());
    return;
  }
  const double low = own.range[0].as_float(), high = own.range[1].as_float();
  for (int64 at = 0; at < count; ++at) {
    const double unit = random_unit(key, first + at);
    // Rounding may reach the upper end, which is excluded.
    const Real value = Real(low * (1 - unit) + high * unit), below = value < Real(high) ? value : Real(low);
    values[at] = greater(Real(low), below);
  }
}

OPDEX_INLINE void draw_each(const args::random::CoinFlip& own, uint64 key, int64 first, int64 count, bool* values) {
  const double probability = own.probability.as_float();
  for (int64 at = 0; at < count; ++at) values[at] = random_unit(key, first + at) < probability;
}

// The Box-Muller transform, which gives a pair at a time. `first` is even.
template <class Args, class Real>
OPDEX_INLINE void draw_each(const Args& own, uint64 key, int64 first, int64 count, Real* values) {
  const Real mean = Real(own.mean.as_float()), stddev = Real(own.stddev.as_float());
  for (int64 at = 0; at < count; at += 2) {
    const Real unit = Real(1 - random_unit(key, first + at)),
               angle = Real(6.283185307179586 * random_unit(key, first + at + 1));
    if constexpr (kSame<Real, float>) {
      const float radius = stddev * sqrtf(-2 * logf(unit));
      values[at] = mean + radius * cosf(angle), values[at + 1] = mean + radius * sinf(angle);
    } else {
      const double radius = stddev * sqrt(-2 * log(unit));
      values[at] = mean + radius * cos(angle), values[at + 1] = mean + radius * sin(angle);
    }
  }
}

// One step of a thread draws up to so many elements.
constexpr int kStep = kOnGpu ? 2 : 256;

template <class Real, class Args>
OPDEX_DEVICE void draw(const Args& own, uint64 key, int64 first, int64 count, Real* values) {
#ifndef __CUDACC__
  // Vector code would round normal draws differently, and saved states rely on them.
  if constexpr (kSame<Args, args::random::Uniform> || kSame<Args, args::random::CoinFlip>)
    return vectorized([=, &own](auto) { draw_each(own, key, first, count, values); });
#endif
  draw_each(own, key, first, count, values);
}

template <class... Types, class Args>
OPDEX_DEVICE void fill(Samples drawn, Rows<Args> arguments, uint64 key, const int64* streams) {
  with_type<Types...>(drawn.dtype(), [&](auto zero) {
    using Out = decltype(zero);
    using Real = decltype(real_for<Args>(zero));
    for (const int64 sample : each_sample(drawn.size())) {
      const Args& own = arguments[sample];
      const int64 volume = drawn.volume(sample);
      const uint64 own_key = random_bits(key, streams[sample]);
      Out* target = drawn.data<Out>(sample);
      for (const int64 step : each_element(ceil_div(volume, kStep))) {
        const int64 first = step * kStep, count = lesser<int64>(kStep, volume - first);
        Real values[kStep];
        draw(own, own_key, first, count, values);
        for (int64 at = 0; at < count; ++at) target[first + at] = convert<Out>(values[at]);
      }
    }
  });
}

// Sets each element to draw(sample, the sample's key, the element's number).
template <class... Types, class Draw>
OPDEX_DEVICE void fill_each(Samples drawn, uint64 key, const int64* streams, Draw draw) {
  with_type<Types...>(drawn.dtype(), [&](auto zero) {
    for (const int64 sample : each_sample(drawn.size())) {
      const uint64 own_key = random_bits(key, streams[sample]);
      auto* target = drawn.data<decltype(zero)>(sample);
      for (const int64 at : each_element(drawn.volume(sample))) target[at] = draw(sample, own_key, at);
    }
  });
}

}  // namespace

OPDEX_KERNEL(uniform, Samples drawn, Rows<args::random::Uniform> arguments, uint64 key, const int64* streams) {
  fill<OPDEX_REAL_TYPES>(drawn, arguments, key, streams);
}

OPDEX_KERNEL(normal, Samples drawn, Rows<args::random::Normal> arguments, uint64 key, const int64* streams) {
  fill<OPDEX_REAL_TYPES>(drawn, arguments, key, streams);
}

OPDEX_KERNEL(coin_flip, Samples drawn, Rows<args::random::CoinFlip> arguments, uint64 key, const int64* streams) {
  fill<OPDEX_REAL_TYPES>(drawn, arguments, key, streams);
}

OPDEX_KERNEL(gaussian_noise, Samples drawn, Rows<args::noise::Gaussian> arguments, uint64 key, const int64* streams) {
  fill<float, double>(drawn, arguments, key, streams);
}

OPDEX_KERNEL(beta, Samples drawn, Rows<args::random::Beta> arguments, uint64 key, const int64* streams) {
  fill_each<float, double>(drawn, key, streams, [&](int64 sample, uint64 own_key, int64 at) {
    const auto& own = arguments[sample];
    return draw_beta(RandomStream(random_bits(own_key, at)), own.alpha.as_float(), own.beta.as_float());
  });
}

OPDEX_KERNEL(poisson, Samples drawn, Samples rates, uint64 key, const int64* streams) {
  const bool is_single = rates.dtype() == DType::float32;
  fill_each<float, double>(drawn, key, streams, [&](int64 sample, uint64 own_key, int64 at) {
    const double rate = is_single ? rates.data<float>(sample)[at] : rates.data<double>(sample)[at];
    return draw_poisson(RandomStream(random_bits(own_key, at)), rate);
  });
}

// Numbers in [0, 1).
OPDEX_KERNEL(unit, Samples drawn, uint64 key, const int64* streams) {
  fill_each<float>(drawn, key, streams,
                   [](int64, uint64 own_key, int64 at) { return int32(random_bits(own_key, at) >> 40) * 0x1p-24f; });
}

// Numbers below a sample's count. Its chances are added up in `totals` from its start on, or equal if that is -1.
OPDEX_KERNEL(choice, Samples drawn, const uint64* counts, const double* totals, const int64* starts, uint64 key,
             const int64* streams) {
  const auto pick = [&](int64 sample, uint64 own_key, int64 at) {
    const double unit = random_unit(own_key, at);
    if (starts[sample] < 0) return uint64(unit * counts[sample]);
    const double *sums = totals + starts[sample], drawn_sum = unit * sums[counts[sample] - 1];
    uint64 first = 0;
    for (uint64 rest = counts[sample]; rest > 1; rest -= rest / 2)
      first += sums[first + rest / 2 - 1] <= drawn_sum ? rest / 2 : 0;
    return first;
  };
  fill_each<int8, int16, int32, int64, uint8, uint16, uint32, uint64>(drawn, key, streams, pick);
}
