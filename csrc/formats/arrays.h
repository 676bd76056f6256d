// Carrying out a move whose source is still in a file: only the bytes that it takes are read.
#pragma once

#include <opdex/args/params-Padding.h>
#include <opdex/args/params-StoredArray.h>
#include <opdex/args/params-Stretch.h>

#include "../primitives/move/launch.h"
#include "npy_header.h"
#include "spans.h"

namespace opdex::readers {

using params::Padding;
using params::StoredArray;
using params::Stretch;

// What has to be converted is read in pieces of about this size, which stay in the second-level cache.
constexpr int64 kSlabBytes = 256 << 10;

// Returns the tables and the dtype of .npy files, if all are plain and of one kind. `row` is StoredArray's NumPy dtype.
inline py::object plain_arrays(const HeldSpans& spans, const py::dtype& row) {
  const auto first = plain_npy(spans.head(0), spans.size(0));
  if (!first) return py::none();
  py::array arrays(row, spans.count());
  py::array_t<int64> shapes({spans.count(), first->ndim}), strides({spans.count(), first->ndim});
  // Making a table of it checks that the struct is the one that this was built with.
  auto* rows = const_cast<StoredArray*>(Table<StoredArray>(arrays).begin());
  for (int64 span = 0; span < spans.count(); ++span) {
    const auto array = plain_npy(spans.head(span), spans.size(span));
    if (!array || array->dtype != first->dtype || array->ndim != first->ndim) return py::none();
    rows[span] = {span, array->offset, array->dtype, array->is_swapped};
    std::copy_n(array->shape, array->ndim, shapes.mutable_data() + span * array->ndim);
    std::copy_n(array->strides, array->ndim, strides.mutable_data() + span * array->ndim);
  }
  return py::make_tuple(arrays, shapes, strides, to_python(first->dtype));
}

// A move whose source starts at byte `offset` of a span.
struct StoredView : View {
  int64 span, offset;
};

// The tables have a row for each sample. Without stretches, each array is moved as it is.
inline StoredView view_of(const Batch& output, int64 sample, Table<StoredArray> arrays, Table<int64> shapes,
                          Table<int64> strides, Table<Stretch> stretches, Padding padding, Table<double> fills) {
  const StoredArray& array = arrays[sample];
  StoredView view{{}, array.span, array.offset};
  view.reset(nullptr, array.dtype, output.shape(sample), output.ndim());
  view.move.is_swapped = array.is_swapped, view.move.border = padding.border, view.move.fill_axis = padding.fill_axis;
  const double* fill = fills.begin() + sample % fills.shape(0) * fills.shape(1);
  view.fills.assign(fill, fill + fills.shape(1));
  for (int64 number = 0, row = sample * output.ndim(); number < output.ndim(); ++number) {
    const Stretch* stretch = stretches.size() ? &stretches[row + number] : nullptr;
    const int64 stored = row + (stretch ? stretch->source_axis : number);
    MoveAxis& axis = view.axes[number];
    axis.start = stretch ? stretch->start : 0, axis.limit = shapes[stored], axis.source_stride = strides[stored];
    if (stretch && stretch->is_reversed) view.offset += (axis.limit - 1) * axis.source_stride, axis.source_stride *= -1;
  }
  view.aim(output.data(sample), output.dtype(), output.shape(sample));
  return view;
}

// The reads that fetch what a view needs: one run of bytes for each index of some outer axes.
class Runs {
 public:
  explicit Runs(const StoredView& view) : view_(view), length_(size_of(view.move.source_dtype)) {
    for (MoveAxis& axis : view_.axes) {
      // Any other border may take its values from the far end of the axis.
      if (axis.is_inside() || view.move.border == Border::constant) {
        const int64 first = std::clamp<int64>(axis.start, 0, axis.limit);
        axis.limit = std::clamp(axis.start + axis.extent, first, axis.limit) - first;
        axis.start -= first;
        view_.offset += first * axis.source_stride;
      }
      view_.offset -= behind(axis);
      count_ *= axis.limit;
      if (axis.limit > 1) outer_.push_back(&axis);
    }
    const auto is_outer = [](auto* one, auto* other) { return step(*one) > step(*other); };
    is_in_order_ = std::is_sorted(outer_.begin(), outer_.end(), is_outer);
    std::sort(outer_.begin(), outer_.end(), is_outer);
    outermost_ = outer_.empty() ? 0 : outer_[0] - view_.axes.data();
    for (; count_ > 0 && !outer_.empty() && step(*outer_.back()) - length_ <= kReadCost; outer_.pop_back()) {
      length_ += (outer_.back()->limit - 1) * step(*outer_.back());
      count_ /= outer_.back()->limit;
    }
  }
  Runs(const Runs&) = delete;

  int64 bytes() const { return count_ * length_; }
  // The view's axis that has the longest steps in the file.
  int outermost() const { return outermost_; }

