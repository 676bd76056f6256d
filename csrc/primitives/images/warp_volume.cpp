#include "warp_volume.h"

#include "places.h"

namespace opdex::images {
namespace {

// Bit 0 of a corner's number is its side across, bit 1 its side down, and bit 2 its side in depth.
constexpr int kCorners = 8;
constexpr int kSpatialAxes[] = {kWidth, kHeight, kDepth};

// The only step that depends on the type of the pixels.
template <class In>
void read_as_floats(const void* pixels, int64 first, const int32* offsets, int count, float* values) {
  const In* const start = static_cast<const In*>(pixels) + first;
  for (int at = 0; at < count; ++at) values[at] = convert<float>(start[offsets[at]]);
}

}  // namespace

bool can_warp_volume(const Stripe& stripe, const Sampling& sampling) {
  const View& source = stripe.job.source;
  for (const int axis : kSpatialAxes) {
    const int64 extent = source.extent[axis];
    if (extent == 0 || extent >= 1 << 23 || extent * std::abs(source.stride[axis]) >= 1 << 29) return false;
  }
  return source.stride[kDepth] && stripe.job.target.extent[kWidth] >= widest_lanes() &&
         sampling.filter == Filter::linear && (sampling.border == Border::constant || sampling.border == Border::edge);
}

void warp_volume(const Stripe& stripe, const float* xs, const float* ys, const float* zs, Border border,
                 const void* fills, RowOrder order, float* values) {
  const View source = stripe.job.source;
  const int64 width = stripe.job.target.extent[kWidth], frame = source.offset(stripe.frame, 0, 0);
  const void* const pixels = reinterpret_cast<const void*>(source.address);
  auto* read = read_as_floats<float>;
  with_pixel_type(stripe.source_type, [&](auto zero) { read = read_as_floats<decltype(zero)>; });
  const Scratch<float> own_fills(source.extent[kChannels]);
  float* const fill_values = own_fills.get();
  const int32 here = 0;
  for (int64 channel = 0; channel < source.extent[kChannels]; ++channel)
    read(fills, channel, &here, 1, fill_values + channel);

  vectorized([=](auto lanes) {
    using Floats = Vector<float, lanes()>;
    using Ints = Vector<int32, lanes()>;
    each_overlapping(width, lanes, [&](int64 first) {
      const float* const coordinates[] = {xs + first, ys + first, zs + first};
      Floats shares[3];
      // A pixel outside, which only a constant border has, is read from a place inside and then replaced.
      Ints offsets[kCorners] = {}, outside[kCorners] = {};
      for (int axis = 0; axis < 3; ++axis) {
        const int32 extent = source.extent[kSpatialAxes[axis]], stride = source.stride[kSpatialAxes[axis]];
        const Pairs<lanes()> pairs(coordinates[axis], extent, border);
        shares[axis] = pairs.share;
        for (int corner = 0; corner < kCorners; ++corner) {
          const Ints index = corner >> axis & 1 ? pairs.after : pairs.before;
          const Ints is_outside = (index | (extent - 1 - index)) >> 31;
          offsets[corner] += (index & ~is_outside) * stride, outside[corner] |= is_outside;
        }
      }
      Ints all_outside = outside[0];
      for (int corner = 1; corner < kCorners; ++corner) all_outside &= outside[corner];
      const bool is_filled = !any_negative(~all_outside);
      alignas(64) int32 places[kCorners * lanes()];
      std::memcpy(places, offsets, sizeof places);
      for (int64 channel = 0; channel < source.extent[kChannels]; ++channel) {
        const Floats fill = fill_values[channel] - Floats{};
        Floats mixed[kCorners] = {fill};
        if (!is_filled) {
          alignas(64) float found[kCorners * lanes()];
          read(pixels, frame + channel * source.stride[kChannels], places, kCorners * lanes, found);
          for (int corner = 0; corner < kCorners; ++corner)
            mixed[corner] = outside[corner] < 0 ? fill : load<Floats>(found + corner * lanes);
          for (int axis = 0; axis < 3; ++axis) {
            for (int at = 0; at < 4 >> axis; ++at)
              mixed[at] = (mixed[2 * at + 1] - mixed[2 * at]) * shares[axis] + mixed[2 * at];
          }
        }
        float* const out = values + first * order.pixel_step + channel * order.channel_step;
        for (int lane = 0; lane < lanes; ++lane) out[lane * order.pixel_step] = mixed[0][lane];
      }
    });
  });
}

}  // namespace opdex::images
