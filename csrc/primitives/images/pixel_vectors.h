// Between rows of interleaved pixels and a vector for each channel.
#pragma once

#include "../vectors.h"
#include "rows.h"

namespace opdex::images {

// Byte `channel` of each lane.
template <class Words>
OPDEX_INLINE auto channel_of(Words pixels, int channel) {
  return to_floats(pixels >> 8 * channel & 255);
}

// AVX-512 takes any byte to any place. AVX2 moves words anywhere, but bytes only within each 16 of them.
template <class Floats>
OPDEX_INLINE void load_forwards(const uint8* row, int64 x, int64 width, Floats (&colors)[3]) {
  constexpr int kLanes = kLanesOf<Floats>;
  using Words = Vector<int32, kLanes>;
  using Bytes = Vector<uint8, 4 * kLanes>;
  // A vector is longer than its pixels. The last ones are read with the bytes before them.
  const bool is_last = 3 * x + 4 * kLanes > 3 * width;
  Words words = load<Words>(row + 3 * x - is_last * kLanes);
  if (__builtin_expect(is_last, false))
    words = shuffled(words, words, [](int at) { return (at + kLanes / 4) % kLanes; });
  if constexpr (kLanes == 16) {
    colors[0] = to_floats(Words(shuffled(Bytes(words), Bytes{}, [](int at) { return at % 4 ? 64 : at / 4 * 3; })));
    colors[1] = to_floats(Words(shuffled(Bytes(words), Bytes{}, [](int at) { return at % 4 ? 64 : at / 4 * 3 + 1; })));
    colors[2] = to_floats(Words(shuffled(Bytes(words), Bytes{}, [](int at) { return at % 4 ? 64 : at / 4 * 3 + 2; })));
  } else {
    const Bytes bytes = Bytes(shuffled(words, words, [](int at) { return at - at / 4; }));
    words = Words(shuffled(bytes, bytes, [](int at) { return at - at % 16 / 4; }));
    for (int channel = 0; channel < 3; ++channel) colors[channel] = channel_of(words, channel);
  }
}

template <int kChannel, class Floats>
OPDEX_INLINE Floats every_third(const float* values) {
  constexpr int kLanes = kLanesOf<Floats>;
  const Floats front = shuffled(load<Floats>(values), load<Floats>(values + kLanes),
                                [](int at) { return (3 * at + kChannel) % (2 * kLanes); });
  return shuffled(front, load<Floats>(values + 2 * kLanes),
                  [](int at) { return 3 * at + kChannel < 2 * kLanes ? at : 3 * at + kChannel - kLanes; });
}

template <class Floats>
OPDEX_INLINE void load_forwards(const float* row, int64 x, int64, Floats (&colors)[3]) {
  row += 3 * x;
  colors[0] = every_third<0, Floats>(row), colors[1] = every_third<1, Floats>(row);
  colors[2] = every_third<2, Floats>(row);
}

// Reads a vector of pixels from `x` on. `row` is pixel 0, which in a mirrored row is the last in memory.
template <class In, class Floats>
OPDEX_INLINE void load_colors(const In* row, bool is_mirrored, int64 x, int64 width, Floats (&colors)[3]) {
  constexpr int kLanes = kLanesOf<Floats>;
  if (!is_mirrored) return load_forwards(row, x, width, colors);
  load_forwards(row - 3 * (width - 1), width - kLanes - x, width, colors);
  for (Floats& color : colors) color = shuffled(color, color, [](int at) { return kLanes - 1 - at; });
}

// Tells whether load_colors can read the source's rows.
inline bool can_load_colors(const Stripe& stripe) {
  const View& view = stripe.job.source;
  return (stripe.source_type == DType::uint8 || stripe.source_type == DType::float32) &&
         order_of(view).pixel_step == 3 && view.extent[kWidth] >= 2 * widest_lanes();
}

// With `has_room`, what follows the pixels may be overwritten, up to a whole vector.
template <class Floats, int kCount>
OPDEX_INLINE void store_colors(uint8* pixels, const Floats (&colors)[kCount], bool has_room) {
  constexpr int kLanes = kLanesOf<Floats>;
  const auto whole = [&](int channel) { return rounded_for_bytes(colors[lesser(channel, kCount - 1)]); };
  auto bytes = packed(whole(0), whole(1), whole(2), whole(3));
  if constexpr (kLanes == 16) {
    bytes =
        shuffled(bytes, bytes, [](int at) { return (at / kCount / 4 * 16 + at % kCount * 4 + at / kCount % 4) % 64; });
  } else {
    bytes =
        shuffled(bytes, bytes, [](int at) { return at / 16 * 16 + (at % 16 % kCount * 4 + at % 16 / kCount) % 16; });
    const auto words = Vector<int32, kLanes>(bytes);
    bytes = decltype(bytes)(shuffled(words, words, [](int at) { return (at / kCount * 4 + at % kCount) % kLanes; }));
  }
  if (kCount == 3 && has_room) return store(pixels, bytes);
  const auto last = bytes;
  std::memcpy(pixels, &last, kCount * kLanes);
}

// Returns vector `kPart` of the three that hold the pixels.
template <int kPart, class Floats>
OPDEX_INLINE Floats interleaved(const Floats (&colors)[3]) {
  constexpr int kLanes = kLanesOf<Floats>, kFirst = kPart * kLanes;
  const Floats two =
      shuffled(colors[0], colors[1], [](int at) { return (kFirst + at) / 3 + (kFirst + at) % 3 % 2 * kLanes; });
  return shuffled(two, colors[2], [](int at) { return (kFirst + at) % 3 < 2 ? at : kLanes + (kFirst + at) / 3; });
}

template <class Floats, int kCount>
OPDEX_INLINE void store_colors(float* pixels, const Floats (&colors)[kCount], bool) {
  if constexpr (kCount == 1) {
    store(pixels, colors[0]);
  } else {
    store(pixels, interleaved<0>(colors)), store(pixels + kLanesOf<Floats>, interleaved<1>(colors));
    store(pixels + 2 * kLanesOf<Floats>, interleaved<2>(colors));
  }
}

}  // namespace opdex::images
