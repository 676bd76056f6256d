// Tells the leftovers that a camera puts behind a scan from the rest of a picture that was read out of step.
#pragma once

#include <algorithm>
#include <vector>

// clang-format off
#include <cstdio>
#include <jpeglib.h>
// clang-format on

#include "header.h"

namespace opdex::jpeg {

// Follows the Huffman codes of a file's scans, in their order, without decoding them. An MCU is a unit of a few blocks.
class ScanWalker {
 public:
  explicit ScanWalker(const jpeg_decompress_struct& state) : state_(state) {}

  // Tells whether the scan that starts `file` has valid MCUs that end in the padding that encoders write, and no more.
  bool is_intact(Bytes file) {
    const int64 mcus = int64(state_.MCUs_per_row) * state_.MCU_rows_in_scan;
    const int64 interval = state_.restart_interval ? state_.restart_interval : mcus;
    std::vector<uint64>& nonzero = nonzero_[state_.cur_comp_info[0]->component_index];
    nonzero.resize(greater<int64>(nonzero.size(), mcus));
    for (int64 mcu = 0; mcu < mcus;) {
      int64 end = 0;
      while (end < file.size && !(file.data[end] == 0xff && file.number(end + 1, 1))) ++end;
      codes_ = {file.data, end}, at_ = bits_left_ = ended_blocks_ = 0, is_exhausted_ = has_overrun_ = false;
      for (const int64 last = lesser(mcus, mcu + interval); mcu < last; ++mcu) {
        if (!skip_blocks(state_.blocks_in_MCU, nonzero[mcu]) || has_overrun_) return false;
      }
      // In a progressive file the test below is weaker, so it is trusted only where leftovers are usual.
      if (state_.progressive_mode && mcu < mcus && at_ < end) return false;
      if (ended_blocks_ || !is_at_padding() || goes_on()) return false;
      while (file.number(end, 1) == 0xff) ++end;
      file = file.from(lesser(end + 1, file.size));
    }
    return true;
  }

 private:
  static constexpr int kLongestCode = 16, kLastCoefficient = 63, kSixteenZeros = 0xf0;

  bool is_at_padding() const { return (~byte_ & ((1 << bits_left_) - 1)) == 0; }

  // Tells whether the unused bytes are more of the picture, which then ends in padding too.
  bool goes_on() {
    const jpeg_component_info* const* components = state_.cur_comp_info;
    const bool has_same_tables = std::all_of(components, components + state_.comps_in_scan, [&](const auto* one) {
      return one->dc_tbl_no == components[0]->dc_tbl_no && one->ac_tbl_no == components[0]->ac_tbl_no;
    });
    // Only differing tables bring a decoder back in step with the MCUs. Otherwise it finds just the blocks again.
    for (uint64 nonzero = 0; skip_blocks(has_same_tables ? 1 : state_.blocks_in_MCU, nonzero); nonzero = 0) {
      ended_blocks_ = 0;
      // A progressive scan's blocks are so short that any bytes often end in padding, but rarely without an overrun.
      if (has_overrun_ && state_.progressive_mode) return false;
      if (at_ >= codes_.size && is_at_padding()) return true;
    }
    return false;
  }

  int next_bits(int count) {
    int value = 0;
    while (count--) {
      if (!bits_left_) {
        is_exhausted_ = at_ >= codes_.size;
        byte_ = codes_.number(at_, 1), bits_left_ = 8;
        // A zero is stuffed behind each 0xff.
        at_ += 1 + (byte_ == 0xff);
      }
      value = value << 1 | (byte_ >> --bits_left_ & 1);
    }
    return value;
  }

  // Returns -1 if the table has no such code. The bits of the value that follows the code are skipped.
  int next_symbol(const JHUFF_TBL& table) {
    for (int length = 1, code = 0, shorter_codes = 0; length <= kLongestCode; ++length) {
      code = code << 1 | next_bits(1);
      if (code < table.bits[length]) {
        const int symbol = table.huffval[(shorter_codes + code) % 256];
        next_bits(symbol & 15);
        return symbol;
      }
      code -= table.bits[length], shorter_codes += table.bits[length];
    }
    return -1;
  }

  // Skips the first `count` blocks of an MCU.
  bool skip_blocks(int count, uint64& nonzero) {
    const bool is_progressive = state_.progressive_mode, refines = is_progressive && state_.Ah;
    const int first = is_progressive ? state_.Ss : 0, last = is_progressive ? state_.Se : kLastCoefficient;
    for (int block = 0; block < count; ++block) {
      const jpeg_component_info& component = *state_.cur_comp_info[state_.MCU_membership[block]];
      if (!first && (refines ? next_bits(1) : next_symbol(*state_.dc_huff_tbl_ptrs[component.dc_tbl_no])) < 0) {
        return false;
      }
      int coefficient = greater(first, 1);
      // A refining scan has one bit for each coefficient that is not zero any more.
      const auto pass_zeros = [&](int zeros) {
        for (; coefficient <= last; ++coefficient) {
          const bool is_known = refines && nonzero >> coefficient & 1;
          if (!is_known && !zeros--) break;
          next_bits(is_known);
        }
      };
      for (; coefficient <= last && !ended_blocks_; ++coefficient) {
        const int symbol = next_symbol(*state_.ac_huff_tbl_ptrs[component.ac_tbl_no]), zeros = symbol >> 4;
        if (symbol < 0) return false;
        if (!(symbol & 15) && symbol != kSixteenZeros) {
          ended_blocks_ = is_progressive ? (1 << zeros) + next_bits(zeros) : 1;
          break;
        }
        pass_zeros(zeros);
        // libjpeg lets this pass, but no encoder writes it.
        has_overrun_ |= coefficient > last;
        if (symbol & 15) nonzero |= uint64{1} << (coefficient & kLastCoefficient);
      }
      if (ended_blocks_) pass_zeros(kLastCoefficient), --ended_blocks_;
    }
    return !is_exhausted_;
  }

  const jpeg_decompress_struct& state_;
  // For each component and block, a bit for each coefficient that an earlier scan has set.
  std::vector<uint64> nonzero_[MAX_COMPONENTS];
  Bytes codes_{};
  int64 at_ = 0;
  int byte_ = 0, bits_left_ = 0;
  // How many blocks, from the current one on, have no more new coefficients.
  int ended_blocks_ = 0;
  bool is_exhausted_ = false, has_overrun_ = false;
};

}  // namespace opdex::jpeg
