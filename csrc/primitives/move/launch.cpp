#include <algorithm>

#include "move.h"

namespace opdex {
namespace {

constexpr int64 kLeastTileSide = 16;

int64 blocks_of(const Move& move, const MoveAxis* axes) {
  if (!move.goes_in_tiles) return ceil_div(move.volume, kMoveThreads * kMovePerThread);
  const int64 rows = axes[move.ndim - 2].extent, columns = axes[move.ndim - 1].extent;
  return move.volume / (rows * columns) * ceil_div(rows, kMoveTileSide) * ceil_div(columns, kMoveTileSide);
}

// Granlund and Montgomery's way to divide by multiplying.
void set_reciprocal(MoveAxis& axis) {
  axis.shift = axis.extent == 1 ? 0 : 64 - __builtin_clzll(axis.extent - 1);
  axis.reciprocal = uint32((((uint64(1) << axis.shift) - axis.extent) << 32) / axis.extent + 1);
}

}  // namespace

MoveLaunch MovePlan::prepare_launch() {
  MoveLaunch launch{moves[0].source_dtype};
  for (Move& move : moves) {
    MoveAxis *own = axes.data() + move.first_axis, *last = own + move.ndim - 1;
    MoveAxis* contiguous =
        std::find_if(own, last, [&](const MoveAxis& axis) { return axis.source_stride == size_of(move.source_dtype); });
    if (!move.is_padded && contiguous != last && last->target_stride == size_of(dtype)) {
      move.goes_in_tiles = lesser(contiguous->extent, last->extent) >= kLeastTileSide;
      std::rotate(contiguous, contiguous + 1, last);
    }
    move.blocks = blocks_of(move, own);
    double source_reach = 0, target_reach = kMoveThreads * kMovePerThread;
    for (MoveAxis* axis = own; axis < own + move.ndim; ++axis) {
      set_reciprocal(*axis);
      source_reach += double(std::abs(axis->start) + greater(axis->extent, axis->limit)) *
                      greater<int64>(std::abs(axis->source_stride), 1);
      target_reach += double(axis->extent) * axis->target_stride;
    }
    launch.blocks = greater(launch.blocks, move.blocks);
    launch.is_wide |= greater(source_reach, target_reach) > kHighest<int32>;
    launch.is_mixed |= move.source_dtype != launch.source_dtype || move.is_unaligned;
    launch.swaps |= move.is_swapped, launch.pads |= move.is_padded, launch.tiles |= move.goes_in_tiles;
  }
  launch.blocks = blocks_for(launch.blocks, moves.size());
  return launch;
}

}  // namespace opdex
