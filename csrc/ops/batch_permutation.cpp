#include <opdex/args/batch_permutation.h>
#include <opdex/body.h>

#include <algorithm>
#include <vector>

using namespace opdex;

namespace {

struct Draw {
  uint64 bits;
  int32 position;
};

// Returns the positions in the order of their random bits.
std::vector<Draw> shuffled(uint64 key, int32 size, bool avoids_own) {
  std::vector<Draw> draws;
  for (int32 position = 0; position < size; ++position) draws.push_back({random_bits(key, position), position});
  const auto stays = [&](const Draw& draw) { return draw.position == &draw - draws.data(); };
  while (true) {
    std::sort(draws.begin(), draws.end(), [](const Draw& a, const Draw& b) { return a.bits < b.bits; });
    if (!avoids_own || std::none_of(draws.begin(), draws.end(), stays)) return draws;
    // About every third shuffle leaves no sample in its place. An odd factor gives the next one's bits.
    for (Draw& draw : draws) draw.bits *= 0xD1342543DE82EF95ull;
  }
}

}  // namespace

OPDEX_KERNEL(batch_permutation, Samples positions, Rows<args::BatchPermutation> arguments, uint64 key) {
  const int32 size = int32(positions.size());
  const bool avoids_own = arguments->no_fixed_points.as_bool() && size > 1;
  for (const int64 sample : each_sample(size)) {
    if (arguments->allow_repetitions.as_bool()) {
      const int64 distance = avoids_own + random_bits(key, sample) % (size - avoids_own);
      *positions.data<int32>(sample) = int32((sample + distance) % size);
    } else if (sample == 0) {
      // One shuffle serves the whole batch.
      int64 next = 0;
      for (const Draw& draw : shuffled(key, size, avoids_own)) *positions.data<int32>(next++) = draw.position;
    }
  }
}
