#include "move.h"

#include <algorithm>

#include "convert.h"
#include "shuffle.h"

namespace opdex {
namespace {

// Elements are gathered, swapped and converted in pieces that stay in the first-level cache.
constexpr int64 kPieceBytes = 16384, kCacheLine = 64, kWidestTile = 256;

class Mover {
 public:
  Mover(const MovePlan& plan, const Move& move)
      : move_(move),
        axes_(&plan.axes[move.first_axis], &plan.axes[move.first_axis] + move.ndim),
        in_size_(size_of(move.source_dtype)),
        out_size_(size_of(plan.dtype)),
        fills_(plan.fills.data() + int64(move.first_fill) * out_size_),
        convert_(converter(move.source_dtype, plan.dtype)),
        is_copy_(move.source_dtype == plan.dtype && !move.is_swapped),
        last_(move.ndim - 1) {
    // A last axis that is contiguous on both sides makes one item of the axis before it, such as a pixel.
    const MoveAxis& inner = axes_[last_];
    const int64 low = greater<int64>(-inner.start, 0), high = lesser(inner.extent, inner.limit - inner.start);
    const bool is_dense = (inner.source_stride == in_size_ || inner.limit == 1) && inner.target_stride == out_size_;
    const bool pads_pixel = move.border == Border::constant && high > low && inner.extent * out_size_ <= kCacheLine &&
                            (move.fill_axis < 0 || inner.extent % move.fill_count == 0);
    if (last_ == 0 || !is_dense || move.fill_axis == last_ - 1 || !(inner.is_inside() || pads_pixel)) return;
    item_ = high - low, padded_item_ = inner.extent, --last_;
    source_shift_ = (inner.start + low) * in_size_, target_shift_ = low * out_size_;
  }

  void run_part(int64 part, int64 parts) {
    const char* source = move_.source;
    char* target = move_.target;
    const auto is_contiguous = [&](const MoveAxis& axis) { return axis.source_stride == item_ * in_size_; };
    const int down = std::find_if(&axes_[0], &axes_[last_], is_contiguous) - &axes_[0];
    const bool goes_in_tiles = !move_.is_padded && down < last_ && axes_[last_].target_stride == item_ * out_size_ &&
                               16 % (item_ * in_size_) == 0;
    const auto is_shorter = [](const MoveAxis& a, const MoveAxis& b) { return a.extent < b.extent; };
    MoveAxis& cut = goes_in_tiles ? *std::max_element(&axes_[0], &axes_[last_] + 1, is_shorter) : axes_[0];
    const int64 begin = cut.extent * part / parts, end = cut.extent * (part + 1) / parts;
    if (begin == end) return;
    if (!goes_in_tiles) return run(0, source, target, begin, end, 0);
    source += begin * cut.source_stride, target += begin * cut.target_stride, cut.extent = end - begin;
    arrange_tiles(down);
    run(0, source, target, 0, axes_[0].extent, 0);
  }

 private:
  // Moves the places [begin, end) of an axis. Without a source it fills them, `fill` being the value to use.
  void run(int number, const char* source, char* target, int64 begin, int64 end, int64 fill) {
    const MoveAxis& axis = axes_[number];
    if (number == first_row_axis_) return transpose(source, target);
    if (number == last_) return line(source, target, begin, end, fill);
    for (int64 place = begin; place < end; ++place) {
      const int64 index = source_index(axis.start + place, axis.limit, move_.border);
      run(number + 1, source && index >= 0 ? source + index * axis.source_stride : nullptr,
          target + place * axis.target_stride, 0, axes_[number + 1].extent,
          number == move_.fill_axis ? place % move_.fill_count : fill);
    }
  }

