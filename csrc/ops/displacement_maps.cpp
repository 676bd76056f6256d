// The maps of `sphere` and `water`. For each pixel, one holds the x of the point that it comes from, and one the y.
#include "runs.h"

using namespace opdex;

// Stores coordinate(column, row) for each pixel.
template <class Coordinate>
static OPDEX_VECTORIZED void fill_run(float* __restrict run, int row, int begin, int end, Coordinate coordinate) {
  for (int column = begin; column < end; ++column) run[column] = coordinate(column, row);
}

template <class Coordinate>
static OPDEX_DEVICE void fill(Samples map, int64 sample, Coordinate coordinate) {
  const int64 width = map.shape(sample)[1];
  each_run(map.shape(sample)[0], width, [&](int64 row, int64 begin, int64 end) {
    fill_run(map.data<float>(sample) + row * width, row, begin, end, coordinate);
  });
}

OPDEX_KERNEL(sphere_map, Samples map, int64 is_y) {
  for (const int64 sample : each_sample(map.size())) {
    const int64 height = map.shape(sample)[0], width = map.shape(sample)[1];
    const float center_x = float(width) / 2, center_y = float(height) / 2;
    const float radius = float(greater<int64>(greater(height, width) / 2, 1));
    fill(map, sample, [=](int column, int row) {
      const float x = float(column) + 0.5f - center_x, y = float(row) + 0.5f - center_y;
      return (is_y ? center_y : center_x) + sqrtf(x * x + y * y) / radius * (is_y ? y : x);
    });
  }
}

// `wave` has how far each column moves in y, or each row in x.
OPDEX_KERNEL(water_map, Samples map, int64 is_y, const float* wave) {
  for (const int64 sample : each_sample(map.size())) {
    fill(map, sample,
         [=](int column, int row) { return is_y ? float(row) + wave[column] : float(column) + wave[row]; });
  }
}
