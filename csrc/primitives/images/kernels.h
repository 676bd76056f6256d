// The image kernels for the CPU. Each fills some rows of one plane of a job's target. They need no Python.
#pragma once

#include <opdex/cpu.h>
#include "filter.h"
#include "job.h"
#include "sampling.h"
#include "taps.h"

namespace opdex::images {

struct Stripe {
  const Job& job;
  DType source_type, target_type;
  int64 frame, slice, begin, end;

  char* source_row(int64 row, int64 channel) const { return start(job.source, source_type, row, channel); }
  char* target_row(int64 row, int64 channel) const { return start(job.target, target_type, row, channel); }

 private:
  char* start(const View& view, DType dtype, int64 row, int64 channel) const {
    const int64 offset = view.offset(frame, slice, row) + channel * view.stride[kChannels];
    return reinterpret_cast<char*>(view.address) + offset * size_of(dtype);
  }
};

// `affine` has an item for each channel, or is null.
void convert_rows(const Stripe& stripe, const Affine* affine);
// With `through_uint8`, values are rounded as if they were stored before they are normalized.
void resample_rows(const Stripe& stripe, const Axis& vertical, const Axis& across, const Affine* affine,
                   bool through_uint8);
void filter_rows(const Stripe& stripe, const Neighborhood& box, const Samples& weights, const Samples& fills);
void mix_rows(const Stripe& stripe, const Matrix& matrix);

// Where the pixels of a warp come from: a matrix or, if that is null, maps of the target's height and width.
struct Mapping {
  const Matrix* matrix;
  const float *xs, *ys;
};

// `fills` has a value of the source's type for each channel.
void warp_rows(const Stripe& stripe, const Mapping& mapping, const Sampling& sampling, const void* fills);

template <class Function>
void with_pixel_type(DType dtype, Function&& function) {
  with_type<uint8, int8, uint16, int16, int32, float16, float>(dtype, function);
}

}  // namespace opdex::images
