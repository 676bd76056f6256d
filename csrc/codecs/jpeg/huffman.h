// Reads the coefficients of a sequential Huffman scan, two at a time where their codes are short. It needs neither
// libjpeg nor Python. The terms are those of ITU-T T.81, annexes C and F.
#pragma once

#include <opdex/cpu.h>

#include <algorithm>
#include <array>

#include "header.h"

namespace opdex::jpeg {

constexpr int kLongestCode = 16, kLastCoefficient = 63, kSixteenZeros = 0xf0;

// What a code and the bits of the value behind it stand for.
struct Symbol {
  // How many bits both take. With 0, there is no symbol.
  uint8 bits;
  // How far the coefficient lies behind the one before. The end of a block is a zero that lies outside it.
  uint8 distance;
  // Turns all those bits, read as one number, into the value.
  uint16 bias;

  int16 value(uint64 ahead) const { return int16((ahead >> (-bits & 63)) + bias); }
};

// Finds the symbols that the next `kBits` bits of a scan start with. The table must be one that libjpeg has accepted.
template <int kBits, bool kIsAc>
class HuffmanTable {
 public:
  // The bits of the second are counted from the start of the first. If only one fits, the second repeats it in place.
  struct Pair {
    Symbol first, second;
  };

  // `counts[n]` is the number of codes of n bits. Both arrays must outlive the table.
  HuffmanTable(const uint8* counts, const uint8* symbols) : counts_(counts), symbols_(symbols) {
    Symbol singles[kSize]{};
    // How many bits tell a symbol: those of its code, and the sign of its value.
    uint8 telling_bits[kSize];
    std::fill_n(telling_bits, kSize, kBits + 1);
    for (int length = 1, code = 0; length < kBits; ++length, code *= 2) {
      for (int left = counts[length]; left--; ++code, ++symbols) {
        const int half = kSize >> length >> 1;
        std::fill_n(singles + 2 * code * half, half, symbol(*symbols, code, length, false));
        std::fill_n(singles + (2 * code + 1) * half, half, symbol(*symbols, code, length, true));
        std::fill_n(telling_bits + 2 * code * half, 2 * half, length + (*symbols % 16 > 0));
      }
    }
    for (uint32 index = 0; index < kSize; ++index) {
      const Symbol first = singles[index];
      pairs_[index] = {first, {first.bits, 0, first.bias}};
      const uint32 rest = (index << first.bits) % kSize;
      if (!kIsAc || first.bits + telling_bits[rest] > kBits) continue;
      const Symbol second = singles[rest];
      const uint16 bias = second.bias - (index >> (kBits - first.bits) << second.bits);
      pairs_[index].second = {uint8(first.bits + second.bits), second.distance, bias};
    }
  }

  const Pair& find(uint64 ahead) const { return pairs_[ahead >> (64 - kBits)]; }

  // For the rare codes that are too long for `find`.
  Symbol search(uint64 ahead) const {
    for (int length = 1, lowest = 0, shorter = 0; length <= kLongestCode; ++length) {
      const int code = ahead >> (64 - length), rank = code - lowest;
      if (rank < counts_[length]) return symbol(symbols_[shorter + rank], code, length, ahead << length >> 63);
      lowest = 2 * (lowest + counts_[length]), shorter += counts_[length];
    }
    return {};
  }

 private:
  static constexpr int kSize = 1 << kBits;

  static Symbol symbol(int byte, uint32 code, int length, bool is_positive) {
    const int size = byte % 16;
    const bool ends_block = !size && byte != kSixteenZeros;
    const uint32 zero = (code << size) + (is_positive ? 0 : (1 << size) - 1);
    return {uint8(length + size), uint8(ends_block ? kLastCoefficient : byte / 16 + 1), uint16(-zero)};
  }

  Pair pairs_[kSize];
  const uint8 *const counts_, *const symbols_;
};

using DcTable = HuffmanTable<9, false>;
using AcTable = HuffmanTable<11, true>;

// Where each coefficient goes in its block. As in libjpeg, those that lie outside go to the last place.
constexpr auto kZigzag = [] {
  std::array<uint8, 2 * kLastCoefficient> places{};
  int at = 0;
  for (int diagonal = 0; diagonal < 15; ++diagonal) {
    for (int step = 0; step <= diagonal; ++step) {
      const int row = diagonal % 2 ? step : diagonal - step, column = diagonal - row;
      if (row < 8 && column < 8) places[at++] = 8 * row + column;
    }
  }
  while (at < int(places.size())) places[at++] = kLastCoefficient;
  return places;
}();

// The bits of a scan up to its next marker, without the zero that is stuffed behind each 0xff.
class BlockReader {
 public:
  void start(Bytes file) { rest_ = file, size_ = position_ = 0, is_at_marker_ = false; }

