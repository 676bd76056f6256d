// Polyphase resampling: an output is the dot product of some inputs with one row of a bank of weights.
#include <algorithm>
#include <numeric>
#include <vector>

#include "../../primitives/vectors.h"
#include "filter.h"

using namespace opdex;
using namespace opdex::audio;

namespace {

constexpr int64 kMaxExactWeights = 1 << 19, kMinTile = 4096;
// Rows for each sample of the lower rate. Interpolating between them is exact to about 95 dB.
constexpr double kPhaseDensity = 256;

// So many dot products at once hide the latency of their additions.
constexpr int kGroup = 8;
using Sums = Vector<float, kGroup>;

// A row of weights fills whole cache lines.
constexpr int kLineTaps = 16;
struct alignas(kLineTaps * sizeof(float)) Line {
  float weights[kLineTaps];
};

// A row for each phase: the fraction by which an output lies after an input.
struct Bank {
  RateChange change = {};
  // If the rates have a simple ratio, `phases` outputs take `period` inputs, and each has its own row. Otherwise it is
  // 0.
  int64 period, phases;
  int64 taps;
  std::vector<Line> lines;

  const float* row(int64 phase) const { return reinterpret_cast<const float*>(lines.data()) + phase * taps; }
};

OPDEX_VECTORIZED void fill_row(Filter filter, double first, int32 taps, float* __restrict row) {
  for (int32 tap = 0; tap < taps; ++tap) row[tap] = filter.weight(first + tap);
}

// Most data sets have one rate, so each thread keeps its last bank.
const Bank& bank_for(const RateChange& change, const Filter& filter) {
  thread_local Bank bank;
  const RateChange& last = bank.change;
  if (last.old_rate == change.old_rate && last.new_rate == change.new_rate && last.quality == change.quality)
    return bank;
  bank.change = {}, bank.taps = ceil_div(2 * filter.reach, kLineTaps) * kLineTaps;
  bank.period = 0, bank.phases = int64(std::ceil(kPhaseDensity * filter.scale));
  // The factor makes scales such as 1.25 whole.
  const double old = change.old_rate * 64, fresh = change.new_rate * 64;
  if (old == std::floor(old) && fresh == std::floor(fresh) && greater(old, fresh) < 0x1p53) {
    const int64 common = std::gcd(int64(old), int64(fresh));
    if (int64(fresh) / common <= kMaxExactWeights / bank.taps) {
      bank.period = int64(old) / common, bank.phases = int64(fresh) / common;
    }
  }
  bank.lines.resize((bank.phases + 1) * bank.taps / kLineTaps);
  for (int64 phase = 0; phase <= bank.phases; ++phase) {
    fill_row(filter, double(1 - filter.reach) - double(phase) / double(bank.phases), int32(bank.taps),
             reinterpret_cast<float*>(bank.lines.data()) + phase * bank.taps);
  }
  bank.change = change;
  return bank;
}

// weights(at, tap) gives a vector of the weights of inputs[at].
template <class Weights>
OPDEX_INLINE Sums dot_products(const float* const* inputs, int64 taps, Weights weights) {
  using Floats = decltype(weights(0, 0));
  Floats sums[kGroup] = {};
  for (int64 tap = 0; tap < taps; tap += kLanesOf<Floats>) {
#pragma GCC unroll 8
    for (int at = 0; at < kGroup; ++at) sums[at] += weights(at, tap) * load<Floats>(inputs[at] + tap);
  }
  // The sums of neighboring lanes: those of `a`, and then those of `b`.
  const auto pairs = [](Floats a, Floats b) {
    return shuffled(a, b, [](int lane) { return 2 * lane; }) + shuffled(a, b, [](int lane) { return 2 * lane + 1; });
  };
  Floats all = pairs(pairs(pairs(sums[0], sums[1]), pairs(sums[2], sums[3])),
                     pairs(pairs(sums[4], sums[5]), pairs(sums[6], sums[7])));
  if (kLanesOf<Floats> > kGroup) all = pairs(all, all);
  return load<Sums>(&all);
}

// The first output is that of a period. Those that are whole periods apart share their row.
template <class Floats>
void filter_exactly(const Bank& bank, const float* in, int64 count, float* out) {
  const int64 phases = bank.phases, period = bank.period, whole = period / phases, rest = period % phases;
  for (int64 first = 0; first < count; first += kGroup * phases, in += kGroup * period) {
    for (int64 at = first, place = 0, phase = 0; at < lesser(first + phases, count); ++at) {
      const float *row = bank.row(phase), *inputs[kGroup];
      for (int lane = 0; lane < kGroup; ++lane) inputs[lane] = in + place + lane * period;
      const Sums sums = dot_products(inputs, bank.taps, [&](int, int64 tap) { return load<Floats>(row + tap); });
      for (int lane = 0; lane < kGroup; ++lane) out[at + lane * phases] = sums[lane];
      place += whole, phase += rest;
      if (phase >= phases) ++place, phase -= phases;
    }
  }
}

// Each output takes the two rows around its phase. The first lies `offset` after an input.
template <class Floats>
void filter_between(const Bank& bank, const float* in, double offset, double step, int32 count, float* out) {
  const int32 phases = int32(bank.phases), taps = int32(bank.taps);
  int32 places[kMinTile], rows[kMinTile];
  float shares[kMinTile];
  for (int32 at = 0; at < count; ++at) {
    const double center = offset + at * step, phase = (center - int32(center)) * phases;
    const int32 before = lesser(int32(phase), phases - 1);
    places[at] = int32(center), rows[at] = before * taps, shares[at] = float(phase - before);
  }
  for (int32 first = 0; first < count; first += kGroup) {
    const float *weights = bank.row(0), *inputs[kGroup];
    for (int at = 0; at < kGroup; ++at) inputs[at] = in + places[first + at];
    store(out + first, dot_products(inputs, taps, [&](int at, int64 tap) {
            const float* row = weights + rows[first + at] + tap;
            return load<Floats>(row) + shares[first + at] * (load<Floats>(row + taps) - load<Floats>(row));
          }));
  }
}

// Reads one channel from a place on. There is silence before and after the waveform.
void read_channel(Samples waves, int64 sample, int64 channel, int64 start, std::vector<float>& in) {
  const int64 channels = waves.stride(sample, 0), end = lesser(start + int64(in.size()), waves.shape(sample)[0]);
  std::fill(in.begin(), in.end(), 0.0f);
  with_type<OPDEX_WAVE_TYPES>(waves.dtype(), [&](auto zero) {
    const auto* wave = waves.data<decltype(zero)>(sample) + channel;
    const auto read = [&](auto step) {
      for (int64 at = greater<int64>(start, 0); at < end; ++at) in[at - start] = to_unit(wave[at * step]);
    };
    channels == 1 ? read(1) : read(channels);
  });
}

}  // namespace

