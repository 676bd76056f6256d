// Vector code: written once on the compiler's vectors, and run by `vectorized` at the machine's own width.
#pragma once

#include <opdex/cpu.h>

#include <utility>

// The copies for wider vectors rely on GCC inlining the code that they share.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__NO_INLINE__)
#include <immintrin.h>
#define OPDEX_AVX2 __attribute__((target("avx2,fma,f16c,bmi2")))
#define OPDEX_AVX512 __attribute__((target("avx2,fma,f16c,bmi2,avx512f,avx512vl,avx512dq,avx512bw,avx512vbmi")))
#endif

// Picks lanes by number from two vectors, as if they were one.
#ifdef __clang__
#define OPDEX_SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define OPDEX_SHUFFLE(a, b, ...) __builtin_shuffle(a, b, decltype((a) < (b)){__VA_ARGS__})
#endif

namespace opdex {

// GCC drops the attribute of a plain alias from some template arguments.
template <class T, int Count>
struct VectorOf {
  using Type __attribute__((vector_size(Count * sizeof(T)))) = T;
};
template <class T, int Count>
using Vector = typename VectorOf<T, Count>::Type;

constexpr int kLanes = 8;
using Floats = Vector<float, kLanes>;
using Ints = Vector<int32, kLanes>;

template <class V>
constexpr int kLanesOf = sizeof(V) / sizeof(V{}[0]);

// How many floats fill this machine's vectors. Tests set OPDEX_VECTOR_BITS, to run what narrower machines do.
inline int widest_lanes() {
#ifdef OPDEX_AVX2
  static const int lanes = [] {
    const char* bits = std::getenv("OPDEX_VECTOR_BITS");
    // Processors with AVX-512 but without VBMI slow down when they use it.
    const int most = __builtin_cpu_supports("avx512vbmi") ? 16 : __builtin_cpu_supports("avx2") ? 8 : 4;
    return bits ? lesser(most, std::atoi(bits) >= 512 ? 16 : std::atoi(bits) >= 256 ? 8 : 4) : most;
  }();
  return lanes;
#else
  return 4;
#endif
}

// Each makes its own copy of the body, which then lives in registers. Passing one would stall on the caller's stores.
namespace detail {

template <class Body>
__attribute__((flatten, noinline)) auto with_128_bits(const Body& body) {
  return Body(body)(std::integral_constant<int, 4>());
}

#ifdef OPDEX_AVX2
template <class Body>
OPDEX_AVX2 __attribute__((flatten)) auto with_avx2(const Body& body) {
  return Body(body)(std::integral_constant<int, 8>());
}

template <class Body>
OPDEX_AVX512 __attribute__((flatten)) auto with_avx512(const Body& body) {
  return Body(body)(std::integral_constant<int, 16>());
}
#endif

}  // namespace detail

// Returns body(lanes), where the constant lanes() is widest_lanes(). The body is compiled for each width, with all that
// it calls, and so are its plain loops. Capture by value: a store of bytes might change what a reference points to.
// GCC takes two comparisons that are joined by & or | apart lane by lane, so use each in a ?: of its own.
template <class Body>
auto vectorized(const Body& body) {
#ifdef OPDEX_AVX2
  if (widest_lanes() == 16) return detail::with_avx512(body);
  if (widest_lanes() == 8) return detail::with_avx2(body);
#endif
  return detail::with_128_bits(body);
}

// Calls visit(first) for groups that cover `count` places, which are at least one group. The last group overlaps the
// one before it.
template <class Visit>
OPDEX_INLINE void each_overlapping(int64 count, int64 group, Visit visit) {
  for (int64 next = 0; next < count; next += group) visit(lesser(next, count - group));
}

// These two take any address.
template <class V>
OPDEX_INLINE V load(const void* from) {
  V vector;
  std::memcpy(&vector, from, sizeof vector);
  return vector;
}

template <class V>
OPDEX_INLINE void store(void* to, V vector) {
  std::memcpy(to, &vector, sizeof vector);
}

template <class V>
OPDEX_INLINE auto to_floats(V values) {
  return __builtin_convertvector(values, Vector<float, kLanesOf<V>>);
}

template <int... Lane>
OPDEX_INLINE auto widened(const uint8* bytes, std::integer_sequence<int, Lane...>) {
  return __builtin_convertvector((Vector<int32, sizeof...(Lane)>{bytes[Lane]...}), Vector<float, sizeof...(Lane)>);
}

// Reads bytes as floats. GCC makes a single instruction of this spelling of the widening, and of no other.
template <int Count = kLanes>
OPDEX_INLINE Vector<float, Count> widened(const uint8* bytes) {
  return widened(bytes, std::make_integer_sequence<int, Count>());
}

template <class V, class Pattern, int... Lane>
OPDEX_INLINE V shuffled(V a, V b, Pattern pattern, std::integer_sequence<int, Lane...>) {
  using Index = std::decay_t<decltype((a < b)[0])>;
  return OPDEX_SHUFFLE(a, b, Index(pattern(Lane))...);
}

// Lane i is lane pattern(i) of `a` and `b`, as if they were one. The pattern is a lambda that captures nothing.
template <class V, class Pattern>
OPDEX_INLINE V shuffled(V a, V b, Pattern pattern) {
  return shuffled(a, b, pattern, std::make_integer_sequence<int, kLanesOf<V>>());
}

// What the compiler's vectors cannot say has a plain form for any machine, and overloads with x86's instructions.

template <class V>
OPDEX_INLINE bool any_negative(V values) {
  int32 all = 0;
  for (int lane = 0; lane < kLanesOf<V>; ++lane) all |= values[lane];
  return all < 0;
}

#ifdef OPDEX_AVX2
OPDEX_AVX2 inline bool any_negative(Vector<int32, 8> values) { return _mm256_movemask_ps(__m256(values)); }
OPDEX_AVX512 inline bool any_negative(Vector<int32, 16> values) { return _mm512_movepi32_mask(__m512i(values)); }
#endif

// Returns the lanes as bytes that saturate. Each 16 bytes have four lanes of `a`, and then those of `b`, `c` and `d`.
template <class V>
OPDEX_INLINE auto packed(V a, V b, V c, V d) {
  const auto held = [](V values) { return Vector<uint32, kLanesOf<V>>(lesser(greater(values, V{}), V{} + 255)); };
  const auto bytes = Vector<uint8, sizeof(V)>(held(a) | held(b) << 8 | held(c) << 16 | held(d) << 24);
  return shuffled(bytes, bytes, [](int at) { return at / 16 * 16 + at % 4 * 4 + at / 4 % 4; });
}

#ifdef OPDEX_AVX2
inline auto packed(Vector<int32, 4> a, Vector<int32, 4> b, Vector<int32, 4> c, Vector<int32, 4> d) {
  return Vector<uint8, 16>(
      _mm_packus_epi16(_mm_packs_epi32(__m128i(a), __m128i(b)), _mm_packs_epi32(__m128i(c), __m128i(d))));
}

OPDEX_AVX2 inline auto packed(Vector<int32, 8> a, Vector<int32, 8> b, Vector<int32, 8> c, Vector<int32, 8> d) {
  return Vector<uint8, 32>(
      _mm256_packus_epi16(_mm256_packs_epi32(__m256i(a), __m256i(b)), _mm256_packs_epi32(__m256i(c), __m256i(d))));
}

OPDEX_AVX512 inline auto packed(Vector<int32, 16> a, Vector<int32, 16> b, Vector<int32, 16> c, Vector<int32, 16> d) {
  return Vector<uint8, 64>(
      _mm512_packus_epi16(_mm512_packs_epi32(__m512i(a), __m512i(b)), _mm512_packs_epi32(__m512i(c), __m512i(d))));
}
#endif

// Stores past the caches, which saves reading the memory first. `to` must be aligned as the vector is, and
// `finish_streaming` must come before another thread reads it.
template <class V>
OPDEX_INLINE void stream(float* to, V floats) {
  store(to, floats);
}

#ifdef OPDEX_AVX2
OPDEX_AVX2 inline void stream(float* to, Vector<float, 8> floats) { _mm256_stream_ps(to, floats); }
OPDEX_AVX512 inline void stream(float* to, Vector<float, 16> floats) { _mm512_stream_ps(to, floats); }
inline void finish_streaming() { _mm_sfence(); }
#else
inline void finish_streaming() {}
#endif

// Converts between floats and the bits of float16.
template <class V>
OPDEX_INLINE auto halves_converted(V values) {
  constexpr bool are_floats = sizeof values[0] == 4;
  Vector<std::conditional_t<are_floats, uint16, float>, kLanesOf<V>> results;
  for (int lane = 0; lane < kLanesOf<V>; ++lane)
    results[lane] = are_floats ? convert<float16>(values[lane]).bits : convert<float>(float16{uint16(values[lane])});
  return results;
}

// Byte i of the target becomes byte picks[i] of the source. Only with 64 bytes does it keep to those that the bits of
// `read` and `written` mark.
template <class V>
OPDEX_INLINE void copy_picked(const char* source, uint64 read, V picks, char* target, uint64 written) {
#ifdef __clang__
  for (int lane = 0; lane < kLanesOf<V>; ++lane) target[lane] = source[picks[lane]];
#else
  store(target, __builtin_shuffle(load<V>(source), picks));
#endif
}

#ifdef OPDEX_AVX2
OPDEX_AVX2 inline auto halves_converted(Vector<float, 8> floats) { return _mm256_cvtps_ph(floats, 0); }
OPDEX_AVX2 inline auto halves_converted(Vector<uint16, 8> bits) { return _mm256_cvtph_ps(__m128i(bits)); }
OPDEX_AVX512 inline auto halves_converted(Vector<float, 16> floats) { return _mm512_maskz_cvtps_ph(-1, floats, 0); }
OPDEX_AVX512 inline auto halves_converted(Vector<uint16, 16> bits) { return _mm512_maskz_cvtph_ps(-1, __m256i(bits)); }

OPDEX_AVX512 inline void copy_picked(const char* source, uint64 read, Vector<int8, 64> picks, char* target,
                                     uint64 written) {
  _mm512_mask_storeu_epi8(target, written,
                          __m512i(__builtin_shuffle(decltype(picks)(_mm512_maskz_loadu_epi8(read, source)), picks)));
}
#endif

// Returns a number of 32 or 64 bits, and hides from GCC where it came from. With a limit that it knows, GCC compares
// and blends in place of one instruction. Scattered loads it would put into a vector one by one, which is slow.
template <class T>
OPDEX_INLINE T hidden(T value) {
  asm("" : "+r"(value));
  return value;
}

// Returns integers that `packed` turns into what convert<uint8> gives. NaN becomes 0 or a negative number.
template <class V>
OPDEX_INLINE auto rounded_for_bytes(V values) {
  return __builtin_convertvector(lesser(values + 0x1.fffffep-2f, V{} + hidden(255.0f)), Vector<int32, kLanesOf<V>>);
}

// Returns four vectors of floats as one of bytes, as convert<uint8> gives them.
template <class V>
OPDEX_INLINE auto narrowed(const V (&parts)[4]) {
  using Words = Vector<int32, kLanesOf<V>>;
  const Words words = Words(packed(rounded_for_bytes(parts[0]), rounded_for_bytes(parts[1]),
                                   rounded_for_bytes(parts[2]), rounded_for_bytes(parts[3])));
  constexpr int kGroups = kLanesOf<V> / 4;
  return Vector<uint8, sizeof(V)>(shuffled(words, words, [](int at) { return at % kGroups * 4 + at / kGroups; }));
}

}  // namespace opdex
