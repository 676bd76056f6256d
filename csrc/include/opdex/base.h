// Element types, conversions and the view of a batch, for C++ and CUDA alike. NVRTC has no standard library.
#pragma once

#include <opdex/args/params-DType.h>

#ifdef __CUDACC__
#define OPDEX_INLINE __host__ __device__ __forceinline__
#else
#include <cmath>
#include <cstdint>
#include <cstring>
#define OPDEX_INLINE inline __attribute__((always_inline))
#endif

namespace opdex {

using int8 = signed char;
using int16 = short;
using int32 = int;
using uint8 = unsigned char;
using uint16 = unsigned short;
using uint32 = unsigned int;
#ifdef __CUDACC__
using int64 = long long;
using uint64 = unsigned long long;
#else
using int64 = std::int64_t;
using uint64 = std::uint64_t;
#endif
using float32 = float;
using float64 = double;

template <class A, class B>
constexpr bool kSame = false;
template <class A>
constexpr bool kSame<A, A> = true;

template <class To, class From>
OPDEX_INLINE To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From), "bit_cast needs types of one size");
  To to;
  memcpy(static_cast<void*>(&to), &from, sizeof to);
  return to;
}

// IEEE binary16. It only stores: compute in float, and go there and back with convert().
struct float16 {
  uint16 bits;
};

template <class Part>
struct alignas(2 * sizeof(Part)) Complex {
  Part real, imaginary;
};
using complex64 = Complex<float>;
using complex128 = Complex<double>;

enum class DType : int64 { OPDEX_DTYPE_ENUMERATORS };
#define OPDEX_REAL_TYPES bool, int8, int16, int32, int64, uint8, uint16, uint32, uint64, float16, float32, float64

namespace detail {

template <class T, class... Types>
OPDEX_INLINE constexpr int64 position_in() {
  constexpr bool is[] = {kSame<T, Types>...};
  int64 position = 0;
  while (!is[position]) ++position;
  return position;
}

template <class... Types>
OPDEX_INLINE constexpr int size_at(int64 position) {
  constexpr int sizes[] = {sizeof(Types)...};
  return sizes[position];
}

}  // namespace detail

template <class T>
OPDEX_INLINE constexpr DType dtype_of() {
  constexpr int64 code = detail::position_in<T, OPDEX_ELEMENT_TYPES>();
  return DType(code);
}

OPDEX_INLINE constexpr int size_of(DType dtype) { return detail::size_at<OPDEX_ELEMENT_TYPES>(int64(dtype)); }

// Calls function(T{}) with the one of Types that `dtype` names, and tells whether there is one.
template <class... Types, class Function>
OPDEX_INLINE bool try_types(DType dtype, Function&& function) {
  return ((dtype == dtype_of<Types>() && (function(Types{}), true)) || ...);
}

template <class T>
OPDEX_INLINE constexpr T lesser(T a, T b) {
  return b < a ? b : a;
}
template <class T>
OPDEX_INLINE constexpr T greater(T a, T b) {
  return a < b ? b : a;
}
OPDEX_INLINE constexpr int64 ceil_div(int64 a, int64 b) { return (a + b - 1) / b; }

template <class T>
constexpr bool kIsFloat = kSame<T, float> || kSame<T, double>;
// The range of an integer type.
template <class T>
constexpr T kHighest = T(~uint64(0) >> (64 - 8 * sizeof(T) + (T(-1) < T(0))));
template <class T>
constexpr T kLowest = T(T(-1) < T(0) ? ~uint64(kHighest<T>) : 0);

namespace detail {

OPDEX_INLINE float from_half(float16 half) {
#ifdef __CUDA_ARCH__
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(half.bits));
  return value;
#else
  // Scaling by 2^112 moves the exponent's bias, and normalizes subnormal numbers on the way.
  const uint32 magnitude = uint32(half.bits & 0x7fff) << 13;
  const uint32 special = magnitude >= (0x7c00u << 13) ? 0x7f800000u : 0;
  const uint32 scaled = bit_cast<uint32>(bit_cast<float>(magnitude) * 0x1p112f);
  return bit_cast<float>(scaled | special | uint32(half.bits & 0x8000) << 16);
#endif
}

// Rounds to the nearest, ties to even.
OPDEX_INLINE float16 to_half(float value) {
#ifdef __CUDA_ARCH__
  float16 half;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half.bits) : "f"(value));
  return half;
