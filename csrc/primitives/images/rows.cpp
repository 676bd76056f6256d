#include "rows.h"

#include "../move/shuffle.h"
#include "pixel_vectors.h"

namespace opdex::images {
namespace {

template <class In>
void load_strided(const In* source, int64 stride, int64 count, float* values, int64 step) {
  for (int64 at = 0; at < count; ++at) values[at * step] = convert<float>(source[at * stride]);
}

template <class In>
void load_channels_apart(const In* source, bool is_mirrored, int64 width, float* values) {
  vectorized([=](auto lanes) {
    using Floats = Vector<float, lanes()>;
    each_overlapping(width, lanes, [=](int64 x) {
      Floats colors[3];
      load_colors(source, is_mirrored, x, width, colors);
      for (int channel = 0; channel < 3; ++channel) store(values + channel * width + x, colors[channel]);
    });
  });
}

// `out` may be `values`. affine(at) is how a value is normalized.
template <class Function>
void normalize(const float* values, int64 count, bool through_uint8, float* out, Function affine) {
  vectorized([=](auto) {
    const float lowest = hidden(0.0f), highest = hidden(255.0f);
#pragma GCC ivdep
    for (int64 at = 0; at < count; ++at) {
      // As convert<uint8>, but the result stays a float.
      const float rounded = float(int32(lesser(greater(lowest, values[at]), highest) + 0x1.fffffep-2f));
      out[at] = applied(affine(at), through_uint8 ? rounded : values[at]);
    }
  });
}

template <int kBytes>
void pick_sized(const char* from, int64 from_step, const int32* indices, int64 count, int64 bytes, char* to,
                int64 to_step, int64 ahead, const char* fill) {
  if (kBytes) bytes = kBytes;
  // Testing the signs of eight indices at once spares most pixels a branch.
  const auto are_inside = [](const int32* eight) {
    return !((load<uint64>(eight) | load<uint64>(eight + 2) | load<uint64>(eight + 4) | load<uint64>(eight + 6)) &
             0x8000000080000000);
  };
  for (int64 at = 0; at < count;) {
    for (; at + 8 <= count && are_inside(indices + at); at += 8) {
#pragma GCC unroll 8
      for (int next = 0; next < 8; ++next, to += to_step) {
        const char* const pixel = from + indices[at + next] * from_step;
        if (next % (bytes == 1 ? 8 : 2) == 0) __builtin_prefetch(pixel + ahead);
        std::memcpy(to, pixel, bytes);
      }
    }
    for (; at < count && indices[at] >= 0; ++at, to += to_step) std::memcpy(to, from + indices[at] * from_step, bytes);
    for (; at < count && indices[at] < 0; ++at, to += to_step) std::memcpy(to, fill, bytes);
  }
}

}  // namespace

void pick_pixels(const char* from, int64 from_step, const int32* indices, int64 count, int64 bytes, char* to,
                 int64 to_step, int64 ahead, const char* fill) {
  const auto pick = bytes == 1    ? pick_sized<1>
                    : bytes == 2  ? pick_sized<2>
                    : bytes == 3  ? pick_sized<3>
                    : bytes == 4  ? pick_sized<4>
                    : bytes == 12 ? pick_sized<12>
                    : bytes == 16 ? pick_sized<16>
                                  : pick_sized<0>;
  pick(from, from_step, indices, count, bytes, to, to_step, ahead, fill);
}

void read_row(const Stripe& stripe, int64 row, RowOrder order, float* values) {
  const View& view = stripe.job.source;
  const int64 width = view.extent[kWidth], channels = view.extent[kChannels];
  const int64 pixel_stride = view.stride[kWidth], channel_stride = view.stride[kChannels];
  if (order.pixel_step == pixel_stride && order_of(view).pixel_step == pixel_stride) {
    const Converter read = converter(stripe.source_type, DType::float32);
    for (int64 channel = 0; channel < channels; channel += pixel_stride)
      read(stripe.source_row(row, channel), reinterpret_cast<char*>(values + channel * width), width * pixel_stride);
    return;
  }
  with_pixel_type(stripe.source_type, [&](auto zero) {
    using In = decltype(zero);
    const In* source = view.row<In>(stripe.frame, stripe.slice, row);
    if constexpr (kSame<In, uint8> || kSame<In, float>) {
      if (can_load_colors(stripe) && order.pixel_step == 1)
        return load_channels_apart(source, pixel_stride < 0, width, values);
    }
    for (int64 channel = 0; channel < channels; ++channel) {
      load_strided(source + channel * channel_stride, pixel_stride, width, values + channel * order.channel_step,
                   order.pixel_step);
    }
  });
}

RowWriter::RowWriter(const Stripe& stripe, const Affine* affine, bool through_uint8)
    : order(order_of(stripe.job.target)),
      length(stripe.job.target.extent[kWidth] * stripe.job.target.extent[kChannels]),
      stripe_(stripe),
      through_uint8_(through_uint8),
      convert_(converter(DType::float32, stripe.target_type)),
      affine_(affine),
      affine_rows_(affine && order.pixel_step > 1 ? 3 * length : 0) {
  for (int64 first = 0; !affine_rows_.empty() && first < length; first += order.pixel_step) {
    for (int64 channel = 0; channel < order.pixel_step; ++channel) {
      float* at = &affine_rows_[first + channel];
      at[0] = affine[channel].mean, at[length] = affine[channel].gain, at[2 * length] = affine[channel].shift;
    }
  }
}

void RowWriter::prefetch(int64 row) const {
  const View& view = stripe_.job.target;
  if (row >= stripe_.end || view.stride[kWidth] != order.pixel_step) return;
  for (int64 channel = 0; channel < view.extent[kChannels]; channel += order.pixel_step)
    prefetch_run(stripe_.target_row(row, channel),
                 view.extent[kWidth] * order.pixel_step * size_of(stripe_.target_type));
}

void RowWriter::write(int64 row, float* values) const {
  const View& view = stripe_.job.target;
  const bool is_one_piece = order.pixel_step > 1;
  const int64 size = size_of(stripe_.target_type), count = is_one_piece ? length : view.extent[kWidth];
  const int64 stride = is_one_piece ? 1 : view.stride[kWidth];
  const bool is_direct = affine_ && stripe_.target_type == DType::float32 && stride == 1;
  char* target = stripe_.target_row(row, 0);
  for (int64 piece = 0; piece * count < length; ++piece, values += count, target += view.stride[kChannels] * size) {
    float* normalized = is_direct ? reinterpret_cast<float*>(target) : values;
    if (affine_ && is_one_piece) {
      normalize(values, count, through_uint8_, normalized, [rows = affine_rows_.data(), count](int64 at) {
        return Affine{rows[at], rows[count + at], rows[2 * count + at]};
      });
    } else if (affine_) {
      normalize(values, count, through_uint8_, normalized, [own = affine_[piece]](int64) { return own; });
    }
    if (is_direct) continue;
    if (stride != 1) staged_.resize(count * size);
    convert_(reinterpret_cast<char*>(values), stride == 1 ? target : staged_.data(), count);
    if (stride != 1) copy_items(staged_.data(), size, target, stride * size, count, size);
  }
}

void convert_rows(const Stripe& stripe, const Affine* affine) {
  const RowWriter writer(stripe, affine);
  const Scratch<float> values(writer.length);
  for (int64 row = stripe.begin; row < stripe.end; ++row) {
    read_row(stripe, row, writer.order, values.get());
    writer.write(row, values.get());
  }
}

}  // namespace opdex::images
