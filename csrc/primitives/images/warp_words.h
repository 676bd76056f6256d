// Linear warps of flat images whose pixels fit in 32 bits, a vector at a time, with the results of sampling.h.
#pragma once

#include "kernels.h"

namespace opdex::images {

bool can_warp_words(const Stripe& stripe, const Sampling& sampling);

// Fills a row of the target from the points (xs, ys).
void warp_words(const Stripe& stripe, int64 row, const float* xs, const float* ys, Border border, const void* fills);

}  // namespace opdex::images
