// variant: Out=float32
// variant: Out=bool
#include <opdex/args/one_hot.h>
#include <opdex/cuda.h>

using namespace opdex;

extern "C" __global__ void one_hot(Rows<args::OneHot> arguments, Samples labels, Samples encoded, int64 axis) {
  const int64 classes = arguments->num_classes.as_int();
  const Out on = convert<Out>(arguments->on_value.as_float()), off = convert<Out>(arguments->off_value.as_float());
  for (const int64 sample : each_sample(encoded.size())) {
    const int64 inner = encoded.stride(sample, axis);
    Out* out = encoded.data<Out>(sample);
    for (const int64 place : each_element(encoded.volume(sample))) {
      const int64 row = place / inner;
      const int64 label = read_as<int64>(labels.data(sample), labels.dtype(), row / classes * inner + place % inner);
      out[place] = label == row % classes ? on : off;
    }
  }
}
