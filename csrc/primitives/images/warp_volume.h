// Linear warps of volumes, a vector at a time, with the results of sampling.h.
#pragma once

#include "kernels.h"
#include "rows.h"

namespace opdex::images {

bool can_warp_volume(const Stripe& stripe, const Sampling& sampling);

// Fills the values of one row of the target from the points (xs, ys, zs).
void warp_volume(const Stripe& stripe, const float* xs, const float* ys, const float* zs, Border border,
                 const void* fills, RowOrder order, float* values);

}  // namespace opdex::images
