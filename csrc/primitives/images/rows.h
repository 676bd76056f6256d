// Kernels compute on rows of floats. Reading and writing those apart keeps pairs of types out of the templates.
#pragma once

#include <memory>
#include <vector>

#include "../move/convert.h"
#include "kernels.h"

namespace opdex::images {

// Where the values of a row of floats are: channel by channel, or pixel by pixel.
struct RowOrder {
  int64 pixel_step, channel_step;
};

// Returns the order in which a view's row is one piece of memory, forwards or backwards, or else channel by channel.
inline RowOrder order_of(const View& view) {
  const int64 channels = view.extent[kChannels];
  if (view.stride[kChannels] == 1 && std::abs(view.stride[kWidth]) == channels) return {channels, 1};
  return {1, view.extent[kWidth]};
}

void read_row(const Stripe& stripe, int64 row, RowOrder order, float* values);

// Copies `count` pixels of `bytes` each, by their indices. A negative one stands for `fill`.
// The next call will read about `ahead` bytes further on.
void pick_pixels(const char* from, int64 from_step, const int32* indices, int64 count, int64 bytes, char* to,
                 int64 to_step, int64 ahead = 0, const char* fill = nullptr);

// Asks for memory that is needed soon. A kernel that goes through a row in several passes would else wait in one of
// them.
inline void prefetch_run(const char* first, int64 bytes) {
  for (int64 at = 0; at < bytes; at += 64) __builtin_prefetch(first + at);
}

// Memory that is not cleared, and starts on a cache line.
template <class T>
struct Scratch : std::unique_ptr<T[], void (*)(void*)> {
  static constexpr std::align_val_t kLine{64};
  explicit Scratch(int64 count)
      : Scratch::unique_ptr(static_cast<T*>(::operator new(count * sizeof(T), kLine)),
                            [](void* values) { ::operator delete(values, kLine); }) {}
};

class RowWriter {
 public:
  RowWriter(const Stripe& stripe, const Affine* affine, bool through_uint8 = false);
  void prefetch(int64 row) const;
  // `values` is in `order`, and is changed.
  void write(int64 row, float* values) const;

  const RowOrder order;
  const int64 length;

 private:
  const Stripe& stripe_;
  const bool through_uint8_;
  const Converter convert_;
  const Affine* const affine_;
  // Where channels lie side by side: a row each of means, gains and shifts.
  std::vector<float> affine_rows_;
  // A row in the target's type, on its way to a target with gaps.
  mutable std::vector<char> staged_;
};

}  // namespace opdex::images
