// JPEG headers, decoding of a window of each image, and finding damage.
#pragma once

#include <opdex/args/params-JpegWindow.h>
#include <opdex/table.h>

#include <csetjmp>
#include <numeric>
#include <optional>
#include <utility>

// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include "damage.h"
#include "header.h"
#include "scan.h"

namespace opdex::jpeg {
namespace {

using Window = params::JpegWindow;

Bytes bytes_of(const Batch& encoded, int64 sample) { return {encoded.data<uint8>(sample), encoded.volume(sample)}; }

// Fills a table that has a row for each sample.
void read_headers(const Batch& encoded, Table<Header> table) {
  if (table.size() != encoded.size()) fail_usage("the headers do not match the batch.");
  Header* headers = const_cast<Header*>(table.begin());
  for (int64 sample = 0; sample < encoded.size(); ++sample) headers[sample] = read_header(bytes_of(encoded, sample));
}

class Decoder {
 public:
  explicit Decoder(Bytes file) : file_(file) {
    state_.err = jpeg_std_error(&errors_);
    state_.client_data = this;
    errors_.error_exit = [](j_common_ptr state) { std::longjmp(static_cast<Decoder*>(state->client_data)->exit_, 1); };
    errors_.emit_message = [](j_common_ptr state, int level) {
      if (level < 0 && static_cast<Decoder*>(state->client_data)->has_lost_pixels()) state->err->error_exit(state);
    };
    progress_.progress_monitor = [](j_common_ptr state) {
      static_cast<Decoder*>(state->client_data)->check_new_scan();
    };
  }
  Decoder(const Decoder&) = delete;
  ~Decoder() { jpeg_destroy_decompress(&state_); }

  // The file is checked even if the window is empty.
  void decode(const Window& window, int channels, bool is_bgr, bool is_fast, uint8* target) {
    // The jump passes only over frames that have nothing to destroy.
    if (setjmp(exit_)) {
      // Bytes were left over. Whether they are a part of the picture shows only if all codes are followed.
      if (errors_.msg_code == JWRN_EXTRANEOUS_DATA && !is_zeroed_ && !walker_ && !state_.arith_code) {
        Decoder again(file_);
        again.walker_.emplace(again.state_);
        return again.decode(window, channels, is_bgr, is_fast, target);
      }
      char text[JMSG_LENGTH_MAX] = "a part of it is all zeros";
      if (!is_zeroed_) errors_.format_message(reinterpret_cast<j_common_ptr>(&state_), text);
      fail("the JPEG data is damaged (", text, ").");
    }
    const bool has_window = window.height && window.width;
    if (!has_window && is_known()) return;
    jpeg_create_decompress(&state_);
    jpeg_mem_src(&state_, file_.data, file_.size);
    jpeg_read_header(&state_, TRUE);
    state_.scale_num = 1, state_.scale_denom = window.factor;
    jpeg_calc_output_dimensions(&state_);
    if (window.top + window.height > state_.output_height || window.left + window.width > state_.output_width) {
      fail("the JPEG header gives two different sizes.");
    }
    if (has_window) state_.out_color_space = channels == 1 ? JCS_GRAYSCALE : is_bgr ? JCS_EXT_BGR : JCS_RGB;
    state_.dct_method = is_fast ? JDCT_IFAST : JDCT_ISLOW;
    // A progressive file is read whole in here.
    state_.progress = &progress_;
    jpeg_start_decompress(&state_);
    check_new_scan();
    if (walker_ && lacks_scans()) fail("the JPEG data is damaged (other bytes are in the place of its last scans).");
    if (has_window) read(window, channels, target + window.offset);
    if (!jpeg_input_complete(&state_) && (state_.output_scanline == state_.output_height || !is_known())) {
      read_to_the_end();
    }
    if (digest_) IntactFiles::add(digest_);
  }

 private:
  static constexpr int kRows = 16;

  __attribute__((noinline)) void read(const Window& window, int channels, uint8* target) {
    // Color is upsampled from its neighbors, so the columns at the edge of a region differ from the whole image's.
    // One sample of color is enough, and the library needs three in a row to upsample in the same way.
    const int64 margin = 2 * (state_.max_h_samp_factor > 1) * state_.max_h_samp_factor;
    JDIMENSION left = greater<int64>(0, window.left - margin);
    JDIMENSION width = lesser<int64>(state_.output_width, window.left + window.width + margin) - left;
    if (width < state_.output_width) jpeg_crop_scanline(&state_, &left, &width);
    jpeg_skip_scanlines(&state_, window.top);

    const bool is_direct = width == window.width && window.pixel_stride == channels;
    // The library's vector code may write a little past the end of an aligned row.
    const int64 pitch = (width * channels + 95) / 32 * 32;
    buffer_.resize(is_direct ? 0 : kRows * pitch);
    for (int64 done = 0; done < window.height;) {
      JSAMPROW rows[kRows];
      const int count = lesser<int64>(kRows, window.height - done);
      uint8* const first = target + done * window.row_stride;
      for (int row = 0; row < count; ++row)
        rows[row] = is_direct ? first + row * window.row_stride : &buffer_[row * pitch];
      for (int row = 0; row < count;) {
        const int more = jpeg_read_scanlines(&state_, rows + row, count - row);
        if (!more) fail("the JPEG data ends early.");
        row += more;
      }
      if (!is_direct) copy(&buffer_[(window.left - left) * channels], pitch, count, channels, window, first);
      done += count;
    }
  }

