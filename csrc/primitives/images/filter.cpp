// Keeps the input rows that one output row reads, with their borders and in the type to compute in. Each neighbor is
// then a run of memory, whatever the number of channels.
#include <algorithm>
#include <array>

#include "../vectors.h"
#include "rows.h"

namespace opdex::images {
namespace {

// The loops below take up to this many elements at once. Only in a shorter row do they go past its end.
constexpr int64 kSlack = 128;
// Rows go in pieces, so that those that are held fit in the fastest cache, unless the pieces would be too short.
constexpr int64 kHeldBytes = 24 << 10, kShortestPiece = 2 * kSlack;

// Returns where the block that would start at `next` does: the last overlaps the one before it.
OPDEX_INLINE int64 block_start(int64 next, int64 block, int64 length) {
  return greater<int64>(lesser(next, length - block), 0);
}

struct Tap {
  const float* values;
  float weight;
};

template <int kParts>
void add_in_parts(const Tap* taps, int64 count, int64 length, float* sums) {
  vectorized([=](auto lanes) {
    using Floats = Vector<float, lanes()>;
    for (int64 next = 0; next < length; next += kParts * lanes) {
      const int64 at = block_start(next, kParts * lanes, length);
      Floats parts[kParts];
      for (Floats& part : parts) part = Floats{};
      for (const Tap* tap = taps; tap != taps + count; ++tap) {
        for (int part = 0; part < kParts; ++part)
          parts[part] += tap->weight * load<Floats>(tap->values + at + lanes * part);
      }
      for (int part = 0; part < kParts; ++part) store(sums + at + lanes * part, parts[part]);
    }
  });
}

void add_weighted(const Tap* taps, int64 count, int64 length, float* sums) {
  (length > 4 * widest_lanes() ? add_in_parts<8> : add_in_parts<2>)(taps, count, length, sums);
}

// A box, for a vector of pixels side by side. `step` leads to the next pixel.
template <class Lane, class Key>
struct Keys {
  struct Line {
    const Lane* first;
    int64 step;
    OPDEX_INLINE Key operator[](int column) const { return load<Key>(first + column * step); }
  };
  OPDEX_INLINE Line row(int row) const { return {rows[row] + at, step}; }

