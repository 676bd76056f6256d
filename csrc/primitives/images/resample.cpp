// Filters down the columns first, where whole rows are vectors. Then it turns a band of as many rows as a vector has
// lanes on its side, so that the filter along the rows is all vectors too, whatever the number of channels.
#include <algorithm>

#include "../vectors.h"
#include "rows.h"

namespace opdex::images {
namespace {

class Taps {
 public:
  Taps(const Axis axis, int64 begin, int64 end)
      : spans(end - begin), room(most_taps(axis)), weights_(room * (end - begin)) {
    vectorized([&](auto) {
      for (int64 place = 0; place < end - begin; ++place) {
        float* const own = &weights_[place * room];
        // Clear of the borders, each pixel of a blur has the weights of the one before.
        const Span last = place ? spans[place - 1] : Span{};
        const int64 first = last.first + axis.held_from;
        if (place && axis.is_reflected && !axis.is_reversed && first > 0 && first + last.count < axis.extent) {
          spans[place] = {last.first + 1, last.count}, std::copy_n(own - room, last.count, own);
          alike_begin = alike_end ? alike_begin : place - 1, alike_end = place + 1;
        } else {
          spans[place] = taps_of(axis, begin + place, own, 1);
        }
      }
    });
  }
  const float* weights(int64 place) const { return &weights_[place * room]; }

  // How many pixels further on than those of `place` the ones lie that are needed soon.
  int64 ahead(int64 place) const {
    return spans[lesser<int64>(place + 2, spans.size() - 1)].first - spans[place].first;
  }

  // Returns the pixels that the spans cover, one span after the other, and makes the spans count in that list.
  std::vector<int32> gather() {
    std::vector<int32> pixels;
    for (Span& span : spans) {
      const int32 first = std::exchange(span.first, pixels.size());
      for (int tap = 0; tap < span.count; ++tap) pixels.push_back(first + tap);
    }
    return pixels;
  }

  std::vector<Span> spans;
  const int64 room;
  // These places have the same weights, each one pixel further on.
  int64 alike_begin = 0, alike_end = 0;

