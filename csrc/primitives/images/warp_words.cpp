#include "warp_words.h"

#include "pixel_vectors.h"
#include "places.h"

namespace opdex::images {
namespace {

constexpr int kPiece = 256;

// For each point, the bytes of its left pixel and then those of its right one.
template <int kBytes>
using Pair = std::conditional_t<kBytes == 1, uint32, uint64>;

// Reads the pairs of a vector of points, of which any may be outside.
template <int kBytes, class In, int kLanes>
OPDEX_INLINE void read_anywhere(const Plane<In>& plane, const Pairs<kLanes>& x, Vector<int32, kLanes> rows,
                                Pair<kBytes>* pairs) {
  using Ints = Vector<int32, kLanes>;
  for (int side = 0; side < 2; ++side) {
    // Only a constant border has points outside.
    const Ints columns = side ? x.after : x.before;
    const Ints is_outside = (columns | rows | (plane.width - 1 - columns) | (plane.height - 1 - rows)) >> 31;
    int32 indices[kLanes];
    store(indices, (rows * plane.width + columns) | is_outside);
    pick_pixels(reinterpret_cast<const char*>(plane.pixels), kBytes, indices, kLanes, kBytes,
                reinterpret_cast<char*>(pairs) + side * kBytes, sizeof *pairs, 0,
                reinterpret_cast<const char*>(plane.fills));
  }
}

template <int kBytes, class Words>
OPDEX_INLINE void split(const Pair<kBytes>* pairs, Words& left, Words& right) {
  if constexpr (kBytes == 1) {
    left = load<Words>(pairs), right = left >> 8;
  } else {
    using Wide = Vector<uint64, kLanesOf<Words> / 2>;
    const Wide low = load<Wide>(pairs), high = load<Wide>(pairs + kLanesOf<Wide>);
    const auto even = [](int at) { return 2 * at; };
    left = shuffled(Words(low), Words(high), even);
    right = shuffled(Words(low >> 8 * kBytes), Words(high >> 8 * kBytes), even);
  }
}

// Finds the pixels, reads them and blends them. In one loop, each of these steps would wait for the one before.
template <int kCount, class In>
void warp_plane(const Plane<In> plane, const float* xs, const float* ys, int64 width, In* out) {
  constexpr int kBytes = kCount * sizeof(In);
  Pair<kBytes> fill = 0;
  std::memcpy(&fill, plane.fills, kBytes), fill |= fill << 8 * kBytes;
  vectorized([=](auto lanes) {
    using Floats = Vector<float, lanes()>;
    using Words = Vector<int32, lanes()>;
    for (int64 left = 0; left < width; left += kPiece) {
      const int count = lesser<int64>(kPiece, width - left);
      const auto first = [&](int at) { return lesser(left + at, width - lanes); };
      alignas(64) uint32 offsets[2][kPiece];
      alignas(64) Pair<kBytes> pairs[2][kPiece];
      alignas(64) float across[kPiece], down[kPiece];
      bool is_inside[kPiece];
      for (int at = 0; at < count; at += lanes) {
        const Places<lanes()> places(plane, xs + first(at), ys + first(at));
        store(offsets[0] + at, places.top), store(offsets[1] + at, places.bottom);
        store(across + at, places.x.share), store(down + at, places.y.share);
        is_inside[at] = places.are_inside(plane, sizeof fill / sizeof(In));
        if (is_inside[at]) {
          places.prefetch(plane);
        } else if (places.are_filled(plane)) {
          for (int lane = 0; lane < lanes; ++lane) pairs[0][at + lane] = pairs[1][at + lane] = fill;
        } else {
          read_anywhere<kBytes>(plane, places.x, places.y.before, pairs[0] + at);
          read_anywhere<kBytes>(plane, places.x, places.y.after, pairs[1] + at);
        }
      }
      for (int at = 0; at < count; at += lanes) {
        for (int row = 0; is_inside[at] && row < 2; ++row) {
          for (int lane = 0; lane < lanes; ++lane)
            pairs[row][at + lane] = hidden(load<Pair<kBytes>>(plane.pixels + offsets[row][at + lane]));
        }
      }
      for (int at = 0; at < count; at += lanes) {
        const Floats x = load<Floats>(across + at), y = load<Floats>(down + at);
        Words corners[4];
        split<kBytes>(pairs[0] + at, corners[0], corners[1]), split<kBytes>(pairs[1] + at, corners[2], corners[3]);
        if (kIsFloat<In>) corners[1] = x > 0 ? corners[1] : corners[0], corners[3] = x > 0 ? corners[3] : corners[2];
        Floats mixed[kCount];
        for (int channel = 0; channel < kCount; ++channel) {
          Floats values[4];
          for (int corner = 0; corner < 4; ++corner)
            values[corner] = kIsFloat<In> ? Floats(corners[corner]) : channel_of(corners[corner], channel);
          const Floats upper = (values[1] - values[0]) * x + values[0], lower = (values[3] - values[2]) * x + values[2];
          mixed[channel] = (lower - upper) * y + upper;
        }
        store_colors(out + first(at) * kCount, mixed, left + at + 2 * lanes <= width);
      }
    }
  });
}

}  // namespace

bool can_warp_words(const Stripe& stripe, const Sampling& sampling) {
  const int64 step = stripe.job.source.stride[kWidth];
  const bool fits = stripe.source_type == DType::uint8 ? step == 1 || step == 3 || step == 4
                                                       : stripe.source_type == DType::float32 && step == 1;
  return fits && stripe.target_type == stripe.source_type && fits_lanes(stripe) && sampling.filter == Filter::linear &&
         (sampling.border == Border::constant || sampling.border == Border::edge);
}

void warp_words(const Stripe& stripe, int64 row, const float* xs, const float* ys, Border border, const void* fills) {
  const int64 step = stripe.job.source.stride[kWidth], width = stripe.job.target.extent[kWidth];
  for (int64 channel = 0; channel < stripe.job.source.extent[kChannels]; channel += step) {
    char* const out = stripe.target_row(row, channel);
    if (stripe.source_type == DType::float32) {
      warp_plane<1>(Plane<float>(stripe, channel, border, fills), xs, ys, width, reinterpret_cast<float*>(out));
    } else {
      const auto warp = step == 1 ? warp_plane<1, uint8> : step == 3 ? warp_plane<3, uint8> : warp_plane<4, uint8>;
      warp({stripe, channel, border, fills}, xs, ys, width, reinterpret_cast<uint8*>(out));
    }
  }
}

}  // namespace opdex::images
