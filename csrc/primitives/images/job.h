// What the image kernels work on, in C++ and CUDA alike.
#pragma once

#include <opdex/args/params-Affine.h>
#include <opdex/args/params-ImageAxis.h>
#include <opdex/args/params-Matrix.h>

namespace opdex::images {

using params::ImageAxis;
constexpr int kFrames = int(ImageAxis::F), kDepth = int(ImageAxis::D), kHeight = int(ImageAxis::H),
              kWidth = int(ImageAxis::W), kChannels = int(ImageAxis::C), kAxes = params::kImageAxisLimit;

// Pixels in any layout. An axis that the layout lacks has extent 1. Strides count elements, and may be negative.
struct View {
  int64 address;
  int64 extent[kAxes];
  int64 stride[kAxes];

  OPDEX_INLINE int64 planes() const { return extent[kFrames] * extent[kDepth]; }
  OPDEX_INLINE bool is_empty() const { return !(planes() && extent[kHeight] && extent[kWidth] && extent[kChannels]); }
  OPDEX_INLINE int64 offset(int64 frame, int64 slice, int64 row) const {
    return frame * stride[kFrames] + slice * stride[kDepth] + row * stride[kHeight];
  }
  template <class T>
  OPDEX_INLINE T* row(int64 frame, int64 slice, int64 row) const {
    return reinterpret_cast<T*>(address) + offset(frame, slice, row);
  }
};

// A sample, or one frame if the arguments differ by frame.
struct Job {
  View source, target;
};

using params::Affine;
using params::Matrix;

OPDEX_INLINE float applied(const Affine& affine, float value) {
  return (value - affine.mean) * affine.gain + affine.shift;
}

// `Number` is a float, or a vector of them.
template <class Number>
OPDEX_INLINE Number applied(const Matrix& matrix, int row, Number x, Number y, Number z) {
  return matrix.at[row][0] * x + (matrix.at[row][1] * y + (matrix.at[row][2] * z + matrix.at[row][3]));
}

}  // namespace opdex::images
