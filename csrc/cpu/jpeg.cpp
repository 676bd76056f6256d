// JPEG headers and, where the build found libjpeg-turbo, decoding of a window of each image.
#include <opdex/kernel.h>

#include <csetjmp>
#include <numeric>

#include "jpeg/header.h"

#ifdef OPDEX_HAVE_JPEG
#include <jpeglib.h>
#endif

namespace opdex::jpeg {
namespace {

using Int64s = py::array_t<int64, py::array::c_style>;

Bytes bytes_of(const Batch& encoded, int64 sample) { return {encoded.data<uint8>(sample), encoded.volume(sample)}; }

Int64s read_headers(const Batch& encoded) {
  Int64s table({encoded.size(), int64(sizeof(Header) / sizeof(int64))});
  Header* headers = reinterpret_cast<Header*>(table.mutable_data());
  for (int64 sample = 0; sample < encoded.size(); ++sample) headers[sample] = read_header(bytes_of(encoded, sample));
  return table;
}

// Only libjpeg-turbo can skip rows and columns.
#if LIBJPEG_TURBO_VERSION_NUMBER >= 2000000

// What to decode, as the file stores it, and where its pixels go in the sample of the result.
struct Window {
  int64 top, left, height, width;
  int64 offset, row_stride, pixel_stride;
};

class Decoder {
 public:
  Decoder() {
    state_.err = jpeg_std_error(&errors_);
    state_.client_data = this;
    errors_.error_exit = [](j_common_ptr state) { std::longjmp(static_cast<Decoder*>(state->client_data)->exit_, 1); };
    // As in other decoders, a warning fails nothing. A file that is cut short never gets here.
    errors_.output_message = [](j_common_ptr) {};
  }
  Decoder(const Decoder&) = delete;
  ~Decoder() { jpeg_destroy_decompress(&state_); }

  void decode(Bytes file, const Window& window, int channels, bool is_bgr, bool is_fast, uint8* target) {
    // The jump passes only over frames that have nothing to destroy.
    if (setjmp(exit_)) {
      char text[JMSG_LENGTH_MAX];
      errors_.format_message(reinterpret_cast<j_common_ptr>(&state_), text);
      fail("the JPEG data is damaged (", text, ").");
    }
    jpeg_create_decompress(&state_);
    jpeg_mem_src(&state_, file.data, file.size);
    jpeg_read_header(&state_, TRUE);
    if (window.top + window.height > state_.image_height || window.left + window.width > state_.image_width) {
      fail("the JPEG header gives two different sizes.");
    }
    state_.out_color_space = channels == 1 ? JCS_GRAYSCALE : is_bgr ? JCS_EXT_BGR : JCS_RGB;
    state_.dct_method = is_fast ? JDCT_IFAST : JDCT_ISLOW;
    jpeg_start_decompress(&state_);
    read(window, channels, target + window.offset);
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

  jpeg_decompress_struct state_{};
  jpeg_error_mgr errors_;
  std::jmp_buf exit_;
  std::vector<uint8> buffer_;
};

// Decodes the samples whose window is not empty.
void decode(const Batch& encoded, const Batch& result, const Int64s& table, bool is_bgr, bool is_fast, int threads) {
  if (table.nbytes() != encoded.size() * int64(sizeof(Window))) fail_usage("the windows do not match the batch.");
  const Window* windows = reinterpret_cast<const Window*>(table.data());
  // The costly ones go first, so that the threads end together.
  std::vector<int64> order(encoded.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](int64 a, int64 b) { return encoded.volume(a) > encoded.volume(b); });
  std::vector<std::exception_ptr> faults(encoded.size());
  parallel_for(encoded.size(), threads, 16 * (encoded.bytes() + result.bytes()), [&](int64 place) {
    const int64 sample = order[place];
    if (!windows[sample].height || !windows[sample].width) return;
    try {
      Decoder().decode(bytes_of(encoded, sample), windows[sample], result.shape(sample)[2], is_bgr, is_fast,
                       result.data<uint8>(sample));
    } catch (const std::invalid_argument&) {
      faults[sample] = std::current_exception();
    }
  });
  for_each_sample(encoded.size(), 1, 0, [&](int64 sample) {
    if (faults[sample]) std::rethrow_exception(faults[sample]);
  });
}

#endif

}  // namespace
}  // namespace opdex::jpeg

OPDEX_MODULE(jpeg, module) {
  using namespace opdex;
  module.def("read_headers", &jpeg::read_headers);
  module.def("exif_orientation", [](std::string_view exif) {
    return jpeg::exif_orientation({reinterpret_cast<const uint8*>(exif.data()), int64(exif.size())});
  });
#if LIBJPEG_TURBO_VERSION_NUMBER >= 2000000
  module.def("decode", &jpeg::decode);
#endif
}
