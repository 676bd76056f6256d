// Picks rows of a table by their numbers. A table of one sample serves all.
#include <opdex/body.h>

#ifndef __CUDACC__
#include "../primitives/vectors.h"
#endif

using namespace opdex;

namespace {

#ifndef __CUDACC__
// Returns each lane's entry of a table that fills `Vectors` vectors.
template <int Vectors, class V>
OPDEX_INLINE V picked(const void* table, V picks) {
  const char* upper = static_cast<const char*>(table) + Vectors / 2 * sizeof(V);
  if constexpr (Vectors == 2) {
    return __builtin_shuffle(load<V>(table), load<V>(upper), picks);
  } else {
    return picks & (Vectors / 2 * kLanesOf<V>) ? picked<Vectors / 2>(upper, picks) : picked<Vectors / 2>(table, picks);
  }
}

// With an entry for every byte, no index needs a check, and the widest vectors can hold the whole table.
template <class Unit>
__attribute__((noinline)) void take_by_bytes(Unit* target, const Unit* table, uint64 last, const uint8* indices,
                                             Range range) {
  alignas(64) Unit entries[256];
  for (uint64 index = 0; index < 256; ++index) entries[index] = table[lesser(index, last)];
  int64 at = vectorized([=, &entries](auto lanes) {
    int64 done = range.first;
    if constexpr (lanes() == 16 && (sizeof(Unit) == 1 || sizeof(Unit) == 4)) {
      constexpr int count = 4 * lanes() / sizeof(Unit);
      for (; done + count <= range.limit; done += count) {
        if constexpr (sizeof(Unit) == 1) {
          store(target + done, picked<4>(entries, load<Vector<uint8, count>>(indices + done)));
        } else {
          const auto picks = __builtin_convertvector(widened<count>(indices + done), Vector<int32, count>);
          store(target + done, picked<16>(entries, picks));
        }
      }
    }
    return done;
  });
#pragma GCC unroll 8
  for (; at < range.limit; ++at) target[at] = entries[indices[at]];
}
#endif

// A row is `width` units, whatever the type of its elements.
template <class Unit, class Index>
OPDEX_VECTORIZED void take_rows(Unit* __restrict__ target, const Unit* __restrict__ table, uint64 last,
                                const Index* __restrict__ indices, int64 count, int64 width) {
#ifndef __CUDACC__
  if constexpr (kSame<Index, uint8>) {
    if (width == 1 && count > 1024) return take_by_bytes(target, table, last, indices, each_element(count));
  }
#endif
  if (width == 1) {
    for (const int64 at : each_element(count)) target[at] = table[lesser(uint64(indices[at]), last)];
  } else if (kOnGpu) {
    for (const int64 at : each_element(count * width))
      target[at] = table[lesser(uint64(indices[at / width]), last) * width + at % width];
  } else {
    for (const int64 at : each_element(count))
      memcpy(target + at * width, table + lesser(uint64(indices[at]), last) * width, width * sizeof(Unit));
  }
}

}  // namespace

OPDEX_KERNEL(take, Samples taken, Samples tables, Samples indices) {
  const int size = size_of(taken.dtype());
  const DType unit = size == 1 ? DType::uint8 : size == 2 ? DType::uint16 : size == 4 ? DType::uint32 : DType::uint64;
  with_type<uint8, uint16, uint32, uint64>(unit, [&](auto zero) {
    using Unit = decltype(zero);
    with_type<bool, int8, int16, int32, int64, uint8, uint16, uint32, uint64>(indices.dtype(), [&](auto index) {
      for (const int64 sample : each_sample(taken.size())) {
        const int64 own = tables.size() == 1 ? 0 : sample;
        take_rows(taken.data<Unit>(sample), tables.data<Unit>(own), tables.shape(own)[0] - 1,
                  indices.data<decltype(index)>(sample), indices.volume(sample),
                  tables.stride(own, 0) * size / sizeof(Unit));
      }
    });
  });
}
