// CRC-32C, with the processor's instruction where it has one.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>

#include "bytes.h"

#if defined(__x86_64__)
#include <nmmintrin.h>
#define OPDEX_CRC_WORD _mm_crc32_u64
#define OPDEX_CRC_TARGET __attribute__((target("sse4.2")))
#define OPDEX_HAS_CRC __builtin_cpu_supports("sse4.2")
#elif defined(__ARM_FEATURE_CRC32)
#include <arm_acle.h>
#define OPDEX_CRC_WORD __crc32cd
#define OPDEX_CRC_TARGET
#define OPDEX_HAS_CRC true
#endif

namespace opdex::readers {
namespace crc_detail {

using Table = std::array<uint32, 256>;

constexpr Table kByteSteps = [] {
  Table table{};
  for (uint32 byte = 0; byte < 256; ++byte) {
    table[byte] = byte;
    for (int bit = 0; bit < 8; ++bit) table[byte] = table[byte] >> 1 ^ (table[byte] & 1 ? 0x82f63b78 : 0);
  }
  return table;
}();

inline uint32 by_bytes(uint32 crc, std::string_view bytes) {
  for (const char byte : bytes) crc = crc >> 8 ^ kByteSteps[uint8(crc ^ byte)];
  return crc;
}

#ifdef OPDEX_CRC_WORD
// The instruction takes three cycles, and one can start in each. So three lanes of this many bytes run side by side.
constexpr size_t kLane = 512;

// Returns the state after a lane of zeros. That is linear in the state, so each of its bytes has a table.
inline uint32 past_lane(uint32 crc) {
  static const auto tables = [] {
    std::array<Table, 4> made;
    const std::string zeros(kLane, '\0');
    for (uint32 at = 0; at < 4 * 256; ++at) made[at / 256][at % 256] = by_bytes(at % 256 << at / 256 * 8, zeros);
    return made;
  }();
  return tables[0][uint8(crc)] ^ tables[1][uint8(crc >> 8)] ^ tables[2][uint8(crc >> 16)] ^ tables[3][crc >> 24];
}

OPDEX_CRC_TARGET inline uint32 by_words(uint32 crc, std::string_view bytes) {
  const auto word = [&](size_t at) {
    uint64 value;
    std::memcpy(&value, bytes.data() + at, sizeof value);
    return value;
  };
  for (; bytes.size() >= 3 * kLane; bytes.remove_prefix(3 * kLane)) {
    // The processor does not see one stream in three short lanes, and would wait for memory half of the time.
    for (size_t at = 6 * kLane; at < std::min(9 * kLane, bytes.size()); at += 64) __builtin_prefetch(&bytes[at]);
    uint64 first = crc, second = 0, third = 0;
    for (size_t at = 0; at < kLane; at += 8) {
      first = OPDEX_CRC_WORD(first, word(at));
      second = OPDEX_CRC_WORD(second, word(at + kLane));
      third = OPDEX_CRC_WORD(third, word(at + 2 * kLane));
    }
    crc = past_lane(past_lane(first) ^ second) ^ third;
  }
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) crc = OPDEX_CRC_WORD(crc, word(0));
  return by_bytes(crc, bytes);
}
#endif

}  // namespace crc_detail

inline uint32 crc32c(std::string_view bytes) {
#ifdef OPDEX_CRC_WORD
  if (OPDEX_HAS_CRC) return ~crc_detail::by_words(~0u, bytes);
#endif
  return ~crc_detail::by_bytes(~0u, bytes);
}

}  // namespace opdex::readers
