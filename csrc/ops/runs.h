// A loop over rows of pixels that the CPU can vectorize.
#pragma once

#include <opdex/body.h>

#ifndef __CUDACC__
#include "../primitives/vectors.h"
#endif

namespace opdex {

#ifdef __CUDACC__
// A thread of the GPU is one lane.
template <class Body>
OPDEX_DEVICE void vectorized(Body body) {
  body(1);
}
#endif

// Calls function(row, begin, end) for this thread's share of the rows: whole ones on the CPU, and one element at a time
// on the GPU.
template <class Function>
OPDEX_DEVICE void each_run(int64 rows, int64 width, Function function) {
  if constexpr (kOnGpu) {
    for (const int64 place : each_element(rows * width)) function(place / width, place % width, place % width + 1);
  } else if (width) {
    for (const int64 row : each_element(rows)) function(row, int64(0), width);
  }
}

// A sample whose axes are planes, height, width and channels.
struct Planes {
  int64 count, height, width, channels;

  OPDEX_INLINE Planes(const Samples& batch, int64 sample)
      : count(batch.shape(sample)[0]),
        height(batch.shape(sample)[1]),
        width(batch.shape(sample)[2]),
        channels(batch.shape(sample)[3]) {}
  OPDEX_INLINE int64 rows() const { return count * height; }
  OPDEX_INLINE int64 row_length() const { return width * channels; }
};

}  // namespace opdex
