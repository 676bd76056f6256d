// Where a vector of points lies among the pixels of a flat image.
#pragma once

#include "../vectors.h"
#include "kernels.h"

namespace opdex::images {

// A slanted line changes rows too often for the processor to foresee. The next lines mostly pass just below.
constexpr int kRowsAhead = 4;

// Tells whether a stripe has a vector of pixels in a row, and a flat source whose places fit in a lane.
inline bool fits_lanes(const Stripe& stripe) {
  const View& source = stripe.job.source;
  const int64 width = source.extent[kWidth], height = source.extent[kHeight];
  return !source.stride[kDepth] && stripe.job.target.extent[kWidth] >= widest_lanes() && height > 0 && width >= 4 &&
         greater(width, height) < 1 << 23 && height * source.stride[kHeight] < 1 << 29;
}

// The channels of a flat image that lie side by side.
template <class In>
struct Plane {
  const In *pixels, *fills;
  int32 width, height, step, stride;
  Border border;

  Plane(const Stripe& stripe, int64 channel, Border border, const void* fills)
      : pixels(reinterpret_cast<const In*>(stripe.source_row(0, channel))),
        fills(static_cast<const In*>(fills) + channel),
        width(stripe.job.source.extent[kWidth]),
        height(stripe.job.source.extent[kHeight]),
        step(stripe.job.source.stride[kWidth]),
        stride(stripe.job.source.stride[kHeight]),
        border(border) {}
};

// The pixels on both sides of some coordinates, and how far past the first those are.
template <int kLanes>
struct Pairs {
  using Floats = Vector<float, kLanes>;
  Vector<int32, kLanes> before, after;
  Floats share;

  // Far coordinates move to just outside or, where the edge is repeated, onto it.
  OPDEX_INLINE Pairs(const float* coordinates, int32 extent, Border border) {
    const bool is_edge = border == Border::edge;
    const Floats lowest = Floats{} + (is_edge ? 0.0f : -2.0f), highest = Floats{} + float(extent - is_edge);
    const Floats held = lesser(greater(lowest, load<Floats>(coordinates) - 0.5f), highest);
    before = __builtin_convertvector(held, decltype(before));
    before += to_floats(before) > held;
    share = held - to_floats(before);
    // A neighbor of weight 0 must not count, since it may be NaN.
    after = before - (share > 0);
  }
};

// The four pixels around each of some points.
template <int kLanes>
struct Places {
  Pairs<kLanes> x, y;
  // Where the left ones are in the plane, if they are inside.
  Vector<int32, kLanes> top, bottom;

  template <class In>
  OPDEX_INLINE Places(const Plane<In>& plane, const float* xs, const float* ys)
      : x(xs, plane.width, plane.border), y(ys, plane.height, plane.border) {
    top = y.before * plane.stride + x.before * plane.step;
    bottom = y.share > 0 ? top + plane.stride : top;
  }

  // Tells whether all are inside, and `count` values can be read from each left one on.
  template <class In>
  OPDEX_INLINE bool are_inside(const Plane<In>& plane, int32 count) const {
    return !any_negative(x.before | y.before | (plane.width - 1 - x.after) | (plane.height - 1 - y.after) |
                         (plane.height * plane.stride - count - bottom));
  }

  template <class In>
  OPDEX_INLINE bool are_filled(const Plane<In>& plane) const {
    return plane.border == Border::constant &&
           !any_negative(~(x.after | y.after | (plane.width - 1 - x.before) | (plane.height - 1 - y.before)));
  }

  template <class In>
  OPDEX_INLINE void prefetch(const Plane<In>& plane) const {
    for (int lane = 0; lane < kLanes; lane += 16 / sizeof(In))
      __builtin_prefetch(plane.pixels + top[lane] + kRowsAhead * plane.stride);
  }
};

}  // namespace opdex::images