  const Lane* const* rows;
  int64 step, at;
};

// Batcher's odd-even merge sort of 25 keys, as the pairs to put in order.
constexpr auto kNetwork = [] {
  std::array<std::array<int, 2>, 140> pairs{};
  for (int run = 1, count = 0; run < 25; run *= 2) {
    for (int gap = run; gap > 0; gap /= 2) {
      for (int at = gap % run; at + gap < 25; ++at) {
        const bool is_lower = (at - gap % run) / gap % 2 == 0;
        if (is_lower && at / (2 * run) == (at + gap) / (2 * run)) pairs[count++] = {at, at + gap};
      }
    }
  }
  return pairs;
}();

// The compiler drops the steps of the sort that do not lead to the middle.
template <class Lane, class Key, size_t... kStep>
OPDEX_INLINE Key median_of_5_by_5(const Keys<Lane, Key>& box, std::index_sequence<kStep...>) {
  Key keys[25];
#pragma GCC unroll 25
  for (int at = 0; at < 25; ++at) keys[at] = box.row(at / 5)[at % 5];
  const auto order = [](Key& low, Key& high) {
    const Key least = lesser(low, high);
    high = greater(low, high), low = least;
  };
  (order(keys[kNetwork[kStep][0]], keys[kNetwork[kStep][1]]), ...);
  return keys[12];
}

template <class Lane>
void find_medians(const Lane* const* rows, int count, int columns, int64 step, int bits, int64 length, Lane* medians) {
  vectorized([=](auto lanes) {
    using Key = Vector<Lane, 4 * lanes() / sizeof(Lane)>;
    for (int64 next = 0; next < length; next += kLanesOf<Key>) {
      const Keys<Lane, Key> keys{rows, step, block_start(next, kLanesOf<Key>, length)};
      // With a constant width, the loop over a row of the box unrolls.
      store(medians + keys.at, count == 5 && columns == 5
                                   ? median_of_5_by_5(keys, std::make_index_sequence<kNetwork.size()>())
                               : columns == 7 ? median_of<Key, Lane>(keys, count, 7, bits)
                                              : median_of<Key, Lane>(keys, count, columns, bits));
    }
  });
}

template <class Lane>
void find_extremes(const Lane* const* runs, int count, bool is_maximum, int64 length, Lane* extremes) {
  vectorized([=](auto lanes) {
    using Key = Vector<Lane, 4 * lanes() / sizeof(Lane)>;
    constexpr int kCount = kLanesOf<Key>;
    for (int64 done = 0; done < length; done += 2 * kCount) {
      const int64 at = block_start(done, 2 * kCount, length), next = at + kCount;
      Key first = load<Key>(runs[0] + at), second = load<Key>(runs[0] + next);
      for (int run = 1; is_maximum && run < count; ++run) {
        first = greater(first, load<Key>(runs[run] + at)), second = greater(second, load<Key>(runs[run] + next));
      }
      for (int run = 1; !is_maximum && run < count; ++run) {
        first = lesser(first, load<Key>(runs[run] + at)), second = lesser(second, load<Key>(runs[run] + next));
      }
      store(extremes + at, first), store(extremes + next, second);
    }
  });
}

// Turns bits into keys, or keys into bits. `to` may be `from`.
template <uint32 (*kChange)(uint32, bool)>
void recode(const void* from, int64 length, bool is_float, uint32* to) {
  vectorized([=](auto) {
#pragma GCC ivdep
    for (int64 at = 0; at < length; ++at)
      to[at] = kChange(load<uint32>(static_cast<const uint32*>(from) + at), is_float);
  });
}

// Filters a stripe on values of the type `working`, which are held as T: as they are, or for uint32 as their keys.
template <class T>
class Sweep {
 public:
  Sweep(const Stripe& stripe, const Neighborhood& box, DType working, T fill = {})
      : step(order_of(stripe.job.source).pixel_step),
        rows(box.size[0] * box.size[1]),
        stripe_(stripe),
        box_(box),
        working_(working),
        fill_(fill),
        read_(converter(stripe.source_type, working)),
        write_(converter(working, stripe.target_type)),
        piece_(piece_width()),
        pitch_(ceil_div((piece_ + box.size[2] - 1) * step + kSlack, 64) * 64),
        held_((rows.size() + 1) * pitch_),
        staged_(pitch_ * sizeof(T)) {
    std::fill_n(held_.get(), (rows.size() + 1) * pitch_, T{});
  }

  int64 longest() const { return pitch_; }

  // combine(length, results) makes a piece of an output row from `rows`.
  template <class Combine>
  void run(Combine combine) {
    const View& target = stripe_.job.target;
    const int64 height = box_.size[1], bytes = size_of(stripe_.target_type);
    T* const results = &held_[rows.size() * pitch_];
    for (int64 channel = 0; channel < target.extent[kChannels]; channel += step) {
      for (int64 left = 0; left < target.extent[kWidth]; left += piece_) {
        const int64 width = lesser(piece_, target.extent[kWidth] - left);
        aim(left, width + box_.size[2] - 1);
        for (size_t row = 0; row < rows.size(); ++row) rows[row] = &held_[row * pitch_];
        for (int64 y = stripe_.begin - height + 1; y < stripe_.end; ++y) {
          for (int slice = 0; slice < box_.size[0]; ++slice) {
            T** const own = &rows[slice * height];
            std::rotate(own, own + 1, own + height);
            read(stripe_.slice + slice, y + height - 1, channel, own[height - 1]);
          }
          if (y < stripe_.begin) continue;
          char* const output = stripe_.target_row(y, channel) + left * step * bytes;
          const int64 length = width * step;
          prefetch_run(output + kRowsAhead * target.stride[kHeight] * bytes, length * bytes);
          const bool is_direct = working_ == stripe_.target_type && length >= kSlack;
          T* const made = is_direct ? reinterpret_cast<T*>(output) : results;
          combine(length, made);
          if constexpr (kSame<T, uint32>) {
            if (working_ != DType::uint32) recode<bits_of>(made, length, working_ == DType::float32, made);
          }
          if (!is_direct) write_(reinterpret_cast<char*>(results), output, length);
        }
      }
    }
  }