  // Damage puts all that follows it out of step, but the library notices only when the data ends too soon or too late.
  __attribute__((noinline)) void read_to_the_end() {
    if (const int64 rest = state_.output_height - state_.output_scanline) {
      // Asked to skip the last row too, it would not look at the data.
      jpeg_skip_scanlines(&state_, rest - 1);
      buffer_.resize(state_.output_width * state_.output_components + 64);
      JSAMPROW row = buffer_.data();
      jpeg_read_scanlines(&state_, &row, 1);
    }
    jpeg_finish_decompress(&state_);
  }

  // Zeros may by chance stand for as many blocks as the data that they replaced, and then the library sees nothing.
  void check_new_scan() {
    if (std::exchange(checked_scan_, state_.input_scan_number) == state_.input_scan_number) return;
    const int64 start = state_.src->next_input_byte - file_.data;
    is_scan_intact_ = walker_ && walker_->is_intact(file_.from(start));
    // In a flat area, they may truly say "end of block" again and again. No picture has one coefficient throughout.
    constexpr int kWideBand = 16;
    const JHUFF_TBL* table = state_.ac_huff_tbl_ptrs[state_.cur_comp_info[0]->ac_tbl_no % NUM_HUFF_TBLS];
    const bool is_coefficient =
        !state_.arith_code && state_.Se - state_.Ss >= kWideBand && table && table->huffval[0] & 15;
    is_zeroed_ = is_coefficient && has_zeroed_sector(file_, start);
    if (is_zeroed_) std::longjmp(exit_, 1);
  }

  bool lacks_scans() const {
    const auto lacks_bits = [](const auto& bits) { return std::count(bits, bits + DCTSIZE2, 0) < DCTSIZE2; };
    return state_.progressive_mode &&
           std::any_of(state_.coef_bits, state_.coef_bits + state_.num_components, lacks_bits);
  }

  bool is_known() {
    if (!digest_) digest_ = IntactFiles::digest(file_);
    return IntactFiles::has(digest_);
  }

  bool are_unused_bytes_harmless(int64 count) {
    const int64 end = state_.src->next_input_byte - file_.data;
    return is_padding(file_, end, count) || is_known() || is_scan_intact_;
  }

  bool has_lost_pixels() {
    switch (errors_.msg_code) {
      case JWRN_ADOBE_XFORM:
      case JWRN_JFIF_MAJOR:
      case JWRN_NOT_SEQUENTIAL:
        return false;
      case JWRN_EXTRANEOUS_DATA:
        // Before the first scan, they are no part of the picture.
        return state_.input_scan_number && !are_unused_bytes_harmless(errors_.msg_parm.i[0]);
      default:
        return true;
    }
  }

  static void copy(const uint8* from, int64 pitch, int rows, int channels, const Window window, uint8* to) {
    if (window.pixel_stride == channels) {
      for (int row = 0; row < rows; ++row)
        std::memcpy(to + row * window.row_stride, from + row * pitch, window.width * channels);
      return;
    }
    // Column by column: in a turned image those are the target's rows.
    for (int64 x = 0; x < window.width; ++x, from += channels, to += window.pixel_stride) {
      for (int row = 0; row < rows; ++row) {
        if (channels == 3)
          std::memcpy(to + row * window.row_stride, from + row * pitch, 3);
        else
          to[row * window.row_stride] = from[row * pitch];
      }
    }
  }

  const Bytes file_;
  uint64 digest_ = 0;
  int checked_scan_ = 0;
  std::optional<ScanWalker> walker_;
  bool is_zeroed_ = false, is_scan_intact_ = false;
  jpeg_progress_mgr progress_{};
  jpeg_decompress_struct state_{};
  jpeg_error_mgr errors_;
  std::jmp_buf exit_;
  std::vector<uint8> buffer_;
};

// Checks the chosen samples for damage, and decodes their windows.
void decode(const Batch& encoded, const Batch& result, Table<Window> windows, bool is_bgr, bool is_fast, int threads) {
  if (windows.size() != encoded.size()) fail_usage("the windows do not match the batch.");
  // The costly ones go first, so that the threads end together.
  std::vector<int64> order(encoded.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](int64 a, int64 b) { return encoded.volume(a) > encoded.volume(b); });
  std::vector<std::exception_ptr> faults(encoded.size());
  parallel_for(encoded.size(), threads, 16 * (encoded.bytes() + result.bytes()), [&](int64 place) {
    const int64 sample = order[place];
    if (!windows[sample].is_chosen) return;
    try {
      Decoder(bytes_of(encoded, sample))
          .decode(windows[sample], result.shape(sample)[2], is_bgr, is_fast, result.data<uint8>(sample));
    } catch (const std::invalid_argument&) {
      faults[sample] = std::current_exception();
    }
  });
  for_each_sample(encoded.size(), 1, 0, [&](int64 sample) {
    if (faults[sample]) std::rethrow_exception(faults[sample]);
  });
}

}  // namespace
}  // namespace opdex::jpeg
