// Equalizing by histograms: of whole channels for equalize, and of their tiles for clahe. The results are OpenCV's.
#include "../primitives/move/job.h"
#include "runs.h"

using namespace opdex;

constexpr int kLevels = 256;

// Unless the tiles fit on both axes, each axis is mirrored outwards up to the next multiple of its tiles.
struct Tiling {
  int rows, columns, height, width;

  OPDEX_INLINE Tiling(const Planes& planes, const int64* table_shape) : rows(table_shape[2]), columns(table_shape[3]) {
    const bool sticks_out = planes.height % rows || planes.width % columns;
    height = planes.height / rows + sticks_out, width = planes.width / columns + sticks_out;
  }
};

// One channel of one tile, by the number of its table.
struct Tile {
  const Planes planes;
  const Tiling tiling;
  const uint8* first;
  int top, left;

  OPDEX_INLINE Tile(const Samples& images, const Samples& tables, int64 sample, int64 number)
      : planes(images, sample), tiling(planes, tables.shape(sample)) {
    left = number % tiling.columns * tiling.width, number /= tiling.columns;
    top = number % tiling.rows * tiling.height, number /= tiling.rows;
    first = images.data<uint8>(sample) + number / planes.channels * planes.height * planes.row_length() +
            number % planes.channels;
  }
  OPDEX_INLINE int area() const { return tiling.height * tiling.width; }
  OPDEX_INLINE const uint8* row(int y) const {
    return first + source_index(top + y, planes.height, Border::reflect_101) * planes.row_length();
  }
  OPDEX_INLINE int64 column(int x) const {
    return source_index(left + x, planes.width, Border::reflect_101) * planes.channels;
  }
};

// Cuts the counts at a limit, and deals what was cut out to all levels.
static OPDEX_INLINE void clip(int* counts, int limit) {
  int excess = 0;
  for (int level = 0; level < kLevels; ++level) excess += greater(counts[level] - limit, 0);
  for (int level = 0; level < kLevels; ++level) counts[level] = lesser(counts[level], limit) + excess / kLevels;
  const int rest = excess % kLevels;
  for (int at = 0; at < rest; ++at) ++counts[at * (kLevels / rest)];
}

// A negative `clip_limit` asks for the table of equalize, which takes the lowest level to 0.
static OPDEX_VECTORIZED void fill_table(int* counts, int area, double clip_limit, uint8* table) {
  if (clip_limit > 0) clip(counts, int(greater(lesser(clip_limit * area / kLevels, double(area)), 1.0)));
  if (clip_limit < 0) {
    int lowest = 0;
    while (!counts[lowest]) ++lowest;
    area -= counts[lowest], counts[lowest] = 0;
  }
  for (int level = 1; level < kLevels; ++level) counts[level] += counts[level - 1];
  const float scale = 255.0f / greater(area, 1);
  for (int level = 0; level < kLevels; ++level) table[level] = area ? int(rintf(counts[level] * scale)) : level;
}

#ifdef __CUDACC__
// A block makes one table at a time.
OPDEX_KERNEL(find_levels, Samples tables, Samples images, double clip_limit) {
  __shared__ int counts[kLevels];
  for (const int64 sample : each_sample(tables.size())) {
    for (const int64 number : each_tile(tables.volume(sample) / kLevels)) {
      const Tile tile(images, tables, sample, number);
      for (int level = threadIdx.x; level < kLevels; level += blockDim.x) counts[level] = 0;
      __syncthreads();
      for (int y = threadIdx.x / 32; y < tile.tiling.height; y += blockDim.x / 32) {
        const uint8* row = tile.row(y);
        for (int x = threadIdx.x % 32; x < tile.tiling.width; x += 32) atomicAdd(&counts[row[tile.column(x)]], 1);
      }
      __syncthreads();
      if (threadIdx.x == 0) fill_table(counts, tile.area(), clip_limit, tables.data<uint8>(sample) + number * kLevels);
      __syncthreads();
    }
  }
}
#else
OPDEX_KERNEL(find_levels, Samples tables, Samples images, double clip_limit) {
  for (const int64 sample : each_sample(tables.size())) {
    for (const int64 number : each_element(tables.volume(sample) / kLevels)) {
      const Tile tile(images, tables, sample, number);
      const int64 step = tile.planes.channels, inside = lesser<int64>(tile.tiling.width, tile.planes.width - tile.left);
      // Neighbors are often equal, and in one histogram each would wait for the count of the last.
      int counts[4][kLevels] = {};
      for (int y = 0; y < tile.tiling.height; ++y) {
        const uint8* row = tile.row(y);
        int x = 0;
        for (int64 at = tile.left * step; x + 4 <= inside; x += 4, at += 4 * step) {
          for (int part = 0; part < 4; ++part) ++counts[part][row[at + part * step]];
        }
        for (; x < tile.tiling.width; ++x) ++counts[x % 4][row[tile.column(x)]];
      }
      for (int level = 0; level < kLevels; ++level)
        counts[0][level] += counts[1][level] + counts[2][level] + counts[3][level];
      fill_table(counts[0], tile.area(), clip_limit, tables.data<uint8>(sample) + number * kLevels);
    }
  }
}
#endif

