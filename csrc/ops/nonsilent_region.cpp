#include <opdex/args/nonsilent_region.h>
#include <opdex/body.h>

#include "block.h"

using namespace opdex;

namespace {

template <class T>
OPDEX_VECTORIZED double sum_of_squares(const T* values, int64 count) {
  constexpr int kSums = 16;
  double sums[kSums] = {}, total = 0;
  for (; count >= kSums; values += kSums, count -= kSums) {
    for (int at = 0; at < kSums; ++at) sums[at] += double(values[at]) * double(values[at]);
  }
  for (int64 at = 0; at < count; ++at) total += double(values[at]) * double(values[at]);
  for (const double sum : sums) total += sum;
  return total;
}

// By how much the energy changes as values enter a window, and others may leave it.
template <class T>
OPDEX_VECTORIZED void list_changes(const T* entering, const T* leaving, int64 count, double* changes) {
  for (int64 at = 0; at < count; ++at)
    changes[at] =
        double(entering[at]) * double(entering[at]) - (leaving ? double(leaving[at]) * double(leaving[at]) : 0);
}

// A signal in parts of one window each. A window's energy is its sum of squares.
template <class T>
struct Windows {
  const T* signal;
  int64 size, window;

  // Calls visit(place, energy) for the window that ends at each place of a part, unless none can reach `least`.
  // Each part starts from a new sum, so that rounding from a loud part cannot linger in a quiet one.
  template <class Visit>
  OPDEX_DEVICE void slide(int64 part, double least, Visit visit) const {
    const int64 first = part * window, end = lesser(size, first + window);
    double energy = part ? sum_of_squares(signal + first - window, window) : 0;
    if ((energy + sum_of_squares(signal + first, end - first)) * (1 + 1e-9) < least) return;
    constexpr int64 kStep = kOnGpu ? 1 : 256;
    for (int64 place = first; place < end; place += kStep) {
      double changes[kStep];
      const int64 count = lesser(kStep, end - place);
      list_changes(signal + place, part ? signal + place - window : nullptr, count, changes);
      for (int64 at = 0; at < count; ++at) visit(place + at, energy += changes[at]);
    }
  }

  // Inlined, its result would live across calls, and the compiler would keep it in memory during the loop.
  OPDEX_DEVICE __attribute__((noinline)) double peak(int64 part, double least) const {
    double most = 0;
    slide(part, least, [&](int64, double energy) { most = greater(most, energy); });
    return most;
  }

  OPDEX_DEVICE double loudest() const {
    double most = 0;
    for (const int64 part : each_in_block(ceil_div(size, window))) most = greater(most, peak(part, most));
    // Numbers that are not negative are ordered as their bits are.
    return bit_cast<double>(greatest_in_block(bit_cast<int64>(most)));
  }

  // Returns how many places at the front or the back end only windows that are below the cutoff.
  OPDEX_DEVICE int64 silence(double cutoff, bool is_at_back) const {
    const int64 parts = ceil_div(size, window);
    int64 length = size;
    for (const int64 step : each_in_block(parts)) {
      slide(is_at_back ? parts - 1 - step : step, cutoff, [&](int64 place, double energy) {
        if (!(energy < cutoff)) length = lesser(length, is_at_back ? size - 1 - place : place);
      });
      if (length < size) break;
    }
    return -greatest_in_block(-length);
  }
};

}  // namespace

// Gives each sample its start and its length. On the GPU, it takes one block for each.
OPDEX_KERNEL(nonsilent_region, Samples regions, Rows<args::NonsilentRegion> arguments, Samples signals) {
  with_type<int8, int16, int32, int64, uint8, uint16, uint32, uint64, float, double>(signals.dtype(), [&](auto zero) {
    using T = decltype(zero);
    for (const int64 sample : each_sample(signals.size())) {
      const int64 size = signals.volume(sample);
      const int64 window = lesser(greater<int64>(size, 1), arguments->window_length.as_int());
      const Windows<T> windows{signals.data<T>(sample), size, window};
      const double power = arguments->reference_power.has_value() ? arguments->reference_power->as_float() : 0;
      const double reference = power ? power * double(window) : windows.loudest();
      const double cutoff = reference * pow(10.0, arguments->cutoff_db.as_float() / 10);
      const int64 end = size - windows.silence(cutoff, true);
      const int64 start = end ? greater<int64>(windows.silence(cutoff, false) - window + 1, 0) : 0;
      for (const int64 item : each_in_block(2)) regions.data<int32>(sample)[item] = int32(item ? end - start : start);
    }
  });
}