  // Adds the first coefficient's difference to `dc`, and stores the others in a block of zeros, or skips them.
  // Returns false at a code that the table lacks.
  template <bool kStores>
  OPDEX_INLINE bool read_block(const DcTable& dc_table, const AcTable& ac_table, int16& dc, int16* block) {
    if (size_ - position_ / 8 < kLongestBlock && !is_at_marker_) refill();
    uint64 position = position_, ahead = bits_at(position);
    Symbol difference = dc_table.find(ahead).first;
    if (!difference.bits) difference = dc_table.search(ahead);
    if (!difference.bits) return false;
    dc += difference.value(ahead);
    if (kStores) block[0] = dc;

    uint64 taken_bits = difference.bits, coefficient = 0;
    const auto is_last_after_taking = [&](const Symbol& symbol) {
      taken_bits = symbol.bits, coefficient += symbol.distance;
      if (kStores) block[kZigzag[coefficient]] = symbol.value(ahead);
      return coefficient >= kLastCoefficient;
    };
    for (bool is_done = false; !is_done;) {
      // The look-up takes what is left of the old bits, so that it need not wait for the new ones.
      const AcTable::Pair& pair = ac_table.find(ahead << taken_bits);
      position += taken_bits, ahead = bits_at(position);
      if (__builtin_expect(pair.first.bits, 1)) {
        is_done = is_last_after_taking(pair.first) || is_last_after_taking(pair.second);
      } else if (const Symbol rare = ac_table.search(ahead); rare.bits) {
        is_done = is_last_after_taking(rare);
      } else {
        return false;
      }
    }
    position_ = position + taken_bits;
    return true;
  }

  bool has_run_out() const { return position_ > 8 * size_; }

  // Returns the rest of the file. As in libjpeg, the few bytes that were looked ahead to count as read.
  Bytes unread() const {
    const uint8 *const first = buffer_ + lesser(size_, position_ / 8 + kAhead), *const end = buffer_ + size_;
    return rest_.from(first - end - std::count(first, end, 0xff));
  }

 private:
  // Each coefficient takes under 32 bits.
  static constexpr int64 kLongestBlock = 256, kCapacity = 4096, kAhead = sizeof(uint64);

  // Returns at least 57 bits, from the highest down.
  uint64 bits_at(uint64 position) const {
    uint64 bits;
    std::memcpy(&bits, buffer_ + position / 8, sizeof bits);
    return (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? bits : __builtin_bswap64(bits)) << position % 8;
  }

  __attribute__((noinline)) void refill() {
    size_ -= position_ / 8;
    std::memmove(buffer_, buffer_ + position_ / 8, size_);
    position_ %= 8;
    while (size_ < kCapacity && !is_at_marker_) {
      const int64 room = lesser(kCapacity - size_, rest_.size);
      const auto* found = static_cast<const uint8*>(std::memchr(rest_.data, 0xff, room));
      const int64 count = found ? found - rest_.data : room;
      std::memcpy(buffer_ + size_, rest_.data, count);
      size_ += count, rest_ = rest_.from(count);
      // Any number of 0xff may stand before a marker's second byte, or before the stuffed zero.
      int64 next = 1;
      while (found && next < rest_.size && rest_.data[next] == 0xff) ++next;
      is_at_marker_ = found ? next == rest_.size || rest_.data[next] : !rest_.size;
      if (found && !is_at_marker_) buffer_[size_++] = 0xff, rest_ = rest_.from(next + 1);
    }
    // A block that runs out reads on into these.
    if (is_at_marker_) std::fill_n(buffer_ + size_, kLongestBlock + kAhead, 0);
  }

  Bytes rest_;
  // The bytes in the buffer, and how many of its bits are read.
  int64 size_, position_;
  bool is_at_marker_;
  uint8 buffer_[kCapacity + kLongestBlock + kAhead]{};
};

}  // namespace opdex::jpeg
