// The axes and strides along which an expression visits its operands and its output, for both devices.
#pragma once

#include <algorithm>
#include <functional>
#include <numeric>
#include <vector>

#include "pointwise.h"

namespace opdex {

// An output of this size would leave the caches before it is read.
constexpr int64 kStreamedBytes = 16 << 20;

struct Walks {
  // With `merges`, axes that run as one are joined, and a dense batch is one walk.
  Walks(const Batch& output, const std::vector<Batch>& operands, Table<int64> shapes, bool merges)
      : arrays(operands.size() + 1), pitch(arrays + 1), streams(output.bytes() >= kStreamedBytes) {
    const int64 size = shapes.shape(0), ndim = shapes.shape(2), row = pitch * ndim;
    const auto batch = [&](int64 array) -> const Batch& { return array + 1 < arrays ? operands[array] : output; };
    bool is_one = merges && std::equal(shapes.begin() + row, shapes.end(), shapes.begin());
    for (int64 array = 0; array < arrays; ++array) {
      // The rows of a constant may be longer than its samples, and one walk has no way to pass over the rest.
      const int64* shape = shapes.begin() + array * ndim;
      const int64 volume = std::accumulate(shape, shape + ndim, int64(1), std::multiplies<>());
      is_one &= batch(array).is_dense() && (batch(array).size() == 1 || batch(array).volume(0) == volume);
    }
    std::vector<int64> axes((ndim + 1) * pitch);
    for (int64 sample = 0; sample < (is_one ? 1 : size); ++sample) {
      const int64* shape = &shapes[sample * row];
      axes[0] = is_one ? size : 1;
      for (int64 axis = 0; axis < ndim; ++axis) axes[(axis + 1) * pitch] = shape[arrays * ndim + axis];
      for (int64 array = 0; array < arrays; ++array, shape += ndim) {
        const Batch& own = batch(array);
        const int64 index = own.size() == 1 ? 0 : sample, element = size_of(own.dtype());
        int64 stride = element;
        for (int64 axis = ndim - 1; axis >= 0; stride *= shape[axis--])
          axes[(axis + 1) * pitch + 1 + array] = shape[axis] == 1 ? 0 : stride;
        if ((own.size() != 1 && own.size() != size) || stride > own.volume(index) * element)
          fail_usage("a plan reads more elements than its operand has.");
        axes[1 + array] = own.size() == 1 ? 0 : own.volume(0) * element;
        addresses.push_back(own.data(index));
      }
      add(axes, merges);
    }
  }

  void add(const std::vector<int64>& axes, bool merges) {
    Walk walk{int64(words.size()), 0, 1, 1, 0};
    for (auto axis = axes.begin(); axis != axes.end(); axis += pitch) {
      walk.volume *= axis[0];
      if (axis[0] == 1) continue;
      const auto continues = [&](int64 stride, int64 outer) { return outer == stride * axis[0]; };
      int64 extent = axis[0];
      if (merges && walk.ndim && std::equal(axis + 1, axis + pitch, words.end() - arrays, continues)) {
        extent *= *(words.end() - pitch);
        words.resize(words.size() - pitch), --walk.ndim;
      }
      words.push_back(extent), ++walk.ndim;
      words.insert(words.end(), axis + 1, axis + pitch);
    }
    if (walk.ndim == 0) words.push_back(walk.ndim = 1), words.resize(words.size() + arrays);
    walks.push_back(walk);
  }

  const int64 arrays, pitch;
  const bool streams;
  std::vector<Walk> walks;
  std::vector<int64> words;
  std::vector<char*> addresses;
};

}  // namespace opdex
