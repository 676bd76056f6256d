// variant: Out=float32
// variant: Out=int32
#include <opdex/cuda.h>
#include <opdex/plans/random.h>

using namespace opdex;

template <class Args>
__device__ void fill(Rows<Args> arguments, const uint64* keys, Samples drawn) {
  for (const int64 sample : each_sample(drawn.size())) {
    const int64 volume = drawn.volume(sample);
    Out* target = drawn.data<Out>(sample);
    for (const int64 pair : each_element(ceil_div(volume, 2)))
      draw_pair(arguments[sample], keys[sample], pair, volume, target);
  }
}

extern "C" __global__ void uniform(Rows<args::random::Uniform> arguments, const uint64* keys, Samples drawn) {
  fill(arguments, keys, drawn);
}

extern "C" __global__ void normal(Rows<args::random::Normal> arguments, const uint64* keys, Samples drawn) {
  fill(arguments, keys, drawn);
}

extern "C" __global__ void coin_flip(Rows<args::random::CoinFlip> arguments, const uint64* keys, Samples drawn) {
  fill(arguments, keys, drawn);
}
