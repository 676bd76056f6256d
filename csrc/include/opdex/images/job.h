// What the image kernels work on, in C++ and CUDA alike.
#pragma once

#include <opdex/base.h>

namespace opdex::images {

enum { kFrames, kDepth, kHeight, kWidth, kChannels, kAxes };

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

// How one channel is normalized.
struct Affine {
  float mean, gain, shift;
  OPDEX_INLINE float operator()(float value) const { return (value - mean) * gain + shift; }
};

// Three rows, each with three factors and a constant.
struct Matrix {
  float at[3][4];
  OPDEX_INLINE float apply(int row, float x, float y, float z) const {
    return at[row][0] * x + (at[row][1] * y + (at[row][2] * z + at[row][3]));
  }
};

}  // namespace opdex::images
