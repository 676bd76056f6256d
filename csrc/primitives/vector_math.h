// With these declarations, GCC turns a loop over such a function into calls of glibc's libmvec.
// Those may be off by four units in the last place. So use them for floats, computed as doubles, which leaves the
// rounding as the only error.
#pragma once

#include "vectors.h"

#if defined(OPDEX_AVX2) && defined(__GLIBC__) && __GLIBC_MINOR__ >= 35
#define OPDEX_SIMD extern "C" __attribute__((simd("notinbranch")))
OPDEX_SIMD double exp(double), log(double), log2(double), log10(double), cbrt(double), pow(double, double);
OPDEX_SIMD double sin(double), cos(double), tan(double), asin(double), acos(double), atan(double),
    atan2(double, double);
OPDEX_SIMD double sinh(double), cosh(double), tanh(double), asinh(double), acosh(double), atanh(double);
#endif
