// Reading numbers from untrusted bytes.
#pragma once

#include <opdex/cpu.h>

#include <functional>
#include <string_view>

namespace opdex::readers {

// How the parsers that walk a whole file get at it: up to `count` bytes from an offset, valid until the next call.
using ReadAt = std::function<std::string_view(int64 offset, int64 count)>;

// No file is that large, and sums of sizes must not overflow.
constexpr int64 kTooLarge = int64{1} << 56;

inline uint64 little_endian(const char* bytes, int count) {
  uint64 value = 0;
  for (int i = 0; i < count; ++i) value |= uint64{static_cast<uint8>(bytes[i])} << (8 * i);
  return value;
}

}  // namespace opdex::readers