  // Tells whether the runs, one after the other, are already the target.
  bool make_up_target(DType dtype) const {
    int64 target_bytes = size_of(dtype);
    for (const MoveAxis& axis : view_.axes) {
      if (!axis.is_inside() || behind(axis)) return false;
      target_bytes *= axis.extent;
    }
    return is_in_order_ && view_.move.source_dtype == dtype && !view_.move.is_swapped && bytes() == target_bytes;
  }

  // Puts the runs one after the other, and returns the view as it applies to them. Call it once.
  const View& read(const HeldSpans& spans, char* target) {
    for (int64 run = 0; run < count_; ++run) {
      int64 offset = view_.offset, rest = run;
      for (auto axis = outer_.rbegin(); axis != outer_.rend(); rest /= (*axis++)->limit) {
        offset += rest % (*axis)->limit * step(**axis);
      }
      spans.read(view_.span, offset, length_, target + run * length_);
    }
    int64 stride = length_;
    for (auto axis = outer_.rbegin(); axis != outer_.rend(); stride *= (*axis++)->limit) {
      (*axis)->source_stride = (*axis)->source_stride < 0 ? -stride : stride;
    }
    view_.move.source = target;
    for (const MoveAxis& axis : view_.axes) view_.move.source += behind(axis);
    return view_;
  }

 private:
  static int64 step(const MoveAxis& axis) { return std::abs(axis.source_stride); }
  // How far a mirrored axis reaches back from its first element.
  static int64 behind(const MoveAxis& axis) {
    return axis.source_stride < 0 && axis.limit ? (axis.limit - 1) * step(axis) : 0;
  }

  StoredView view_;
  // In the order of the file.
  std::vector<MoveAxis*> outer_;
  int64 length_, count_ = 1;
  int outermost_;
  bool is_in_order_;
};

inline void carry_out(const View& view, DType dtype) {
  MovePlan plan(dtype);
  plan.add(view);
  if (!plan.moves.empty()) plan.run(0, 0, 1);
}

inline void load_through_memory(const HeldSpans& spans, Runs&& runs, DType dtype) {
  const std::unique_ptr<char[]> large(runs.bytes() > kScratchBytes ? new char[runs.bytes()] : nullptr);
  carry_out(runs.read(spans, large ? large.get() : scratch()), dtype);
}

inline void load(const HeldSpans& spans, StoredView view, DType dtype) {
  Runs runs(view);
  if (runs.make_up_target(dtype)) return void(runs.read(spans, view.move.target));
  if (spans.is_in_memory(view.span)) {
    view.move.source = spans.head(view.span).data() + view.offset;
    return carry_out(view, dtype);
  }
  const bool is_inside = std::all_of(view.axes.begin(), view.axes.end(), std::mem_fn(&MoveAxis::is_inside));
  if (!is_inside || runs.bytes() <= kSlabBytes) return load_through_memory(spans, std::move(runs), dtype);

  // Slabs that are columns of the target must be wide enough to fill its cache lines.
  MoveAxis& axis = view.axes[runs.outermost()];
  const int64 least = ceil_div(int64{64} * size_of(dtype), axis.target_stride), end = axis.start + axis.extent;
  const int64 step = ceil_div(ceil_div(axis.extent, ceil_div(runs.bytes(), kSlabBytes)), least) * least;
  for (; axis.start < end; axis.start += step, view.move.target += axis.extent * axis.target_stride) {
    axis.extent = lesser(step, end - axis.start);
    load_through_memory(spans, Runs(view), dtype);
  }
}

inline void load_arrays(int threads, const Batch& output, const HeldSpans& spans, Table<StoredArray> arrays,
                        Table<int64> shapes, Table<int64> strides, Table<Stretch> stretches, Table<Padding> padding,
                        Table<double> fills) {
  for_each_sample(output.size(), threads, spans.cost(output.bytes()), [&](int64 sample) {
    const StoredArray& array = arrays[sample];
    int64 bytes = size_of(output.dtype());
    // Planning a move takes as long as copying a small array.
    bool is_plain = !stretches.size() && array.dtype == output.dtype() && !array.is_swapped;
    for (int axis = output.ndim() - 1; axis >= 0; bytes *= output.shape(sample)[axis--]) {
      is_plain &= strides[sample * output.ndim() + axis] == bytes;
    }
    if (is_plain) {
      spans.read(array.span, array.offset, bytes, output.data(sample));
    } else if (bytes) {
      load(spans, view_of(output, sample, arrays, shapes, strides, stretches, padding[0], fills), output.dtype());
    }
    spans.finish(array.span);
  });
}

// Returns what launching move.cu takes, for spans that are a batch on the GPU.
inline py::tuple prepare_arrays(const Batch& output, const HeldSpans& spans, Table<StoredArray> arrays,
                                Table<int64> shapes, Table<int64> strides, Table<Stretch> stretches,
                                Table<Padding> padding, Table<double> fills) {
  MovePlan plan(output.dtype());
  for (int64 sample = 0; sample < output.size(); ++sample) {
    StoredView view = view_of(output, sample, arrays, shapes, strides, stretches, padding[0], fills);
    view.move.source = spans.head(view.span).data() + view.offset;
    plan.add(view);
  }
  return prepared(plan);
}

}  // namespace opdex::readers
