// The spectra of real windows. An even size goes through a complex transform of half the size.
#include <opdex/body.h>

#include <vector>

#include "fft.h"
#include "framing.h"

using namespace opdex;
using namespace opdex::audio;

namespace {

constexpr int kMostLanes = 16;

// Turns as many rows at a time as a vector has lanes into their powers, or the roots of those.
class Spectra {
 public:
  const int lanes = widest_lanes();
  const float* rows[kMostLanes];

  // Lane i of a bin gets that of rows[i], whose first `length` values count. The bins are `bin_step` apart.
  void compute(const Transform& plan, const complex64* factors, const float* window, int64 length, bool takes_root,
               float* bins, int64 bin_step) {
    const int64 size = plan.real_size, half = size / 2;
    const bool halves = size % 2 == 0;
    memory_.resize(2 * plan.padded_size);
    int64 offsets[kMostLanes];
    for (int lane = 0; lane < lanes; ++lane) offsets[lane] = bit_cast<int64>(rows[lane]) - bit_cast<int64>(rows[0]);
    transpose_items({reinterpret_cast<const char*>(rows[0]), 0, offsets}, reinterpret_cast<char*>(memory_.data()),
                    (halves ? 1 : 2) * lanes * sizeof(float), length, lanes, sizeof(float));
    // The processor's own prefetching follows neither so many short rows, nor bins that are far apart.
    const float* next_rows = rows[lanes - 1] + length;
    vectorized([=, &plan, memory = memory_.data()](auto lanes) {
      using Floats = Vector<float, lanes()>;
      auto* data = reinterpret_cast<Complexes<lanes()>*>(memory);
      for (int64 at = 0; at < size; ++at) {
        __builtin_prefetch(next_rows + at * lanes / 2, 0, 2);
        Floats& values = halves ? reinterpret_cast<Floats*>(data)[at] : data[at].re;
        values = at >= length ? Floats{} : window ? values * window[at] : values;
        if (!halves) data[at].im = Floats{};
      }
      const auto* spectrum = fft(plan, factors, data, data + plan.padded_size);
      for (int64 bin = 0; bin <= half; ++bin) {
        auto value = spectrum[halves && bin == half ? 0 : bin];
        if (halves) {
          const auto mirror = spectrum[bin ? half - bin : 0].conjugate();
          value = (value + mirror + (value - mirror).times_minus_i() * factors[plan.real_roots + bin]) * 0.5f;
        }
        __builtin_prefetch(bins + bin * bin_step + 2 * lanes, 1, 2);
        store(bins + bin * bin_step, value.re * value.re + value.im * value.im);
        for (int lane = 0; takes_root && lane < lanes; ++lane)
          bins[bin * bin_step + lane] = std::sqrt(bins[bin * bin_step + lane]);
      }
    });
  }

 private:
  struct alignas(kMostLanes * sizeof(float)) Room {
    float values[2 * kMostLanes];
  };
  std::vector<Room> memory_;
};

// Turns `count` lanes of each bin, from `first` on, into rows.
void store_rows(const std::vector<float>& powers, int lanes, int64 first, int64 count, int64 bins, float* rows) {
  transpose_items({reinterpret_cast<const char*>(powers.data() + first), lanes * int64(sizeof(float))},
                  reinterpret_cast<char*>(rows), bins * sizeof(float), count, bins, sizeof(float));
}

}  // namespace

OPDEX_KERNEL(spectrogram, Samples output, Rows<args::Spectrogram> arguments, Samples signals, const float* window,
             const params::Transform* transform, const complex64* factors) {
  const Framing framing(arguments[0]);
  const bool is_time_major = arguments->layout == args::Spectrogram::Layout::tf;
  Spectra spectra;
  const int64 bins = transform->real_size / 2 + 1, lanes = spectra.lanes;
  std::vector<float> edges(lanes * framing.length), powers(lanes * bins);
  for (const int64 sample : each_sample(output.size())) {
    const int64 windows = output.shape(sample)[!is_time_major], length = signals.volume(sample);
    const float* signal = signals.data<float>(sample);
    for (const int64 group : each_element(ceil_div(windows, lanes))) {
      const int64 first = group * lanes, count = lesser(lanes, windows - first);
      for (int64 lane = 0; lane < count; ++lane) {
        const int64 start = framing.start(first + lane);
        float* edge = &edges[lane * framing.length];
        const bool is_inside = start >= 0 && start + framing.length <= length;
        for (int64 at = 0; !is_inside && at < framing.length; ++at) edge[at] = framing.read(signal, length, start + at);
        spectra.rows[lane] = is_inside ? signal + start : edge;
      }
      std::fill(spectra.rows + count, spectra.rows + lanes, spectra.rows[0]);
      float* target = output.data<float>(sample) + first * (is_time_major ? bins : 1);
      const bool is_direct = !is_time_major && count == lanes;
      spectra.compute(*transform, factors, window, framing.length, arguments->power.as_int() == 1,
                      is_direct ? target : powers.data(), is_direct ? windows : lanes);
      if (is_time_major) {
        store_rows(powers, lanes, 0, count, bins, target);
      } else if (!is_direct) {
        copy_items(reinterpret_cast<char*>(powers.data()), lanes * sizeof(float), reinterpret_cast<char*>(target),
                   windows * sizeof(float), bins, count * sizeof(float));
      }
    }
  }
}

// The rows of the whole batch are numbered in turn, from firsts[s] on for sample s, and several share a vector.
// Sample s has the transform transforms[s], whose factors start at starts[s].
OPDEX_KERNEL(power_spectrum, Samples output, Samples signals, const int64* firsts, const params::Transform* transforms,
             const int64* starts, const complex64* all_factors, int64 power) {
  const int axis = signals.ndim() - 1;
  Spectra spectra;
  const int lanes = spectra.lanes;
  std::vector<float> padded, powers;
  for (const int64 leader : each_sample(output.size())) {
    const int64 first_group = ceil_div(firsts[leader], lanes);
    for (const int64 group : each_element(ceil_div(firsts[leader + 1], lanes) - first_group)) {
      int64 row = (first_group + group) * lanes, sample = leader;
      const auto owner = [&] {
        while (row >= firsts[sample + 1]) ++sample;
        return sample;
      };
      for (const int64 end = lesser(row + lanes, firsts[output.size()]); row < end;) {
        const Transform& transform = transforms[owner()];
        const complex64* factors = all_factors + starts[sample];
        const int64 size = transform.real_size, bins = size / 2 + 1;
        padded.resize(lanes * size), powers.resize(lanes * bins);
        float* results[kMostLanes];
        int count = 0;
        for (; row < end && transforms[owner()].real_size == size; ++row, ++count) {
          const int64 length = signals.shape(sample)[axis];
          const float* signal = signals.data<float>(sample) + (row - firsts[sample]) * length;
          float* copy = &padded[count * size];
          if (length < size) std::fill(std::copy_n(signal, length, copy), copy + size, 0.0f);
          spectra.rows[count] = length < size ? copy : signal;
          results[count] = output.data<float>(sample) + (row - firsts[sample]) * bins;
        }
        std::fill(spectra.rows + count, spectra.rows + lanes, spectra.rows[0]);
        spectra.compute(transform, factors, nullptr, size, power == 1, powers.data(), lanes);
        // Neighboring rows of the output are stored together.
        for (int first = 0, next = 1; first < count; first = next++) {
          while (next < count && results[next] == results[next - 1] + bins) ++next;
          store_rows(powers, lanes, first, next - first, bins, results[first]);
        }
      }
    }
  }
}
