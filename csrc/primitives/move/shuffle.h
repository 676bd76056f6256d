// Rearranging items by their size alone. Strides are in bytes.
#pragma once

#include <opdex/cpu.h>

namespace opdex {

// Calls visit(size) with the size as a constant, if it is one of Sizes.
template <int... Sizes, class Visit>
bool with_size(int64 size, Visit visit) {
  return ((size == Sizes && (visit(std::integral_constant<int, Sizes>()), true)) || ...);
}

void copy_items(const char* source, int64 source_stride, char* target, int64 target_stride, int64 count, int64 size);

// Writes each of `count` items `times` times.
void repeat_each(const char* source, char* target, int64 count, int64 times, int size);

// Repeats the first `period` bytes until they fill `total`.
inline void repeat_bytes(char* data, int64 period, int64 total) {
  for (int64 done = period; done < total; done *= 2) std::memcpy(data + done, data, lesser(done, total - done));
}

// Runs of items: evenly spaced, or at `offsets` if there are any.
struct Columns {
  const char* start;
  int64 stride;
  const int64* offsets = nullptr;

  const char* operator[](int64 column) const { return start + (offsets ? offsets[column] : column * stride); }
};

// The source has `columns` runs of `rows` items each, and the target gets `rows` runs of `columns`. `size` is a power
// of two up to 16.
void transpose_items(Columns source, char* target, int64 target_stride, int64 rows, int64 columns, int size);

}  // namespace opdex