  // The channels that lie side by side.
  const int64 step;
  std::vector<T*> rows;

 private:
  static constexpr int64 kRowsAhead = 2;

  int64 piece_width() const {
    const int64 width = stripe_.job.target.extent[kWidth];
    const int64 longest = greater<int64>(kHeldBytes / sizeof(T) / (rows.size() + 1), kShortestPiece);
    return ceil_div(width, ceil_div(width * step, longest));
  }

  // Finds the source of each column that a piece reads.
  void aim(int64 left, int64 width) {
    const int64 first = left + box_.start[2], limit = stripe_.job.source.extent[kWidth];
    columns_.resize(width);
    for (int64 x = 0; x < width; ++x) columns_[x] = source_index(first + x, limit, box_.border);
    inside_begin_ = std::clamp<int64>(-first, 0, width),
    inside_end_ = std::clamp<int64>(limit - first, inside_begin_, width);
    // A short row is picked whole.
    if (width <= 16 && box_.border != Border::constant) inside_begin_ = inside_end_ = width;
  }

  // The place is counted from the box of the first output pixel.
  void read(int64 slice, int64 row, int64 channel, T* values) {
    const int64 width = columns_.size();
    const View& view = stripe_.job.source;
    slice = source_index(slice + box_.start[0], view.extent[kDepth], box_.border);
    row = source_index(row + box_.start[1], view.extent[kHeight], box_.border);
    if (slice < 0 || row < 0) return std::fill(values, values + width * step, fill_);
    const int64 bytes = size_of(stripe_.source_type);
    const char* source = reinterpret_cast<const char*>(view.address) +
                         (view.offset(stripe_.frame, slice, row) + channel * view.stride[kChannels]) * bytes;
    if (inside_begin_ < inside_end_) {
      const char* const run = source + columns_[inside_begin_] * step * bytes;
      const int64 length = (inside_end_ - inside_begin_) * step;
      prefetch_run(run + kRowsAhead * view.stride[kHeight] * bytes, length * bytes);
      take(run, length, values + inside_begin_ * step);
    }
    for (const auto& [begin, end] : {std::pair<int64, int64>(0, inside_begin_), {inside_end_, width}}) {
      if (begin == end || box_.border == Border::constant) {
        std::fill(values + begin * step, values + end * step, fill_);
        continue;
      }
      const bool is_staged = kSame<T, uint32> || working_ != stripe_.source_type;
      char* const picked = is_staged ? staged_.get() : reinterpret_cast<char*>(values + begin * step);
      pick_pixels(source, step * bytes, &columns_[begin], end - begin, step * bytes, picked, step * bytes);
      if (is_staged) take(picked, (end - begin) * step, values + begin * step);
    }
  }

  // Makes values of the source into those that are held.
  void take(const char* source, int64 length, T* values) const {
    const bool is_converted = !kSame<T, uint32> || working_ != stripe_.source_type;
    if (is_converted) read_(source, reinterpret_cast<char*>(values), length);
    if constexpr (kSame<T, uint32>) {
      if (working_ == DType::uint32) return;
      recode<key_of>(is_converted ? static_cast<const void*>(values) : source, length, working_ == DType::float32,
                     values);
    }
  }

