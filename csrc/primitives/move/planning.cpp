#include <utility>

#include "convert.h"
#include "move.h"

namespace opdex {

void View::reset(const char* data, DType dtype, const int64* shape, int ndim) {
  move = {};
  move.source = data, move.source_dtype = dtype, move.fill_axis = -1;
  axes.resize(ndim);
  int64 stride = size_of(dtype);
  for (int axis = ndim - 1; axis >= 0; stride *= shape[axis--]) axes[axis] = {shape[axis], 0, shape[axis], stride, 0};
}

void View::reverse(int axis) {
  move.source += (axes[axis].limit - 1) * axes[axis].source_stride;
  axes[axis].source_stride *= -1;
}

void View::aim(char* data, DType dtype, const int64* shape) {
  move.target = data;
  int64 stride = size_of(dtype);
  for (int axis = int(axes.size()) - 1; axis >= 0; stride *= shape[axis--]) axes[axis].target_stride = stride;
}

void MovePlan::add(const View& view) {
  Move move = view.move;
  converter(move.source_dtype, dtype);
  move.volume = 1;
  for (const MoveAxis& axis : view.axes) {
    move.volume *= axis.extent;
    move.is_padded |= !axis.is_inside();
  }
  if (move.volume == 0) return;
  const int size = size_of(move.source_dtype);
  move.is_unaligned = reinterpret_cast<uint64>(move.source) % size != 0;
  add_fills(view, move);
  add_axes(view, move);
  moves.push_back(move);
  bytes += move.volume * (size + size_of(dtype));
}

void MovePlan::add_fills(const View& view, Move& move) {
  if (!move.is_padded || move.border != Border::constant || view.fills.size() == 1) move.fill_axis = -1;
  if (!move.is_padded) return;
  move.first_fill = int32(fills.size() / size_of(dtype));
  move.fill_count = int32(view.fills.size());
  const bool is_integer = dtype > DType::bool_ && dtype < DType::float16;
  for (double value : view.fills) {
    value = is_integer ? std::trunc(value) : value;
    fills.resize(fills.size() + size_of(dtype));
    converter(DType::float64, dtype)(reinterpret_cast<char*>(&value), &fills.back() + 1 - size_of(dtype), 1);
  }
}

// Leaves out the axes of extent 1, and joins neighbors that run as one. At least one axis remains.
void MovePlan::add_axes(const View& view, Move& move) {
  const int fill_axis = std::exchange(move.fill_axis, -1);
  move.first_axis = int32(axes.size());
  for (int number = 0; number < int(view.axes.size()); ++number) {
    MoveAxis axis = view.axes[number];
    if (axis.is_inside()) {
      move.source += std::exchange(axis.start, 0) * axis.source_stride;
      axis.limit = axis.extent;
      if (axis.extent == 1) continue;
    }
    MoveAxis* outer = move.ndim ? &axes.back() : nullptr;
    if (outer && axis.is_inside() && (outer->is_inside() || move.border == Border::constant) &&
        move.fill_axis != move.ndim - 1 && outer->source_stride == axis.source_stride * axis.extent &&
        outer->target_stride == axis.target_stride * axis.extent) {
      *outer = {outer->extent * axis.extent, outer->start * axis.extent, outer->limit * axis.extent, axis.source_stride,
                axis.target_stride};
    } else {
      axes.push_back(axis);
      ++move.ndim;
    }
    if (number == fill_axis) move.fill_axis = move.ndim - 1;
  }
  if (move.ndim == 0) {
    axes.push_back({1, 0, 1, size_of(move.source_dtype), size_of(dtype)});
    move.ndim = 1;
  }
}

}  // namespace opdex