 private:
  Scratch<float> weights_;
};

// The rows that are needed soon lie `ahead` elements further on.
template <class In>
void filter_down(const char* source, int64 stride, int64 ahead, const float* weights, int taps, int64 length,
                 float* sums) {
  vectorized([=](auto lanes) {
    const In* const first = reinterpret_cast<const In*>(source);
    if constexpr (kSame<In, uint8> || kSame<In, float>) {
      using Floats = Vector<float, lanes()>;
      const auto read = [=](const In* values, int part) {
        values += kLanesOf<Floats> * part;
        if (kLanesOf<Floats> * part * sizeof(In) % 64 == 0) __builtin_prefetch(values + ahead);
        if constexpr (kSame<In, uint8>)
          return widened<kLanesOf<Floats>>(values);
        else
          return load<Floats>(values);
      };
      // The sums stay in registers.
      for (int64 next = 0; next < length && length >= 4 * lanes; next += 4 * lanes) {
        const int64 at = lesser<int64>(next, length - 4 * lanes);
        const In* row = first + at;
        Floats parts[4];
        for (int part = 0; part < 4; ++part) parts[part] = weights[0] * read(row, part);
        for (int tap = 1; tap < taps; ++tap) {
          row += stride;
          for (int part = 0; part < 4; ++part) parts[part] += weights[tap] * read(row, part);
        }
        for (int part = 0; part < 4; ++part) store(sums + at + lanes * part, parts[part]);
      }
      if (length >= 4 * lanes) return;
    }
    for (int64 at = 0; at < length; ++at) sums[at] = weights[0] * convert<float>(first[at]);
    for (int tap = 1; tap < taps; ++tap) {
      const float weight = weights[tap];
#pragma GCC ivdep
      for (int64 at = 0; at < length; ++at) sums[at] += weight * convert<float>(first[tap * stride + at]);
    }
  });
}

// Exchanges the lanes of each row that have the bit `kGap` with those that lack it in the row `kGap` further on.
template <int kGap, class Floats, int kLanes>
OPDEX_INLINE void swap_blocks(Floats (&rows)[kLanes]) {
#pragma GCC unroll 16
  for (int row = 0; row < kLanes; ++row) {
    if (row & kGap) continue;
    const Floats a = rows[row], b = rows[row + kGap];
    rows[row] = shuffled(a, b, [](int at) { return at & kGap ? kLanes + at - kGap : at; });
    rows[row + kGap] = shuffled(a, b, [](int at) { return at & kGap ? kLanes + at : at + kGap; });
  }
}

// Transposes `count` squares of lanes by lanes. A stride leads to the next row of one, and a step to the next square.
void transpose(const float* from, int64 from_stride, int64 from_step, float* to, int64 to_stride, int64 to_step,
               int64 count) {
  vectorized([=](auto lanes) {
    constexpr int kLanes = lanes();
    using Floats = Vector<float, kLanes>;
    const auto low = [](Floats a, Floats b) {
      return shuffled(a, b, [](int at) { return at % 2 * kLanes + at / 4 * 4 + at % 4 / 2; });
    };
    const auto high = [](Floats a, Floats b) {
      return shuffled(a, b, [](int at) { return at % 2 * kLanes + at / 4 * 4 + at % 4 / 2 + 2; });
    };
    for (int64 square = 0; square < count; ++square) {
      Floats rows[kLanes];
#pragma GCC unroll 16
      for (int row = 0; row < kLanes; ++row) rows[row] = load<Floats>(from + square * from_step + row * from_stride);
      if constexpr (kLanes > 8) swap_blocks<8>(rows);
      if constexpr (kLanes > 4) swap_blocks<4>(rows);
#pragma GCC unroll 4
      for (int row = 0; row < kLanes; row += 4) {
        const Floats a = low(rows[row], rows[row + 2]), b = low(rows[row + 1], rows[row + 3]);
        const Floats c = high(rows[row], rows[row + 2]), d = high(rows[row + 1], rows[row + 3]);
        float* const out = to + square * to_step + row * to_stride;
        store(out, low(a, b)), store(out + to_stride, high(a, b));
        store(out + 2 * to_stride, low(c, d)), store(out + 3 * to_stride, high(c, d));
      }
    }
  });
}

// `columns` is the pixel `left`, and `step` vectors lead to the next.
template <int kTogether>
void filter_channels(const float* columns, int64 step, const Taps& taps, int64 left, RowOrder order, float* out) {
  vectorized([=, spans = taps.spans.data(), width = int64(taps.spans.size()), all = taps.weights(0),
              room = taps.room](auto lanes) {
    using Floats = Vector<float, lanes()>;
    for (int64 x = 0; x < width; ++x) {
      const Span span = spans[x];
      const float *weights = all + x * room, *column = columns + (span.first - left) * step * lanes;
      Floats sums[kTogether];
      for (int channel = 0; channel < kTogether; ++channel)
        sums[channel] = weights[0] * load<Floats>(column + channel * lanes);
      for (int tap = 1; tap < span.count; ++tap) {
        column += step * lanes;
        for (int channel = 0; channel < kTogether; ++channel)
          sums[channel] += weights[tap] * load<Floats>(column + channel * lanes);
      }
      for (int channel = 0; channel < kTogether; ++channel)
        store(out + (x * order.pixel_step + channel * order.channel_step) * lanes, sums[channel]);
    }
  });
}

void filter_across(const float* columns, int64 channels, int64 step, const Taps& taps, int64 left, RowOrder order,
                   float* out) {
  const int64 together = channels % 4 == 0 ? 4 : channels % 3 == 0 ? 3 : 1, lanes = widest_lanes();
  const auto filter = together == 4 ? filter_channels<4> : together == 3 ? filter_channels<3> : filter_channels<1>;
  for (int64 channel = 0; channel < channels; channel += together)
    filter(columns + channel * lanes, step, taps, left, order, out + channel * order.channel_step * lanes);
}

// Filters one row that starts at the pixel `left`. Where the weights are alike, that is filtering down shifted copies.
void blur_across(const float* row, int64 channels, const Taps& taps, int64 left, float* out) {
  const auto first = [=, &taps](int64 x) { return row + (taps.spans[x].first - left) * channels; };
  const int64 begin = taps.alike_begin, end = taps.alike_end;
  filter_down<float>(reinterpret_cast<const char*>(first(begin)), channels, 0, taps.weights(begin),
                     taps.spans[begin].count, (end - begin) * channels, out + begin * channels);
  vectorized([=, &taps](auto) {
    for (int64 x = begin ? 0 : end; x < int64(taps.spans.size()); x = x + 1 == begin ? end : x + 1) {
      for (int64 channel = 0; channel < channels; ++channel) {
        const float *weights = taps.weights(x), *values = first(x) + channel;
        float sum = hidden(weights[0] * values[0]);
        for (int tap = 1; tap < taps.spans[x].count; ++tap) sum += weights[tap] * hidden(values[tap * channels]);
        out[x * channels + channel] = sum;
      }
    }
  });
}

// Rounds each four vectors into the bytes of one, in place. That leaves a quarter to turn back.
void pack_bytes(float* vectors, int64 count) {
  vectorized([=](auto lanes) {
    using Floats = Vector<float, lanes()>;
    for (int64 at = 0; at < count; ++at) {
      const auto whole = [&](int part) { return rounded_for_bytes(load<Floats>(vectors + (4 * at + part) * lanes)); };
      const auto bytes = packed(whole(0), whole(1), whole(2), whole(3));
      store(vectors + at * lanes,
            shuffled(bytes, bytes, [](int at) { return at / 16 * 16 + at % 4 * 4 + at / 4 % 4; }));
    }
  });
}

// The nearest pixels of an image that keeps its type need no arithmetic.
void pick_rows(const Stripe& stripe, const Taps& rows, const std::vector<int32>& columns) {
  const auto& [source, target] = stripe.job;
  const int64 together = lesser(order_of(source).pixel_step, order_of(target).pixel_step);
  const int64 size = size_of(stripe.source_type);
  for (int64 channel = 0; channel < source.extent[kChannels]; channel += together) {
    for (int64 row = stripe.begin; row < stripe.end; ++row) {
      pick_pixels(stripe.source_row(rows.spans[row - stripe.begin].first, channel), source.stride[kWidth] * size,
                  columns.data(), columns.size(), together * size, stripe.target_row(row, channel),
                  target.stride[kWidth] * size, rows.ahead(row - stripe.begin) * source.stride[kHeight] * size);
    }
  }
}

// Filters down the columns that the filter across will read.
class Down {
 public:
  // Where that filter skips most columns, the others are first copied side by side, and `columns` counts among those.
  Down(const Stripe& stripe, const Taps& rows, Taps& columns, bool is_sparse)
      : together(order_of(stripe.job.source).pixel_step),
        step(is_sparse ? together : stripe.job.source.stride[kWidth]),
        stripe_(stripe),
        rows_(rows),
        picked_(is_sparse ? columns.gather() : std::vector<int32>()),
        staged_(rows.room * picked_.size() * together * size_of(stripe.source_type)) {
    int64 left = columns.spans[0].first, right = 0;
    for (const Span& span : columns.spans)
      left = lesser<int64>(left, span.first), right = greater<int64>(right, span.first + span.count);
    lowest = step < 0 ? right - 1 : left, length = (right - left) * together;
    with_pixel_type(stripe.source_type, [&](auto zero) { filter_ = filter_down<decltype(zero)>; });
  }

