#include <opdex/args/coord_flip.h>
#include <opdex/body.h>

using namespace opdex;

// The number of coordinates is known to the compiler, which then vectorizes.
template <int kCoordinates>
static OPDEX_VECTORIZED void flip_points(const args::CoordFlip& own, const float* __restrict points, int64 numbers,
                                         float* __restrict flipped) {
  const Int flips[] = {own.flip_x, own.flip_y, own.flip_z};
  const Float centers[] = {own.center_x, own.center_y, own.center_z};
  float factors[kCoordinates], offsets[kCoordinates];
  for (int at = 0; at < kCoordinates; ++at) {
    const int axis = own.layout.empty() ? at : own.layout.as_text()[at] - 'x';
    factors[at] = flips[axis].as_int() ? -1 : 1;
    offsets[at] = flips[axis].as_int() ? float(2 * centers[axis].as_float()) : 0;
  }
  for (const int64 point : each_element(numbers / kCoordinates)) {
    const int64 first = point * kCoordinates;
    for (int at = 0; at < kCoordinates; ++at) flipped[first + at] = points[first + at] * factors[at] + offsets[at];
  }
}

OPDEX_KERNEL(coord_flip, Samples flipped, Rows<args::CoordFlip> arguments, Samples points) {
  for (const int64 sample : each_sample(points.size())) {
    const int64 coordinates = points.shape(sample)[points.ndim() - 1], numbers = points.volume(sample);
    const float* from = points.data<float>(sample);
    if (coordinates == 1) flip_points<1>(arguments[sample], from, numbers, flipped.data<float>(sample));
    if (coordinates == 2) flip_points<2>(arguments[sample], from, numbers, flipped.data<float>(sample));
    if (coordinates == 3) flip_points<3>(arguments[sample], from, numbers, flipped.data<float>(sample));
  }
}
