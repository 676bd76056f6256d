// Mixing the three colors of each pixel into `kOut` channels.
#include "pixel_vectors.h"

namespace opdex::images {
namespace {

// How many bytes ahead memory is asked for.
constexpr int64 kAhead = 4096;

template <int kOut, class In, class Out>
void mix(const In* source, bool is_mirrored, int64 width, const Matrix matrix, Out* target) {
  vectorized([=](auto lanes) {
    using Floats = Vector<float, lanes()>;
    each_overlapping(width, lanes, [&](int64 x) {
      Floats colors[3], mixed[kOut];
      for (int at = 0; at < 3 * lanes; at += 64 / sizeof(In))
        __builtin_prefetch(source + 3 * x + at + kAhead / sizeof(In));
      for (int at = 0; at < kOut * lanes; at += 64 / sizeof(Out))
        __builtin_prefetch(target + kOut * x + at + kAhead / sizeof(Out));
      load_colors(source, is_mirrored, x, width, colors);
      for (int channel = 0; channel < kOut; ++channel)
        mixed[channel] = applied(matrix, channel, colors[0], colors[1], colors[2]);
      store_colors(target + kOut * x, mixed, x + 2 * lanes <= width);
    });
  });
}

void swap_red_and_blue(const uint8* source, int64 width, uint8* target) {
  vectorized([=](auto lanes) {
    // Only AVX-512 moves bytes further than 16 places at once.
    constexpr int kBytes = lanes() == 16 ? 64 : 16;
    int64 at = 0;
    for (; at + kBytes <= 3 * width; at += kBytes - 1) {
      const auto bytes = load<Vector<uint8, kBytes>>(source + at);
      store(target + at, shuffled(bytes, bytes, [](int at) { return lesser(at + 2 - at % 3 * 2, kBytes - 1); }));
    }
    for (; at < 3 * width; at += 3) {
      for (int channel = 0; channel < 3; ++channel) target[at + channel] = source[at + 2 - channel];
    }
  });
}

// From uint8 or float32 to the same or to float32, without leaving the registers.
template <int kOut>
void mix_directly(const Stripe& stripe, const Matrix& matrix) {
  constexpr Matrix kSwap{{{0, 0, 1, 0}, {0, 1, 0, 0}, {1, 0, 0, 0}}};
  const auto& [source, target] = stripe.job;
  const bool is_mirrored = source.stride[kWidth] < 0,
             is_swap = kOut == 3 && !std::memcmp(&matrix, &kSwap, sizeof matrix);
  // Rows without gaps between them count as one.
  const bool is_whole = !is_mirrored && source.stride[kHeight] == 3 * target.extent[kWidth];
  const int64 rows = is_whole ? stripe.end - stripe.begin : 1, width = rows * target.extent[kWidth];
  for (int64 row = stripe.begin; row < stripe.end; row += rows) {
    const void* const from = stripe.source_row(row, 0);
    void* const to = stripe.target_row(row, 0);
    if (stripe.source_type == DType::float32) {
      mix<kOut>(static_cast<const float*>(from), is_mirrored, width, matrix, static_cast<float*>(to));
    } else if (stripe.target_type == DType::float32) {
      mix<kOut>(static_cast<const uint8*>(from), is_mirrored, width, matrix, static_cast<float*>(to));
    } else if (is_swap && !is_mirrored) {
      swap_red_and_blue(static_cast<const uint8*>(from), width, static_cast<uint8*>(to));
    } else {
      mix<kOut>(static_cast<const uint8*>(from), is_mirrored, width, matrix, static_cast<uint8*>(to));
    }
  }
}

template <int kOut>
void mix_rows_to(const Stripe& stripe, const Matrix& matrix) {
  if (can_load_colors(stripe) && (stripe.target_type == stripe.source_type || stripe.target_type == DType::float32)) {
    return mix_directly<kOut>(stripe, matrix);
  }
  const RowWriter writer(stripe, nullptr);
  const int64 width = greater<int64>(stripe.job.target.extent[kWidth], widest_lanes());
  std::vector<float> colors(3 * width), pixels(kOut * width);
  for (int64 row = stripe.begin; row < stripe.end; ++row) {
    read_row(stripe, row, {3, 1}, colors.data());
    mix<kOut>(colors.data(), false, width, matrix, pixels.data());
    writer.write(row, pixels.data());
  }
}

}  // namespace

void mix_rows(const Stripe& stripe, const Matrix& matrix) {
  (stripe.job.target.extent[kChannels] == 1 ? mix_rows_to<1> : mix_rows_to<3>)(stripe, matrix);
}

}  // namespace opdex::images
