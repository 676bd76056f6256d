// Puts our Huffman decoder in the place of libjpeg-turbo's, which takes twice as long. The library does all else, so
// the pixels are its own. It has no public way to take coefficients, so this file alone uses its internals.
#pragma once

#include <memory>

// clang-format off
#include <cstdio>
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include "huffman.h"

namespace opdex::jpeg {

// The first members of two structs of jpegint.h, which not every package of the library installs.
struct EntropyDecoder {
  void (*start_pass)(j_decompress_ptr);
  boolean (*decode_mcu)(j_decompress_ptr, JBLOCKROW*);
};
struct MarkerReader {
  void (*reset_marker_reader)(j_decompress_ptr);
  int (*read_markers)(j_decompress_ptr);
  boolean (*read_restart_marker)(j_decompress_ptr);
};

class SequentialScan {
 public:
  static bool suits(jpeg_decompress_struct& state) {
    // A shorter scan does not repay the time to build our tables. Later versions may have other internals.
    constexpr size_t kLeastBytes = 4096;
    return LIBJPEG_TURBO_VERSION_NUMBER < 4000000 && state.src->bytes_in_buffer >= kLeastBytes && !state.arith_code &&
           !jpeg_has_multiple_scans(&state);
  }

  // Takes over the only scan of a file, after jpeg_start_decompress. `decode_mcu` must call ours.
  SequentialScan(jpeg_decompress_struct& state, decltype(EntropyDecoder::decode_mcu) decode_mcu)
      : state_(state), mcus_left_(int64(state.MCUs_per_row) * state.MCU_rows_in_scan) {
    for (int block = 0; block < state.blocks_in_MCU; ++block) {
      const int component = state.MCU_membership[block];
      const int dc = state.cur_comp_info[component]->dc_tbl_no, ac = state.cur_comp_info[component]->ac_tbl_no;
      blocks_[block] = {built(dc_tables_[dc], *state.dc_huff_tbl_ptrs[dc]),
                        built(ac_tables_[ac], *state.ac_huff_tbl_ptrs[ac]), &dc_[component]};
    }
    start_interval();
    reinterpret_cast<EntropyDecoder*>(state.entropy)->decode_mcu = decode_mcu;
  }

  // An MCU is a unit of a few blocks. Without `blocks`, it is skipped. Errors leave through the library's handler.
  OPDEX_VECTORIZED void decode_mcu(JBLOCKROW* blocks) {
    for (int number = 0; number < state_.blocks_in_MCU; ++number) {
      const auto [dc_table, ac_table, dc] = blocks_[number];
      const bool is_valid = blocks ? reader_.read_block<true>(*dc_table, *ac_table, *dc, *blocks[number])
                                   : reader_.read_block<false>(*dc_table, *ac_table, *dc, nullptr);
      if (reader_.has_run_out()) ERREXIT(&state_, JWRN_HIT_MARKER);
      if (!is_valid) ERREXIT(&state_, JWRN_HUFF_BAD_CODE);
    }
    --mcus_left_;
    if (!--mcus_to_marker_) end_interval();
  }

 private:
  template <class Table>
  static const Table* built(std::unique_ptr<Table>& table, const JHUFF_TBL& codes) {
    if (!table) table = std::make_unique<Table>(codes.bits, codes.huffval);
    return table.get();
  }

  void start_interval() {
    reader_.start({state_.src->next_input_byte, int64(state_.src->bytes_in_buffer)});
    mcus_to_marker_ = state_.restart_interval ? lesser<int64>(state_.restart_interval, mcus_left_) : mcus_left_;
    std::fill_n(dc_, MAX_COMPS_IN_SCAN, 0);
  }

  // The library reads the marker, and warns of any bytes before it.
  void end_interval() {
    const Bytes unread = reader_.unread();
    state_.src->next_input_byte = unread.data, state_.src->bytes_in_buffer = unread.size;
    if (!mcus_left_) return;
    reinterpret_cast<MarkerReader*>(state_.marker)->read_restart_marker(&state_);
    start_interval();
  }

  struct Block {
    const DcTable* dc_table;
    const AcTable* ac_table;
    int16* dc;
  };

  jpeg_decompress_struct& state_;
  int64 mcus_left_, mcus_to_marker_;
  Block blocks_[D_MAX_BLOCKS_IN_MCU];
  // The first coefficient of each component's last block.
  int16 dc_[MAX_COMPS_IN_SCAN];
  BlockReader reader_;
  std::unique_ptr<DcTable> dc_tables_[NUM_HUFF_TBLS];
  std::unique_ptr<AcTable> ac_tables_[NUM_HUFF_TBLS];
};

}  // namespace opdex::jpeg