#else
  const uint32 bits = bit_cast<uint32>(value), whole = bits & 0x7fffffff;
  const uint32 magnitude = lesser(whole, bit_cast<uint32>(65536.0f));
  // Adding 0.5 lets the hardware round a subnormal result into the low bits.
  const uint32 subnormal = bit_cast<uint32>(bit_cast<float>(magnitude) + 0.5f) - bit_cast<uint32>(0.5f);
  const uint32 normal = (magnitude - (112u << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
  const uint32 result = whole > 0x7f800000 ? 0x7e00 : magnitude < (113u << 23) ? subnormal : normal;
  return {uint16(result | (bits >> 16 & 0x8000))};
#endif
}

// Rounding twice could land on a tie that is none. An odd last bit on the way keeps the inexactness in sight.
OPDEX_INLINE float on_way_to_half(double value) {
  const float rounded = float(value);
  const uint32 went_outward = value < 0 ? rounded < value : rounded > value;
  return bit_cast<float>((bit_cast<uint32>(rounded) - went_outward) | uint32(rounded != value));
}

template <class Out, class In>
OPDEX_INLINE Out round_to_integer(In value) {
  // The largest number below one half: with one half itself, that very number would round up.
  constexpr In half = kSame<In, float> ? In(0x1.fffffep-2) : In(0x1.fffffffffffffp-2);
  constexpr In low = In(kLowest<Out>), high = In(kHighest<Out>);
  value = value == value ? value : In(0);
  value += value < 0 ? -half : half;
  value = value < low ? low : value;
  if constexpr (sizeof(Out) <= 2) {
    return Out(int32(value > high ? high : value));
  } else {
    return value >= high ? kHighest<Out> : Out(value);
  }
}

}  // namespace detail

// Returns the nearest value that Out can hold. An integer saturates, rounds halves away from zero, and is 0 for NaN.
template <class Out, class In>
OPDEX_INLINE Out convert(In value) {
  if constexpr (kSame<Out, In>) {
    return value;
  } else if constexpr (kSame<In, float16>) {
    return convert<Out>(detail::from_half(value));
  } else if constexpr (kSame<Out, float16>) {
    return detail::to_half(kSame<In, double> ? detail::on_way_to_half(double(value)) : float(value));
  } else if constexpr (kSame<Out, bool> && kIsFloat<In>) {
    return !(value > In(-0.5) && value < In(0.5));
  } else if constexpr (kSame<Out, bool> || kSame<In, bool> || kIsFloat<Out>) {
    return Out(value);
  } else if constexpr (kIsFloat<In>) {
    return detail::round_to_integer<Out>(value);
  } else {
    constexpr In low = In(greater<int64>(kLowest<In>, kLowest<Out>));
    constexpr In high = In(lesser<uint64>(kHighest<In>, kHighest<Out>));
    return Out(lesser(greater(value, low), high));
  }
}

// For an argument that is to fill an array: an integer drops the fraction.
template <class Out>
OPDEX_INLINE Out fill_as(double value) {
  return convert<Out>(kIsFloat<Out> || kSame<Out, float16> || kSame<Out, bool> ? value : trunc(value));
}

// Returns an element of an array whose real type is known only at run time. Inner loops should be templates instead.
template <class Out>
OPDEX_INLINE Out read_as(const void* data, DType dtype, int64 place) {
  Out value{};
  try_types<OPDEX_REAL_TYPES>(
      dtype, [&](auto zero) { value = convert<Out>(static_cast<const decltype(zero)*>(data)[place]); });
  return value;
}

// Number `counter` of the random stream that `key` starts, as in opdex.runtime.sampling.keys.
OPDEX_INLINE uint64 random_bits(uint64 key, uint64 counter) {
  uint64 value = (counter + 1) * 0x9E3779B97F4A7C15ull + key;
  value = (value ^ (value >> 30)) * 0xBF58476D1CE4E5B9ull;
  value = (value ^ (value >> 27)) * 0x94D049BB133111EBull;
  return value ^ (value >> 31);
}

// The same draw as a number in [0, 1).
OPDEX_INLINE double random_unit(uint64 key, uint64 counter) {
  return double(int64(random_bits(key, counter) >> 11)) * 0x1p-53;
}

// Where the samples of a batch are, and their shapes. Each sample is C-contiguous.
class Samples {
 public:
  OPDEX_INLINE int64 size() const { return table_[kSize]; }
  OPDEX_INLINE int ndim() const { return int(table_[kNdim]); }
  OPDEX_INLINE DType dtype() const { return DType(table_[kDType]); }
  // True if the batch is one array.
  OPDEX_INLINE bool is_dense() const { return table_[kRowWords] == 0; }
  OPDEX_INLINE const int64* shape(int64 sample) const { return row(sample) + 1; }
  // The distance between neighbors along an axis, in elements.
  OPDEX_INLINE int64 stride(int64 sample, int axis) const {
    int64 stride = 1;
    while (++axis < ndim()) stride *= shape(sample)[axis];
    return stride;
  }
  OPDEX_INLINE int64 volume(int64 sample) const { return stride(sample, -1); }
  template <class T = char>
  OPDEX_INLINE T* data(int64 sample) const {
    return reinterpret_cast<T*>(row(sample)[0] + sample * table_[kStep]);
  }

 protected:
  // After these words comes a row for each sample, with its address and extents. A dense batch has only one.
  enum { kSize, kNdim, kDType, kRowWords, kStep, kHeaderWords };
  OPDEX_INLINE const int64* row(int64 sample) const { return table_ + kHeaderWords + sample * table_[kRowWords]; }
  const int64* table_;
};

}  // namespace opdex
