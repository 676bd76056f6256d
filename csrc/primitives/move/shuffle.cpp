#include "shuffle.h"

#include "../vectors.h"

namespace opdex {
namespace {

constexpr int64 kPrefetchedBytes = 2048;

// The shuffle that copies as many small items as fit in a vector. The target gets each item `times` times.
struct Picks {
  int64 source_stride = 0, target_stride = 0, size = 0, times = 0;
  int8 bytes[64] = {};
  // `first` is where the first item lies in the source's vector.
  int64 items = 0, first = 0;
  uint64 read = 0, written = 0;
};

__attribute__((noinline)) Picks picks_for(int width, int64 source_stride, int64 target_stride, int64 size,
                                          int64 times) {
  Picks picks{source_stride, target_stride, size, times};
  picks.items = 1 + lesser((width - size) / std::abs(source_stride), (width - size * times) / target_stride);
  picks.first = source_stride < 0 ? width - size : 0;
  for (int64 item = 0; item < picks.items; ++item) {
    for (int64 byte = 0; byte < size * times; ++byte) {
      const int64 from = picks.first + item * source_stride + byte % size, to = item * target_stride + byte;
      picks.bytes[to] = int8(from), picks.read |= uint64(1) << from, picks.written |= uint64(1) << to;
    }
  }
  return picks;
}

// Returns how many items it has copied.
int64 copy_by_picking(const char* source, int64 source_stride, char* target, int64 target_stride, int64 count,
                      int64 size, int64 times) {
  return vectorized([=](auto lanes) -> int64 {
    // Without masks, whole vectors are read and written. So the target may have no gaps, and its end is left.
    constexpr bool has_masks = lanes() == 16;
    constexpr int width = has_masks ? 64 : 16;
    const int64 step = greater(std::abs(source_stride), target_stride),
                reach = has_masks ? count : count - width / size;
    if (2 * step > width || std::abs(source_stride) < size || reach * step < width) return 0;
    if (!has_masks && target_stride != size * times) return 0;
    // The rows of an array all ask for the same.
    thread_local Picks picks;
    if (picks.source_stride != source_stride || picks.target_stride != target_stride || picks.size != size ||
        picks.times != times)
      picks = picks_for(width, source_stride, target_stride, size, times);
    if (reach < picks.items) return 0;
    const auto bytes = load<Vector<int8, width>>(picks.bytes);
    const char* from = source - picks.first;
    each_overlapping(reach, picks.items, [=, read = picks.read, written = picks.written](int64 item) {
      // The processor's own prefetching follows neither masks nor rows that are read backwards.
      __builtin_prefetch(source + item * std::abs(source_stride) + kPrefetchedBytes);
      __builtin_prefetch(target + item * target_stride + kPrefetchedBytes, 1);
      copy_picked(from + item * source_stride, read, bytes, target + item * target_stride, written);
    });
    return reach;
  });
}

// An item of up to twice `Size` bytes is two pieces that overlap.
template <int Size>
OPDEX_INLINE void copy_strided(const char* __restrict source, int64 source_stride, char* __restrict target,
                               int64 target_stride, int64 count, int64 size) {
#pragma GCC unroll 4
  for (; count > 0; --count, source += source_stride, target += target_stride) {
    std::memcpy(target, source, Size);
    if (size != Size) std::memcpy(target + size - Size, source + size - Size, Size);
  }
}

// With constant strides, the compiler turns these two into shuffles.
template <int Size, int Rows>
OPDEX_VECTORIZED void deinterleave(const char* __restrict source, char* __restrict target, int64 stride, int64 count) {
#pragma GCC ivdep
  for (int64 item = 0; item < count; ++item) {
    for (int row = 0; row < Rows; ++row)
      std::memcpy(target + row * stride + item * Size, source + (item * Rows + row) * Size, Size);
  }
}

template <int Size, int Count>
OPDEX_VECTORIZED void interleave(const char* __restrict source, int64 stride, char* __restrict target, int64 count) {
  for (int64 item = 0; item < count; ++item) {
    for (int column = 0; column < Count; ++column)
      std::memcpy(target + (item * Count + column) * Size, source + column * stride + item * Size, Size);
  }
}

// Squares of 16 bytes a side, as many below each other as fill `Width` bytes of a column. Zipping the first half of
// the columns with the second, log2(side) times, transposes each.
template <int Size, int Width>
OPDEX_INLINE void transpose_squares(Columns source, char* target, int64 target_stride, int64 rows, int64 columns) {
  using Bytes = Vector<int8, Width>;
  constexpr int side = 16 / Size;
  const auto zipped = [](Bytes a, Bytes b, auto first) {
    return shuffled(a, b, [](int at) {
      return at / Size % 2 * Width + at / 16 * 16 + decltype(first)::value + at % 16 / (2 * Size) * Size + at % Size;
    });
  };
  each_overlapping(columns, side, [&](int64 left) {
    const char* runs[side];
    // The caller goes on down these runs, and they are too many for the hardware to follow.
    for (int run = 0; run < side; ++run) __builtin_prefetch((runs[run] = source[left + run]) + rows * Size + 63, 0, 2);
    each_overlapping(rows, Width / Size, [&](int64 top) {
      Bytes lines[side], next[side];
      for (int run = 0; run < side; ++run) lines[run] = load<Bytes>(runs[run] + top * Size);
      for (int round = 1; round < side; round *= 2) {
        for (int run = 0; run < side / 2; ++run) {
          next[2 * run] = zipped(lines[run], lines[run + side / 2], std::integral_constant<int, 0>());
          next[2 * run + 1] = zipped(lines[run], lines[run + side / 2], std::integral_constant<int, 8>());
        }
        for (int run = 0; run < side; ++run) lines[run] = next[run];
      }
      char* to = target + top * target_stride + left * Size;
      for (int square = 0; square < Width / 16; ++square) {
        for (int row = 0; row < side; ++row, to += target_stride)
          std::memcpy(to, reinterpret_cast<const char*>(&lines[row]) + square * 16, 16);
      }
    });
  });
}

template <int Size>
void transpose_sized(Columns source, char* target, int64 target_stride, int64 rows, int64 columns) {
  if constexpr (Size <= 8) {
    const auto split = [&](auto count) { deinterleave<Size, count>(source.start, target, target_stride, columns); };
    const auto merge = [&](auto count) { interleave<Size, count>(source.start, source.stride, target, rows); };
    if (!source.offsets && source.stride == rows * Size && with_size<2, 3, 4>(rows, split)) return;
    if (!source.offsets && target_stride == columns * Size && with_size<2, 3, 4>(columns, merge)) return;
  }
  if (columns * Size < 16 && columns <= rows) {
    for (int64 column = 0; column < columns; ++column)
      copy_items(source[column], Size, target + column * Size, target_stride, rows, Size);
  } else if (rows * Size < 16) {
    for (int64 row = 0; row < rows; ++row, source.start += Size, target += target_stride) {
      if (!source.offsets) copy_items(source.start, source.stride, target, Size, columns, Size);
      for (int64 column = 0; source.offsets && column < columns; ++column)
        std::memcpy(target + column * Size, source[column], Size);
    }
  } else if (rows * Size < 64) {
    transpose_squares<Size, 16>(source, target, target_stride, rows, columns);
  } else {
    vectorized([=](auto lanes) { transpose_squares<Size, 4 * lanes()>(source, target, target_stride, rows, columns); });
  }
}

}  // namespace

void copy_items(const char* source, int64 source_stride, char* target, int64 target_stride, int64 count, int64 size) {
  if (source_stride == size && target_stride == size) return void(std::memcpy(target, source, count * size));
  const int64 done = copy_by_picking(source, source_stride, target, target_stride, count, size, 1);
  if (done == count) return;
  source += done * source_stride, target += done * target_stride, count -= done;
  const auto sized = [&](auto piece) {
    copy_strided<piece>(source, source_stride, target, target_stride, count, size);
  };
  if (with_size<1, 2, 4, 8, 16, 32>(int64(1) << (63 - __builtin_clzll(size)), sized)) return;
  // Rows are too short for memcpy to get up to speed, so the next one is asked for on the way.
  vectorized([=](auto lanes) {
    using Bytes = Vector<int8, 4 * lanes()>;
    for (int64 row = 0; row < count; ++row) {
      const char* from = source + row * source_stride;
      char* to = target + row * target_stride;
      each_overlapping(size, sizeof(Bytes), [=](int64 at) {
        __builtin_prefetch(from + source_stride + at), __builtin_prefetch(to + at + kPrefetchedBytes, 1);
        store(to + at, load<Bytes>(from + at));
      });
    }
  });
}

void repeat_each(const char* source, char* target, int64 count, int64 times, int size) {
  const int64 run = times * size;
  if (count == 1 && std::memcmp(source, source + 1, size - 1) == 0) return void(std::memset(target, *source, run));
  const int64 done = copy_by_picking(source, size, target, run, count, size, times);
  with_size<1, 2, 4, 8, 16>(size, [=](auto known) {
    vectorized([=](auto lanes) {
      using Bytes = Vector<int8, 4 * lanes()>;
      constexpr int64 width = sizeof(Bytes);
      for (int64 item = done; item < count; ++item) {
        Bytes copies = {};
        std::memcpy(&copies, source + item * known, known);
        copies = shuffled(copies, copies, [](int at) { return at % decltype(known)::value; });
        // A short run spills into the next ones, if there is room.
        if ((count - item) * run < width) {
          std::memcpy(target + item * run, &copies, run);
        } else {
          each_overlapping(greater(run, width), width, [&](int64 at) { store(target + item * run + at, copies); });
        }
      }
    });
  });
}

void transpose_items(Columns source, char* target, int64 target_stride, int64 rows, int64 columns, int size) {
  with_size<1, 2, 4, 8, 16>(size,
                            [&](auto known) { transpose_sized<known>(source, target, target_stride, rows, columns); });
}

}  // namespace opdex
