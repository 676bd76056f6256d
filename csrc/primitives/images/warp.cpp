#include "sampling.h"

#include "places.h"
#include "rows.h"
#include "warp_volume.h"
#include "warp_words.h"

namespace opdex::images {
namespace {

// The points in the source that one row of the target comes from.
struct Line {
  const float *x, *y, *z;
  int64 width;

  Line part(int64 first, int64 count) const { return {x + first, y + first, z + first, count}; }
};

void trace(const Matrix matrix, bool is_projective, float y, float z, int32 width, float* xs, float* ys, float* zs) {
  vectorized([=](auto) {
#pragma GCC ivdep
    for (int32 x = 0; x < width; ++x) {
      const Point point = point_of(matrix, is_projective, float(x) + 0.5f, y, z);
      xs[x] = point.x, ys[x] = point.y, zs[x] = point.z;
    }
  });
}

// Numbers the pixels of a flat image that the points lie in. -1 stands for the fill value.
void find_nearest(const Line line, int32 width, int32 height, bool has_fill, int32* indices) {
  vectorized([=](auto lanes) {
    using Floats = Vector<float, lanes()>;
    using Ints = Vector<int32, lanes()>;
    const Floats lowest = Floats{} + hidden(0.0f), right = Floats{} + std::nextafter(float(width), 0.0f),
                 bottom = Floats{} + std::nextafter(float(height), 0.0f);
    each_overlapping(line.width, lanes, [&](int64 at) {
      // Adding 0 turns -0 into 0, so that a point is inside if holding it there changes no bit.
      const Floats x = load<Floats>(line.x + at) + 0.0f, y = load<Floats>(line.y + at) + 0.0f;
      const Floats column = lesser(greater(lowest, x), right), row = lesser(greater(lowest, y), bottom);
      const Ints index = __builtin_convertvector(row, Ints) * width + __builtin_convertvector(column, Ints);
      store(indices + at, has_fill ? (((Ints(column) ^ Ints(x)) | (Ints(row) ^ Ints(y))) == 0 ? index : -1) : index);
    });
  });
}

template <class In>
void copy_nearest(const Sampler<In> sampler, const Line line, RowOrder order, In* out) {
  for (int64 x = 0; x < line.width; ++x, out += order.pixel_step) {
    sampler.nearest({line.x[x], line.y[x], line.z[x]},
                    [&](int64 channel, In value) { out[channel * order.channel_step] = value; });
  }
}

template <class In>
OPDEX_VECTORIZED __attribute__((noinline)) void sample(const Sampler<In>& shared, const Line line, RowOrder order,
                                                       float* __restrict values) {
  const Sampler<In> sampler = shared;
  for (int64 x = 0; x < line.width; ++x, values += order.pixel_step) {
    sampler.at({line.x[x], line.y[x], line.z[x]},
               [&](int64 channel, auto value) { values[channel * order.channel_step] = convert<float>(value); });
  }
}

template <class In>
OPDEX_INLINE Vector<float, 4> four_values(const In* pixel) {
  return __builtin_convertvector(load<Vector<In, 4>>(pixel), Vector<float, 4>);
}

// The `Places` of a vector of points, in memory.
struct Corners {
  enum { kInside, kFilled, kElsewhere } where;
  uint32 top[16], bottom[16], right[16];
  float across[16], down[16];
};

// Serves planes of any type, since it reads no pixel.
void find_corners(const Plane<char> plane, const Line line, Corners* corners) {
  vectorized([=](auto lanes) {
    for (int64 next = 0; next < line.width; next += lanes) {
      const int64 first = lesser(next, line.width - lanes);
      const Places<lanes()> places(plane, line.x + first, line.y + first);
      Corners& own = corners[next / lanes];
      own.where = places.are_inside(plane, 2 * plane.step + 3) ? Corners::kInside
                  : places.are_filled(plane)                   ? Corners::kFilled
                                                               : Corners::kElsewhere;
      store(own.top, places.top), store(own.bottom, places.bottom), store(own.right, (places.x.share > 0) & plane.step);
      store(own.across, places.x.share), store(own.down, places.y.share);
    }
  });
}

// As `sample` with a linear filter, but four channels at once wherever a vector of points is inside a flat image.
// Each store runs over into the next pixel's place, so `values` has room for three more.
template <class In>
OPDEX_VECTORIZED void blend(const Sampler<In>& sampler, const Line line, const Corners* corners, float* values) {
  const In* const pixels = sampler.pixels;
  const int64 step = sampler.stride[kWidth], ahead = kRowsAhead * sampler.stride[kHeight], lanes = widest_lanes();
  for (int64 next = 0; next < line.width; next += lanes, ++corners) {
    const int64 first = lesser(next, line.width - lanes);
    float* const out = values + first * step;
    if (corners->where == Corners::kElsewhere) sample(sampler, line.part(first, lanes), {step, 1}, out);
    for (int64 at = 0; corners->where == Corners::kFilled && at < step; ++at) {
      for (int lane = 0; lane < lanes; ++lane) out[lane * step + at] = sampler.fills[at];
    }
    if (corners->where != Corners::kInside) continue;
    for (int lane = 0; lane < lanes; ++lane) {
      const In *top = pixels + corners->top[lane], *bottom = pixels + corners->bottom[lane];
      const uint32 right = corners->right[lane];
      const float across = corners->across[lane], down = corners->down[lane];
      __builtin_prefetch(top + ahead);
      for (int64 at = 0; at < step; at += 4) {
        const auto top_left = four_values(top + at), bottom_left = four_values(bottom + at);
        const auto upper = (four_values(top + right + at) - top_left) * across + top_left;
        const auto lower = (four_values(bottom + right + at) - bottom_left) * across + bottom_left;
        store(out + lane * step + at, (lower - upper) * down + upper);
      }
    }
  }
}

template <class In>
void sample_row(const Stripe& stripe, const Sampler<In>& sampler, const Line& line, RowOrder order, Corners* corners,
                float* values) {
  if (can_warp_volume(stripe, sampler.sampling))
    return warp_volume(stripe, line.x, line.y, line.z, sampler.sampling.border, sampler.fills, order, values);
  if constexpr (!kSame<In, float16>) {
    if (sampler.sampling.filter == Filter::linear && fits_lanes(stripe)) {
      find_corners({stripe, 0, sampler.sampling.border, sampler.fills}, line, corners);
      for (int64 channel = 0; channel < sampler.extent[kChannels]; channel += order.pixel_step) {
        Sampler<In> plane = sampler;
        plane.pixels += channel * sampler.stride[kChannels], plane.fills += channel;
        plane.extent[kChannels] = order.pixel_step;
        blend(plane, line, corners, values + channel * order.channel_step);
      }
      return;
    }
  }
  sample(sampler, line, order, values);
}

void pick_row(const Stripe& stripe, int64 row, const Line& line, Border border, const char* fills, int32* indices) {
  const View& source = stripe.job.source;
  const int64 size = size_of(stripe.source_type), step = source.stride[kWidth], bytes = step * size;
  find_nearest(line, source.extent[kWidth], source.extent[kHeight], border == Border::constant, indices);
  for (int64 channel = 0; channel < source.extent[kChannels]; channel += step) {
    pick_pixels(stripe.source_row(0, channel), bytes, indices, line.width, bytes, stripe.target_row(row, channel),
                bytes, kRowsAhead * source.stride[kHeight] * size, fills + channel * size);
  }
}

}  // namespace

void warp_rows(const Stripe& stripe, const Mapping& mapping, const Sampling& sampling, const void* fills) {
  const View& target = stripe.job.target;
  const int64 width = target.extent[kWidth];
  const RowWriter writer(stripe, nullptr);
  // Tracing whole vectors leaves no rest to do one by one.
  const int64 traced = ceil_div(width, widest_lanes()) * widest_lanes();
  const Scratch<float> values(writer.length + 3), points(3 * traced);
  float *xs = points.get(), *ys = xs + traced, *zs = ys + traced;
  const bool is_words = can_warp_words(stripe, sampling);
  // Not through floats, which would change large labels.
  const bool is_copy = sampling.filter == Filter::nearest && stripe.target_type == stripe.source_type;
  const bool can_pick =
      is_copy && fits_lanes(stripe) && (sampling.border == Border::constant || sampling.border == Border::edge);
  const Scratch<int32> indices(width);
  const Scratch<Corners> corners(traced / widest_lanes());
  for (int64 row = stripe.begin; row < stripe.end; ++row) {
    if (mapping.matrix)
      trace(*mapping.matrix, sampling.is_projective, row + 0.5f, stripe.slice + 0.5f, traced, xs, ys, zs);
    const Line line =
        mapping.matrix ? Line{xs, ys, zs, width} : Line{mapping.xs + row * width, mapping.ys + row * width, zs, width};
    if (is_words) {
      warp_words(stripe, row, line.x, line.y, sampling.border, fills);
      continue;
    }
    if (can_pick) {
      pick_row(stripe, row, line, sampling.border, static_cast<const char*>(fills), indices.get());
      continue;
    }
    with_pixel_type(stripe.source_type, [&](auto zero) {
      using In = decltype(zero);
      const Sampler<In> sampler(stripe.job.source, stripe.frame, sampling, static_cast<const In*>(fills));
      if (is_copy) {
        const RowOrder strides{target.stride[kWidth], target.stride[kChannels]};
        copy_nearest(sampler, line, strides, target.row<In>(stripe.frame, stripe.slice, row));
      } else {
        writer.prefetch(row);
        sample_row(stripe, sampler, line, writer.order, corners.get(), values.get());
        writer.write(row, values.get());
      }
    });
  }
}

}  // namespace opdex::images