  void line(const char* source, char* target, int64 begin, int64 end, int64 fill) {
    const MoveAxis& axis = axes_[last_];
    const int64 low = source ? std::clamp(-axis.start, begin, end) : end;
    const int64 high = std::clamp(axis.limit - axis.start, low, end);
    if (high > low) {
      if (item_ != padded_item_) pad(target + low * axis.target_stride, low, high - low, fill);
      items(source + (axis.start + low) * axis.source_stride + source_shift_,
            target + low * axis.target_stride + target_shift_, high - low);
    }
    for (const auto& [first, limit] : {std::pair(begin, low), std::pair(high, end)}) {
      if (move_.border == Border::constant) {
        if (limit > first) pad(target + first * axis.target_stride, first, limit - first, fill);
        continue;
      }
      for (int64 place = first; place < limit; ++place) {
        const int64 index = source_index(axis.start + place, axis.limit, move_.border);
        items(source + index * axis.source_stride, target + place * axis.target_stride, 1);
      }
    }
  }

  // A padded target is dense.
  void pad(char* target, int64 first, int64 count, int64 fill) const {
    const int64 total = count * padded_item_, period = lesser<int64>(move_.fill_count, total);
    if (move_.fill_axis < last_) return repeat_each(fills_ + fill * out_size_, target, 1, total, out_size_);
    for (int64 place = 0; place < period; ++place) {
      const int64 which = (first * padded_item_ + place) % move_.fill_count;
      std::memcpy(target + place * out_size_, fills_ + which * out_size_, out_size_);
    }
    repeat_bytes(target, period * out_size_, total * out_size_);
  }

  void items(const char* source, char* target, int64 count) {
    const MoveAxis& axis = axes_[last_];
    const int64 in_bytes = item_ * in_size_, out_bytes = item_ * out_size_;
    if (is_copy_) return copy_items(source, axis.source_stride, target, axis.target_stride, count, in_bytes);
    const bool has_gaps = axis.target_stride != out_bytes;
    if (!has_gaps && axis.source_stride == in_bytes) return contiguous(source, target, count * item_);
    if (in_bytes > 2 * kCacheLine) {
      for (int64 place = 0; place < count; ++place)
        contiguous(source + place * axis.source_stride, target + place * axis.target_stride, item_);
      return;
    }
    char* converted = piece_ + kPieceBytes / 2;
    for (int64 done = 0, step = kPieceBytes / 2 / greater(in_bytes, out_bytes); done < count; done += step) {
      const int64 some = lesser(step, count - done);
      char* to = target + done * axis.target_stride;
      copy_items(source + done * axis.source_stride, axis.source_stride, piece_, in_bytes, some, in_bytes);
      finish(piece_, has_gaps ? converted : to, some * item_);
      if (has_gaps) copy_items(converted, out_bytes, to, axis.target_stride, some, out_bytes);
    }
  }

  void contiguous(const char* source, char* target, int64 count) {
    if (!move_.is_swapped) return convert_(source, target, count);
    for (int64 done = 0, step = kPieceBytes / in_size_; done < count; done += step) {
      std::memcpy(piece_, source + done * in_size_, lesser(step, count - done) * in_size_);
      finish(piece_, target + done * out_size_, lesser(step, count - done));
    }
  }

  // Puts the axes of a matrix last: those of its rows run as one in the source, and those of its columns in the target.
  // A short axis, such as that of channels, is joined by its neighbors.
  void arrange_tiles(int down) {
    for (first_column_axis_ = last_, columns_ = axes_[last_].extent; first_column_axis_ - 1 > down;) {
      const MoveAxis& next = axes_[first_column_axis_ - 1];
      const bool is_enough = columns_ >= kWidestTile || (columns_ >= 16 && move_.volume < 16 * columns_ * next.extent);
      if (is_enough || next.target_stride != columns_ * item_ * out_size_) break;
      columns_ *= next.extent, --first_column_axis_;
    }
    const auto continues = [&](const MoveAxis& axis) { return axis.source_stride == rows_ * item_ * in_size_; };
    for (first_row_axis_ = first_column_axis_; rows_ < kCacheLine; --first_row_axis_) {
      MoveAxis *end = &axes_[first_row_axis_], *next = std::find_if(&axes_[0], end, continues);
      if (next == end) break;
      rows_ *= next->extent;
      std::rotate(next, next + 1, end);
    }
  }