  // Makes `length` sums for a row of the target.
  void operator()(int64 row, int64 channel, float* sums) const {
    const View& source = stripe_.job.source;
    const int64 place = row - stripe_.begin, size = size_of(stripe_.source_type), stride = source.stride[kHeight];
    const auto [first, count] = rows_.spans[place];
    if (picked_.empty()) {
      return filter_(stripe_.source_row(first, channel) + lowest * step * size, stride, rows_.ahead(place) * stride,
                     rows_.weights(place), count, length, sums);
    }
    for (int tap = 0; tap < count; ++tap) {
      pick_pixels(stripe_.source_row(first + tap, channel), source.stride[kWidth] * size, picked_.data(),
                  picked_.size(), together * size, &staged_[tap * length * size], together * size,
                  rows_.ahead(place) * stride * size);
    }
    filter_(staged_.get(), length, 0, rows_.weights(place), count, length, sums);
  }

  // Channels that lie side by side are filtered in one go, and others one by one.
  const int64 together;
  // The sums start with the pixel `lowest`, and `step` leads to the next. A mirrored row stays as it lies in memory.
  const int64 step;
  int64 lowest, length;

 private:
  const Stripe& stripe_;
  const Taps& rows_;
  const std::vector<int32> picked_;
  const Scratch<char> staged_;
  decltype(&filter_down<float>) filter_ = nullptr;
};

void blur_rows(const Stripe& stripe, const Down& down, const Taps& columns, const RowWriter& writer) {
  const Scratch<float> sums(down.length), filtered(writer.length);
  for (int64 row = stripe.begin; row < stripe.end; ++row) {
    writer.prefetch(row + 1);
    for (int64 channel = 0; channel < stripe.job.source.extent[kChannels]; channel += down.together) {
      down(row, channel, sums.get());
      blur_across(sums.get(), down.together, columns, down.lowest, &filtered[channel * writer.order.channel_step]);
    }
    writer.write(row, filtered.get());
  }
}

// With `is_plain`, the target's rows are runs of memory that get the values as they are.
void filter_bands(const Stripe& stripe, const Down& down, const Taps& columns, const RowWriter& writer, bool is_plain) {
  const int64 lanes = widest_lanes(), area = lanes * lanes;
  const int64 squares = ceil_div(down.length, lanes), out_squares = ceil_div(writer.length, lanes);
  // An odd number of squares keeps the rows of a band from competing for the same cache lines.
  const int64 pitch = (greater(squares, out_squares) | 1) * lanes;
  const Scratch<float> band(pitch * lanes), turned(squares * area), filtered(out_squares * area);

  for (int64 top = stripe.begin; top < stripe.end; top += lanes) {
    const int64 height = lesser(lanes, stripe.end - top);
    // The lanes of rows that do not exist are computed too, and would be slow on subnormal numbers.
    std::fill(band.get() + height * pitch, band.get() + lanes * pitch, 0);
    for (int64 channel = 0; channel < stripe.job.source.extent[kChannels]; channel += down.together) {
      for (int64 row = 0; row < height; ++row) {
        if (channel == 0) writer.prefetch(top + row);
        down(top + row, channel, &band[row * pitch]);
      }
      transpose(band.get(), pitch, lanes, turned.get(), lanes, area, squares);
      filter_across(turned.get(), down.together, down.step, columns, down.lowest, writer.order,
                    &filtered[channel * writer.order.channel_step * lanes]);
    }
    if (is_plain && stripe.target_type == DType::float32 && height == lanes && writer.length >= lanes) {
      float* const target = reinterpret_cast<float*>(stripe.target_row(top, 0));
      const int64 stride = stripe.job.target.stride[kHeight], last = writer.length - lanes;
      transpose(filtered.get(), lanes, area, target, stride, lanes, out_squares - 1);
      transpose(&filtered[last * lanes], lanes, area, target + last, stride, lanes, 1);
    } else if (is_plain && stripe.target_type == DType::uint8) {
      pack_bytes(filtered.get(), ceil_div(writer.length, 4));
      transpose(filtered.get(), lanes, area, band.get(), pitch, lanes, ceil_div(out_squares, 4));
      for (int64 row = 0; row < height; ++row)
        std::memcpy(stripe.target_row(top + row, 0), &band[row * pitch], writer.length);
    } else {
      transpose(filtered.get(), lanes, area, band.get(), pitch, lanes, out_squares);
      for (int64 row = 0; row < height; ++row) writer.write(top + row, &band[row * pitch]);
    }
  }
}

}  // namespace

void resample_rows(const Stripe& stripe, const Axis& vertical, const Axis& across, const Affine* affine,
                   bool through_uint8) {
  const View& target = stripe.job.target;
  Taps rows(vertical, stripe.begin, stripe.end), columns(across, 0, across.count);
  const bool is_nearest = vertical.filter == Filter::nearest && across.filter == Filter::nearest;
  if (is_nearest && !affine && stripe.source_type == stripe.target_type)
    return pick_rows(stripe, rows, columns.gather());

  const Down down(stripe, rows, columns, std::abs(across.step) > 4 * greater(2 * across.radius, 1.0));
  const RowWriter writer(stripe, affine, through_uint8);
  const int64 step = writer.order.pixel_step, alike = columns.alike_end - columns.alike_begin;
  if (down.step == down.together && step == down.together && 8 * alike > 7 * across.count)
    return blur_rows(stripe, down, columns, writer);
  filter_bands(stripe, down, columns, writer,
               !affine && step == target.extent[kChannels] && step == target.stride[kWidth]);
}

}  // namespace opdex::images