OPDEX_KERNEL(resample_audio, Samples output, Samples waves, const RateChange* changes, const float* curve) {
  for (const int64 sample : each_sample(output.size())) {
    const RateChange& change = changes[sample];
    if (change.old_rate == change.new_rate || output.volume(sample) == 0) {
      keep_rate(output, waves, sample, change.white);
      continue;
    }
    const Filter filter(change, curve);
    const Bank& bank = bank_for(change, filter);
    // The filters compute whole groups, and a tile's inputs stay in the cache.
    const int64 group = kGroup * (bank.period ? bank.phases : 1), tile = ceil_div(kMinTile, group) * group;
    const int64 length = output.shape(sample)[0], channels = output.stride(sample, 0);
    std::vector<float> in, out;
    for (const int64 number : each_element(ceil_div(length, tile))) {
      const int64 first = number * tile, count = lesser(tile, length - first);
      const double center = bank.period ? double(first / bank.phases * bank.period) : double(first) * filter.step;
      out.resize(ceil_div(count, group) * group);
      in.resize(int64(double(out.size()) * filter.step) + 2 + bank.taps);
      for (int64 channel = 0; channel < channels; ++channel) {
        read_channel(waves, sample, channel, int64(center) - filter.reach + 1, in);
        vectorized([&](auto lanes) {
          using Floats = Vector<float, greater(lanes(), kGroup)>;
          if (bank.period) return filter_exactly<Floats>(bank, in.data(), count, out.data());
          filter_between<Floats>(bank, in.data(), center - std::floor(center), filter.step, out.size(), out.data());
        });
        with_type<OPDEX_WAVE_TYPES>(output.dtype(), [&](auto zero) {
          auto* result = output.data<decltype(zero)>(sample) + first * channels + channel;
          const auto write = [&](auto step) {
            for (int64 at = 0; at < count; ++at) result[at * step] = from_unit<decltype(zero)>(out[at], change.white);
          };
          channels == 1 ? write(1) : write(channels);
        });
      }
    }
  }
}