  // Lists where `count` places from `first` on lie, if the axes from `outer` to `inner` are counted as one.
  void list_offsets(int outer, int inner, int64 MoveAxis::* stride, int64 first, int64 count, int64* offsets) {
    for (int64 done = 0; done < count;) {
      int64 offset = 0, rest = first + done;
      const int64 end = lesser(count, done + axes_[inner].extent - rest % axes_[inner].extent);
      for (int axis = inner; axis > outer; rest /= axes_[axis--].extent)
        offset += rest % axes_[axis].extent * axes_[axis].*stride;
      for (offset += rest * axes_[outer].*stride; done < end; offset += axes_[inner].*stride) offsets[done++] = offset;
    }
  }

  void transpose(const char* source, char* target) {
    const int64 size = item_ * in_size_, out_bytes = item_ * out_size_, down = axes_[first_row_axis_].target_stride;
    const bool has_even_rows = first_row_axis_ + 1 == first_column_axis_,
               has_even_columns = first_column_axis_ == last_;
    // A piece is a cache line high, so that each line of the source is read once; a narrow one can be higher.
    const int64 least_height = lesser(rows_, kCacheLine / size);
    // Strips take whole steps along the first axis of the columns, so that one list of offsets serves them all.
    const MoveAxis& across = axes_[first_column_axis_];
    const int64 step = columns_ / across.extent;
    const int64 width =
        lesser(columns_, has_even_columns ? kPieceBytes / size / least_height : kWidestTile / step * step);
    const bool is_narrow = has_even_rows && width * size <= 2 * kCacheLine && down == width * out_bytes;
    const int64 height = is_narrow ? kPieceBytes / (width * size) : least_height;
    // The gap keeps the rows of a piece out of each other's cache sets.
    const int64 pitch = width * size + (is_narrow ? 0 : kCacheLine);
    const bool is_direct = is_copy_ && has_even_rows && (is_narrow || rows_ <= 4 || down % 256 != 0);
    int64 column_offsets[kWidestTile], row_offsets[kCacheLine];
    if (!has_even_columns) list_offsets(first_column_axis_, last_, &MoveAxis::source_stride, 0, width, column_offsets);
    for (int64 left = 0; left < columns_; left += width) {
      const int64 wide = lesser(width, columns_ - left);
      Columns from{source + left / step * across.source_stride, across.source_stride,
                   has_even_columns ? nullptr : column_offsets};
      char* to = target + left * out_bytes;
      for (int64 top = 0; top < rows_; top += height, from.start += height * size) {
        const int64 high = lesser(height, rows_ - top), lines = is_narrow ? 1 : high;
        transpose_items(from, is_direct ? to + top * down : piece_, is_direct ? down : pitch, high, wide, size);
        if (is_direct) continue;
        list_offsets(first_row_axis_, first_column_axis_ - 1, &MoveAxis::target_stride, top, lines, row_offsets);
        for (int64 line = 0; line < lines; ++line)
          finish(piece_ + line * pitch, to + row_offsets[line], high / lines * wide * item_);
      }
    }
  }

  void finish(char* gathered, char* target, int64 count) const {
    if (move_.is_swapped) swap_bytes(gathered, move_.source_dtype, count);
    convert_(gathered, target, count);
  }

  const Move& move_;
  std::vector<MoveAxis> axes_;
  const int in_size_, out_size_;
  const char* const fills_;
  const Converter convert_;
  const bool is_copy_;
  int last_, first_row_axis_ = -1, first_column_axis_ = -1;
  // The elements of an item, without and with its padding, and the bytes before the first of them.
  int64 item_ = 1, padded_item_ = 1, source_shift_ = 0, target_shift_ = 0;
  int64 rows_ = 1, columns_ = 1;
  alignas(kCacheLine) char piece_[kPieceBytes + kCacheLine * kCacheLine];
};

}  // namespace

void MovePlan::run(int64 place, int64 part, int64 parts) const { Mover(*this, moves[place]).run_part(part, parts); }

}  // namespace opdex
