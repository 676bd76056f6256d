#include <opdex/args/params-Mosaic.h>

#include "../primitives/move/job.h"
#include "runs.h"

using namespace opdex;
using params::Demosaicing;
using params::Mosaic;

template <class T>
static OPDEX_INLINE T distance(T a, T b) {
  return greater(a, b) - lesser(a, b);
}

// Makes pixels from three runs that start `gap` apart.
template <class T>
static OPDEX_INLINE void interleave(const T* __restrict runs, int64 gap, int64 count, T* __restrict pixels) {
  for (int64 at = 0; at < count; ++at) {
    for (int channel = 0; channel < 3; ++channel) pixels[3 * at + channel] = runs[channel * gap + at];
  }
}

// The five rows around a pixel, and its five columns.
template <class T>
struct Cross {
  const T* rows[5];
  int64 columns[5];
  OPDEX_INLINE T operator()(int down, int right) const { return rows[2 + down][columns[2 + right]]; }
};

// `Sum` is twice as wide as T. The narrower each step is, the more pixels fit in a vector.
template <Demosaicing kMethod, class Sum, class T>
static OPDEX_INLINE void make_pixel(const Cross<T>& at, bool is_green, bool is_red_row, T* __restrict out, int gap) {
  // OpenCV rounds its means, and NPP drops their fractions.
  constexpr int kUp = kMethod != Demosaicing::default_npp;
  const T own = at(0, 0), across = (at(0, -1) + at(0, 1) + kUp) >> 1, down = (at(-1, 0) + at(1, 0) + kUp) >> 1;
  const T corners = Sum(at(-1, -1) + at(-1, 1) + at(1, -1) + at(1, 1) + 2 * kUp) >> 2;
  T green = Sum(at(0, -1) + at(0, 1) + at(-1, 0) + at(1, 0) + 2 * kUp) >> 2;
  if constexpr (kMethod == Demosaicing::edgeaware_ocv) {
    green = distance(at(0, -1), at(0, 1)) > distance(at(-1, 0), at(1, 0)) ? down : across;
  } else if constexpr (kMethod == Demosaicing::default_npp) {
    const T sideways = distance<T>(own, (at(0, -2) + at(0, 2)) >> 1);
    const T upright = distance<T>(own, (at(-2, 0) + at(2, 0)) >> 1);
    green = sideways < upright ? across : sideways > upright ? down : green;
  }
  const T of_row = is_green ? across : own, other = is_green ? down : corners;
  green = is_green ? own : green;
  if constexpr (kMethod == Demosaicing::gray_ocv) {
    constexpr Sum kOne = kHighest<T> + 1, kRed = 0.299 * kOne + 0.5, kBlue = 0.114 * kOne + 0.5;
    const Sum row_weight = is_red_row ? kRed : kBlue, other_weight = kRed + kBlue - row_weight;
    *out = Sum(of_row * row_weight + other * other_weight + green * (kOne - kRed - kBlue) + kOne / 2) / kOne;
  } else {
    out[0] = is_red_row ? of_row : other, out[gap] = green, out[2 * gap] = is_red_row ? other : of_row;
  }
}

template <Demosaicing kMethod, class Sum, class T>
static OPDEX_DEVICE void make_row(const T* frame, const Planes planes, const Mosaic mosaic, int64 y, int64 begin,
                                  int64 end, T* __restrict out) {
  constexpr int kChannels = kMethod == Demosaicing::gray_ocv ? 1 : 3;
  // OpenCV gives the outermost pixels the colors of their neighbors.
  const auto moved = [](int64 place, int64 extent) {
    return kMethod == Demosaicing::default_npp || extent < 3 ? place : lesser(greater<int64>(place, 1), extent - 2);
  };
  y = moved(y, planes.height);
  const bool is_red_row = y % 2 == mosaic.red[0];
  const uint8 green_column = mosaic.red[1] ^ is_red_row;
  Cross<T> at;
  for (int row = 0; row < 5; ++row)
    at.rows[row] = frame + source_index(y + row - 2, planes.height, Border::reflect_101) * planes.width;
  for (int64 x = begin; x < end;) {
    if (x >= 2 && x < planes.width - 2) {
      // Vectors make a piece of each color apart, and then interleave them.
      constexpr int kPiece = kOnGpu ? 1 : 512;
      // It has whole vectors if it can, so the last piece overlaps the one before it.
      constexpr int kVector = kOnGpu ? 1 : 64;
      const int64 stop = lesser(end, planes.width - 2);
      if (stop - kVector >= greater<int64>(begin, 2)) x = lesser(x, stop - kVector);
      const int count = stop - x < kVector ? stop - x : lesser<int64>((stop - x) / kVector * kVector, kPiece);
      T colors[3 * kPiece];
      T* const made = kChannels == 1 ? out + x : colors;
      uint8 phase = x ^ green_column;
      for (int place = 0; place < count; ++place, ++phase) {
        for (int column = 0; column < 5; ++column) at.columns[column] = x + place + column - 2;
        make_pixel<kMethod, Sum>(at, !(phase & 1), is_red_row, made + place, kPiece);
      }
      if (kChannels == 3) interleave(colors, kPiece, count, out + 3 * x);
      x += count;
    } else {
      const int64 center = moved(x, planes.width);
      for (int column = 0; column < 5; ++column)
        at.columns[column] = source_index(center + column - 2, planes.width, Border::reflect_101);
      make_pixel<kMethod, Sum>(at, center % 2 == green_column, is_red_row, out + kChannels * x++, 1);
    }
  }
}

template <class Sum, class T>
static OPDEX_DEVICE void make_images(const T* raw, const Planes planes, const Mosaic* mosaics, T* images) {
  each_run(planes.rows(), planes.width, [&](int64 row, int64 begin, int64 end) {
    const int64 frame = row / planes.height, y = row % planes.height;
    const Mosaic mosaic = mosaics[frame];
    const T* in = raw + frame * planes.height * planes.width;
    T* out = images + row * planes.width * (mosaic.method == Demosaicing::gray_ocv ? 1 : 3);
    vectorized([=](auto) {
      switch (mosaic.method) {
        case Demosaicing::bilinear_ocv:
          return make_row<Demosaicing::bilinear_ocv, Sum>(in, planes, mosaic, y, begin, end, out);
        case Demosaicing::edgeaware_ocv:
          return make_row<Demosaicing::edgeaware_ocv, Sum>(in, planes, mosaic, y, begin, end, out);
        case Demosaicing::gray_ocv:
          return make_row<Demosaicing::gray_ocv, Sum>(in, planes, mosaic, y, begin, end, out);
        case Demosaicing::default_npp:
          return make_row<Demosaicing::default_npp, Sum>(in, planes, mosaic, y, begin, end, out);
      }
    });
  });
}

// `mosaics` has a row for each frame, and `firsts` tells where those of each sample begin.
OPDEX_KERNEL(debayer, Samples images, Samples raw, const Mosaic* mosaics, const int64* firsts) {
  for (const int64 sample : each_sample(raw.size())) {
    const Planes planes(raw, sample);
    if (raw.dtype() == DType::uint8)
      make_images<uint16>(raw.data<uint8>(sample), planes, mosaics + firsts[sample], images.data<uint8>(sample));
    else
      make_images<uint32>(raw.data<uint16>(sample), planes, mosaics + firsts[sample], images.data<uint16>(sample));
  }
}
