// Exponentials, logarithms, powers and trigonometry of float32, through the vector functions of the C library.
#include <algorithm>

#include "../vectors.h"
#include "loops.h"

// With these declarations, GCC turns a loop over such a function into calls of glibc's libmvec.
// Those may be off by four units in the last place. So use them for floats, computed as doubles, which leaves the
// rounding as the only error.
#if defined(OPDEX_AVX2) && defined(__GLIBC__) && __GLIBC_MINOR__ >= 35
#define OPDEX_SIMD extern "C" __attribute__((simd("notinbranch")))
OPDEX_SIMD double exp(double), log(double), log2(double), log10(double), cbrt(double), pow(double, double);
OPDEX_SIMD double sin(double), cos(double), tan(double), asin(double), acos(double), atan(double),
    atan2(double, double);
OPDEX_SIMD double sinh(double), cosh(double), tanh(double), asinh(double), acosh(double), atanh(double);
#endif

namespace opdex {
namespace {

constexpr int kGroup = 16;

template <Function F>
void apply_to_groups(const float* a, const float* b, float* target, int64 groups) {
  vectorized([=](auto) {
#pragma GCC ivdep
    for (int64 index = 0; index < groups * kGroup; ++index) {
      const double x = a[index], y = b[index];
      target[index] = float(F == Function::power ? pow(x, y) : applied<F>(x, y));
    }
  });
}

// The rest is filled up to a group, so that a result does not depend on where its element lies.
template <Function F>
void apply_each(const char* first, const char* second, const char*, char* bytes, int64 count) {
  const float *a = reinterpret_cast<const float*>(first), *b = reinterpret_cast<const float*>(second);
  float* target = reinterpret_cast<float*>(bytes);
  if (F == Function::power && (*b == 2 || *b == 0.5f) && std::memcmp(b, b + 1, (count - 1) * sizeof *b) == 0)
    return loop_of(*b == 2 ? Function::multiply : Function::sqrt, DType::float32)(first, first, nullptr, bytes, count);
  const int64 done = count / kGroup * kGroup;
  apply_to_groups<F>(a, b, target, count / kGroup);
  if (done == count) return;
  float x[kGroup], y[kGroup];
  for (int64 lane = 0; lane < kGroup; ++lane) {
    const int64 index = lesser(done + lane, count - 1);
    x[lane] = a[index], y[lane] = b[index];
  }
  apply_to_groups<F>(x, y, x, 1);
  std::copy_n(x, count - done, target + done);
}

}  // namespace

Loop transcendental_loop(Function function) {
  return pick_loop(function, [](auto known) -> Loop {
    if constexpr (is_transcendental(known())) return apply_each<known()>;
    return nullptr;
  });
}

}  // namespace opdex