// AVX-512 looks up 64 levels in half a table at once. Returns how many pixels of a run are done.
static OPDEX_DEVICE int64 look_up_vectors(const uint8* tables, int64 step, const uint8* in, int64 count, uint8* out) {
#ifdef OPDEX_AVX512
  return vectorized([=](auto lanes) {
    int64 done = 0;
    if constexpr (lanes() == 16) {
      using Bytes = Vector<uint8, 4 * lanes()>;
      if (step < 1 || step > 4) return done;
      const Bytes thirds = shuffled(Bytes{0, 1, 2}, Bytes{}, [](int lane) { return lane % 3; });
      const Bytes fourths = shuffled(Bytes{0, 1, 2, 3}, Bytes{}, [](int lane) { return lane % 4; });
      const Bytes channels = step == 3 ? thirds : fourths & uint8(step - 1);
      for (const int64 pixels = 64 / step; (count - done) * step >= 64; done += pixels) {
        const Bytes levels = load<Bytes>(in + done * step);
        Bytes found{};
        for (int channel = 0; channel < step; ++channel) {
          const uint8* table = tables + channel * kLevels;
          const Bytes low = __builtin_shuffle(load<Bytes>(table), load<Bytes>(table + 64), levels);
          const Bytes high = __builtin_shuffle(load<Bytes>(table + 128), load<Bytes>(table + 192), levels);
          const Bytes own = levels < 128 ? low : high;
          found = channels == uint8(channel) ? own : found;
        }
        store(out + done * step, found);
      }
    }
    return done;
  });
#else
  return 0;
#endif
}

OPDEX_KERNEL(look_up_levels, Samples output, Samples images, Samples tables) {
  for (const int64 sample : each_sample(images.size())) {
    const Planes planes(images, sample);
    each_run(planes.rows(), planes.width, [&](int64 row, int64 begin, int64 end) {
      const int64 step = planes.channels, first = row * planes.row_length();
      begin += look_up_vectors(tables.data<uint8>(sample) + row / planes.height * step * kLevels, step,
                               images.data<uint8>(sample) + first + begin * step, end - begin,
                               output.data<uint8>(sample) + first + begin * step);
      for (int64 channel = 0; channel < step; ++channel) {
        const uint8* __restrict table = tables.data<uint8>(sample) + (row / planes.height * step + channel) * kLevels;
        const uint8* __restrict in = images.data<uint8>(sample) + first + channel;
        uint8* __restrict out = output.data<uint8>(sample) + first + channel;
        int64 at = begin * step;
        for (; at + 4 * step <= end * step; at += 4 * step) {
          for (int part = 0; part < 4; ++part) out[at + part * step] = table[in[at + part * step]];
        }
        for (; at < end * step; at += step) out[at] = table[in[at]];
      }
    });
  }
}

// A place between the centers of two tiles. At the image's edge, both are the same.
struct Between {
  int before, after;
  float share;

  OPDEX_INLINE Between(int pixel, float per_pixel, int tiles) {
    const float place = pixel * per_pixel - 0.5f, whole = floorf(place);
    before = greater(int(whole), 0), after = lesser(int(whole) + 1, tiles - 1), share = place - whole;
  }
};

// In pieces, so that all but the look-ups is vector code.
static OPDEX_VECTORIZED void blend(const Tiling tiling, const uint8* tables, int y, int begin, int end, int64 step,
                                   const uint8* in, uint8* out) {
  constexpr int kPiece = kOnGpu ? 1 : 256;
  const Between down(y, 1.0f / tiling.height, tiling.rows);
  const uint8 *upper = tables + down.before * tiling.columns * kLevels,
              *lower = tables + down.after * tiling.columns * kLevels;
  for (int left = begin; left < end; left += kPiece) {
    const int count = lesser(kPiece, end - left);
    int before[kPiece], after[kPiece];
    float shares[kPiece];
    uint8 corners[4][kPiece], blended[kPiece];
    for (int at = 0; at < count; ++at) {
      const Between across(left + at, 1.0f / tiling.width, tiling.columns);
      before[at] = across.before * kLevels, after[at] = across.after * kLevels, shares[at] = across.share;
    }
    for (int at = 0; at < count; ++at) {
      const int level = in[(left + at) * step], first = before[at] + level, second = after[at] + level;
      corners[0][at] = upper[first], corners[1][at] = upper[second];
      corners[2][at] = lower[first], corners[3][at] = lower[second];
    }
    for (int at = 0; at < count; ++at) {
      const float above = fmaf(shares[at], corners[1][at] - corners[0][at], corners[0][at]);
      const float below = fmaf(shares[at], corners[3][at] - corners[2][at], corners[2][at]);
      blended[at] = int(rintf(fmaf(down.share, below - above, above)));
    }
    if (step == 1) memcpy(out + left, blended, count);
    for (int at = 0; step > 1 && at < count; ++at) out[(left + at) * step] = blended[at];
  }
}

// Each pixel goes through the tables of the four nearest tiles, weighed by their distance.
OPDEX_KERNEL(blend_levels, Samples output, Samples images, Samples tables) {
  for (const int64 sample : each_sample(images.size())) {
    const Planes planes(images, sample);
    const Tiling tiling(planes, tables.shape(sample));
    each_run(planes.rows(), planes.width, [&](int64 row, int64 begin, int64 end) {
      for (int64 channel = 0; channel < planes.channels; ++channel) {
        const int64 first = (row / planes.height * planes.channels + channel) * tiling.rows * tiling.columns;
        const int64 start = row * planes.row_length() + channel;
        blend(tiling, tables.data<uint8>(sample) + first * kLevels, row % planes.height, begin, end, planes.channels,
              images.data<uint8>(sample) + start, output.data<uint8>(sample) + start);
      }
    });
  }
}
