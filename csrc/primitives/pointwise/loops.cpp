#include "loops.h"

#include <tuple>

#include "../move/shuffle.h"
#include "../vectors.h"

namespace opdex {
namespace {

template <Function F, class T>
OPDEX_VECTORIZED void apply_each(const char* first, const char* second, const char*, char* target, int64 count) {
  using Result = decltype(applied<F>(T(), T()));
  const T *a = reinterpret_cast<const T*>(first), *b = reinterpret_cast<const T*>(second);
  auto* results = reinterpret_cast<std::conditional_t<kSame<Result, bool>, uint8, Result>*>(target);
#pragma GCC ivdep
#pragma GCC unroll 2
  for (int64 index = 0; index < count; ++index) results[index] = applied<F>(a[index], b[index]);
}

constexpr int kLineFloats = 16, kPrefetchedFloats = 2048;

// Takes `Count` vectors at a time through all links, so that nothing is stored between them. Returns where it ended.
template <int Lanes, int Count, class In>
OPDEX_INLINE int64 chain_from(int64 done, const In* first, const std::vector<Link>& links, float* target, int64 count,
                              bool streams) {
  using Values = Vector<float, Lanes>;
  for (; done + Lanes * Count <= count; done += Lanes * Count) {
    Values values[Count];
#define OPDEX_EACH _Pragma("GCC unroll 8") for (int k = 0; k < Count; ++k)
    if constexpr (kSame<In, uint8>) {
      OPDEX_EACH values[k] = widened<Lanes>(first + done + k * Lanes);
    } else {
      OPDEX_EACH values[k] = load<Values>(first + done + k * Lanes);
    }
    // The links take long enough to stall the processor's own prefetching.
    for (int line = 0; line + kLineFloats <= Lanes * Count; line += kLineFloats) {
      if (line * sizeof(In) % 64 == 0) __builtin_prefetch(first + done + kPrefetchedFloats + line);
      if (!streams) __builtin_prefetch(target + done + kPrefetchedFloats + line, 1);
    }
    for (const Link& link : links) {
      const auto apply = [&](auto other) {
        if (link.function == Function::multiply) {
          OPDEX_EACH values[k] *= other(k);
        } else if (link.function == Function::add) {
          OPDEX_EACH values[k] += other(k);
        } else if (link.function == Function::subtract) {
          OPDEX_EACH values[k] -= other(k);
        } else {
          OPDEX_EACH values[k] /= other(k);
        }
      };
      link.is_uniform ? apply([&](int) { return load<Values>(link.operand); })
                      : apply([&](int k) { return load<Values>(link.operand + done + k * Lanes); });
    }
    OPDEX_EACH streams ? stream(target + done + k * Lanes, values[k]) : store(target + done + k * Lanes, values[k]);
#undef OPDEX_EACH
  }
  return done;
}

template <class T>
void select_each(const char* flags, const char* second, const char* third, char* target, int64 count) {
  vectorized([=](auto) {
#pragma GCC ivdep
    for (int64 index = 0; index < count; ++index) {
      const T a = reinterpret_cast<const T*>(second)[index], b = reinterpret_cast<const T*>(third)[index];
      reinterpret_cast<T*>(target)[index] = flags[index] ? a : b;
    }
  });
}

struct Pair {
  uint64 low, high;
};
template <int Size>
using Word = std::tuple_element_t<__builtin_ctz(Size), std::tuple<uint8, uint16, uint32, uint64, Pair>>;

template <class T>
Loop loop_for(Function function) {
  if (kSame<T, float> && is_transcendental(function)) return transcendental_loop(function);
  return pick_loop(function, [](auto known) -> Loop {
    constexpr bool is_defined = !kSame<decltype(applied<known()>(T(), T())), Undefined>;
    if constexpr (is_defined && !(kSame<T, float> && is_transcendental(known()))) return apply_each<known(), T>;
    return nullptr;
  });
}

template <class T>
OPDEX_VECTORIZED bool has_zero_as(const T* values, int64 count) {
  T found = 0;
  for (int64 index = 0; index < count; ++index) found |= values[index] == 0;
  return found;
}

template <class In, class Sum, Terms Kind>
void add_each(const char*, const char* second, const char* third, char* target, int64 count) {
  vectorized([=](auto) {
#pragma GCC ivdep
    for (int64 index = 0; index < count; ++index) {
      Sum value = reinterpret_cast<const In*>(second)[index];
      if (Kind == Terms::deviations) value -= reinterpret_cast<const Sum*>(third)[index];
      reinterpret_cast<Sum*>(target)[index] += Kind == Terms::values ? value : value * value;
    }
  });
}

template <class In, class Sum, Terms Kind>
constexpr Adder kAdder{add_each<In, Sum, Kind>, dtype_of<Sum>()};

}  // namespace

Loop loop_of(Function function, DType dtype) {
  Loop loop = nullptr;
  const auto find = [&](auto zero) { loop = loop_for<decltype(zero)>(function); };
  if (function == Function::select) {
    with_size<1, 2, 4, 8, 16>(size_of(dtype), [&](auto size) { loop = select_each<Word<size>>; });
  } else if (is_complex(dtype)) {
    dtype == DType::complex64 ? find(complex64()) : find(complex128());
  } else {
    with_type<int8, int16, int32, int64, uint8, uint16, uint32, uint64, float, double>(
        dtype == DType::bool_ ? DType::uint8 : dtype, find);
  }
  if (!loop) fail_usage("an expression applies a function that is not defined for ", name_of(dtype), ".");
  return loop;
}

bool has_zero(const char* values, int64 count, int size) {
  bool found = false;
  with_size<1, 2, 4, 8>(size,
                        [&](auto known) { found = has_zero_as(reinterpret_cast<const Word<known>*>(values), count); });
  return found;
}

template <class In>
void apply_chain(const In* first, const std::vector<Link>& links, float* target, int64 count, bool streams) {
  vectorized([=, &links](auto lanes) {
    const int64 unaligned = streams ? lesser<int64>(count, -bit_cast<uint64>(target) / sizeof(float) % kLineFloats) : 0;
    int64 done = chain_from<1, 1>(0, first, links, target, unaligned, streams);
    done = chain_from<lanes(), 8>(done, first, links, target, count, streams);
    done = chain_from<lanes(), 1>(done, first, links, target, count, streams);
    chain_from<1, 1>(done, first, links, target, count, streams);
  });
}
template void apply_chain(const float*, const std::vector<Link>&, float*, int64, bool);
template void apply_chain(const uint8*, const std::vector<Link>&, float*, int64, bool);

Adder widening_adder(DType dtype, Terms terms) {
  constexpr Adder of_bytes[] = {kAdder<uint8, int32, Terms::values>, kAdder<uint8, int32, Terms::squares>,
                                kAdder<uint8, double, Terms::deviations>};
  constexpr Adder of_floats[] = {kAdder<float, double, Terms::values>, kAdder<float, double, Terms::squares>,
                                 kAdder<float, double, Terms::deviations>};
  if (dtype == DType::int16 && terms == Terms::values) return kAdder<int16, int32, Terms::values>;
  return dtype == DType::uint8 ? of_bytes[int(terms)] : dtype == DType::float32 ? of_floats[int(terms)] : Adder{};
}

}  // namespace opdex
