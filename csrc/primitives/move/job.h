// A copy between strided arrays that may also cast, swap bytes and pad. The operators that move elements are planned
// as these once, and move.cpp or move.cu carries them out.
#pragma once

#include <opdex/args/params-Border.h>
#include <opdex/base.h>

namespace opdex {

template <class T>
constexpr bool kIsComplex = kSame<T, complex64> || kSame<T, complex128>;

OPDEX_INLINE constexpr bool is_complex(DType dtype) { return dtype == DType::complex64 || dtype == DType::complex128; }

template <class Out, class In>
OPDEX_INLINE Out cast_element(In value) {
  if constexpr (kIsComplex<Out> && kIsComplex<In>) {
    return {decltype(Out::real)(value.real), decltype(Out::real)(value.imaginary)};
  } else if constexpr (kIsComplex<Out>) {
    return {convert<decltype(Out::real)>(value), 0};
  } else if constexpr (kIsComplex<In>) {
    return convert<Out>(value.real);
  } else {
    return convert<Out>(value);
  }
}

using params::Border;

// Returns the index in [0, limit) that stands in for `index`, or -1 for a fill value.
OPDEX_INLINE int64 source_index(int64 index, int64 limit, Border border) {
  if (index >= 0 && index < limit) return index;
  if (border == Border::constant) return -1;
  if (border == Border::edge || limit == 1) return index < 0 ? 0 : limit - 1;
  const int64 period = border == Border::wrap ? limit : border == Border::reflect ? 2 * limit : 2 * limit - 2;
  index = (index % period + period) % period;
  return index < limit ? index : period - index - (border == Border::reflect);
}

// Place i of the target comes from index start + i of the source, which has `limit` of them. Strides are in bytes.
struct MoveAxis {
  int64 extent, start, limit, source_stride, target_stride;
  // For the GPU, which divides by the extent with these.
  uint32 reciprocal = 0, shift = 0;

  OPDEX_INLINE bool is_inside() const { return start >= 0 && start + extent <= limit; }
};

struct Move {
  const char* source;
  char* target;
  DType source_dtype;
  int64 volume;
  // Where its axes and fill values are in the plan's tables.
  int32 first_axis, ndim, first_fill, fill_count;
  // With several fill values, the place along this axis picks one, modulo their number.
  int32 fill_axis;
  Border border;
  bool is_swapped, is_unaligned, is_padded;
  // For the GPU. With tiles, the source is contiguous along the last axis but one, and the target along the last.
  bool goes_in_tiles;
  int64 blocks;
};

// How move.cu cuts a move into the work of blocks.
constexpr int kMoveThreads = 256, kMoveTileSide = 64, kMovePerThread = 8;

// Returns how many blocks to start for each of some jobs, the largest of which has `pieces`. Each block of a large
// batch takes a few, since starting it costs time, but never so many that one huge job leaves the GPU idle.
OPDEX_INLINE int64 blocks_for(int64 pieces, int64 jobs) {
  constexpr int64 kEnoughBlocks = 16384;
  return lesser(pieces, greater(ceil_div(kEnoughBlocks, jobs), pieces / 8));
}

}  // namespace opdex