  const Stripe& stripe_;
  const Neighborhood& box_;
  const DType working_;
  const T fill_;
  const Converter read_, write_;
  const int64 piece_, pitch_;
  const Scratch<T> held_;
  const Scratch<char> staged_;
  // The source of each column of the piece, and which of them are one run inside the image.
  std::vector<int32> columns_;
  int64 inside_begin_, inside_end_;
};

void sum_rows(const Stripe& stripe, const Neighborhood& box, const float* weights, float fill) {
  Sweep<float> sweep(stripe, box, DType::float32, fill);
  std::vector<Tap> taps(count_of(box));
  // Wide rows whose weights are those of their mirror image are added to it first, which nearly halves the work.
  const int64 rows = sweep.rows.size(), columns = box.size[2], pitch = sweep.longest();
  int64 folded = 0;
  for (const float* own = weights; columns >= 5 && folded < rows / 2; ++folded, own += columns) {
    if (!std::equal(own, own + columns, weights + (rows - 1 - folded) * columns)) break;
  }
  const Scratch<float> pairs(folded * pitch);
  std::fill_n(pairs.get(), folded * pitch, 0);
  sweep.run([&](int64 length, float* sums) {
    const float* weight = weights;
    Tap* end = taps.data();
    for (int64 row = 0; row < rows - folded; ++row) {
      const Tap both[] = {{sweep.rows[row], 1}, {sweep.rows[rows - 1 - row], 1}};
      if (row < folded) add_weighted(both, 2, length + (columns - 1) * sweep.step, &pairs[row * pitch]);
      const float* values = row < folded ? &pairs[row * pitch] : sweep.rows[row];
      for (int column = 0; column < columns; ++column, ++weight) {
        if (*weight != 0) *end++ = {values + column * sweep.step, *weight};
      }
    }
    add_weighted(taps.data(), end - taps.data(), length, sums);
  });
}

template <class Lane>
void rank_rows(const Stripe& stripe, const Neighborhood& box, DType working, int bits) {
  Sweep<Lane> sweep(stripe, box, working);
  const int rows = sweep.rows.size(), columns = box.size[2];
  // A wide box is covered by a few groups of columns, which may overlap.
  const int group = columns > 6 ? std::ceil(std::sqrt(columns)) : columns;
  std::vector<Lane> down(sweep.longest()), grouped(sweep.longest());
  std::vector<const Lane*> in_group, groups;
  for (int column = 0; column < group; ++column) in_group.push_back(&down[column * sweep.step]);
  for (int column = 0; column < columns; column += group)
    groups.push_back(&grouped[lesser(column, columns - group) * sweep.step]);
  sweep.run([&](int64 length, Lane* results) {
    if (box.combination == Combination::median) {
      return find_medians<Lane>(sweep.rows.data(), rows, columns, sweep.step, bits, length, results);
    }
    const bool is_maximum = box.combination == Combination::maximum;
    find_extremes<Lane>(sweep.rows.data(), rows, is_maximum, length + (columns - 1) * sweep.step, down.data());
    if (group == columns) return find_extremes<Lane>(in_group.data(), group, is_maximum, length, results);
    find_extremes<Lane>(in_group.data(), group, is_maximum, length + (columns - group) * sweep.step, grouped.data());
    find_extremes<Lane>(groups.data(), groups.size(), is_maximum, length, results);
  });
}

}  // namespace

void filter_rows(const Stripe& stripe, const Neighborhood& box, const Samples& weights, const Samples& fills) {
  if (box.combination == Combination::weighted_sum) {
    return sum_rows(stripe, box, numbers_of(weights, box, count_of(box)), *numbers_of(fills, box, 1));
  }
  const DType type = stripe.source_type;
  // A median counts pixels in the lanes of its keys.
  if (type == DType::uint8 && (box.combination != Combination::median || count_of(box) < 256)) {
    return rank_rows<uint8>(stripe, box, type, 8);
  }
  if (type == DType::uint8 || type == DType::uint16) {
    return rank_rows<uint32>(stripe, box, DType::uint32, 8 * size_of(type));
  }
  rank_rows<uint32>(stripe, box, type == DType::float16 || type == DType::float32 ? DType::float32 : DType::int32, 32);
}

}  // namespace opdex::images
