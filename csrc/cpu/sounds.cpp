// Decoding a batch of sound files with the libsndfile that the soundfile package has loaded. Through Python, each
// file would cost more in callbacks and waiting for the GIL than it does to decode.
#include <opdex/kernel.h>

#include <memory>
#include <string_view>

namespace opdex {
namespace {

// The part of libsndfile's stable C interface that is used here.
struct Info {
  int64 frames;
  int rate, channels, format, sections, seekable;
};
struct Callbacks {
  int64 (*length)(void*);
  int64 (*seek)(int64, int, void*);
  int64 (*read)(void*, int64, void*);
  int64 (*write)(const void*, int64, void*);
  int64 (*tell)(void*);
};
struct Library {
  void* (*open_virtual)(const Callbacks*, int, Info*, void*);
  int (*close)(void*);
  int (*command)(void*, int, void*, int);
  int (*error)(void*);
  const char* (*error_number)(int);
  int64 (*readf_short)(void*, int16*, int64);
  int64 (*readf_int)(void*, int32*, int64);
  int64 (*readf_float)(void*, float*, int64);
};
constexpr int kRead = 0x10, kGetLog = 0x1001, kSubtypeMask = 0xFFFF, kPcm16 = 2, kPcm32 = 4;
constexpr int kFormatMask = 0x0FFF0000, kMpeg = 0x230000;

// A program that writes to a pipe cannot go back to fill in the size, and leaves one of about 2 or 4 GB.
constexpr long long kUnknownSize = 0x7F000000;
constexpr int64 kChunkValues = 8192, kLargestMpegFrame = 1441;

template <class In>
OPDEX_INLINE void mix(const In* in, int64 count, int channels, float scale, float* out) {
  for (int64 place = 0; place < count; ++place) {
    float sum = 0;
    for (int channel = 0; channel < channels; ++channel) sum += float(in[place * channels + channel]);
    out[place] = sum * scale;
  }
}

// Averages each `channels` values into one.
template <class In>
OPDEX_VECTORIZED void mix_down(const In* in, int64 count, int channels, float scale, float* out) {
  if (channels == 1) return mix(in, count, 1, scale, out);
  if (channels == 2) return mix(in, count, 2, scale / 2, out);
  mix(in, count, channels, scale / float(channels), out);
}

class Sound {
 public:
  Sound(const Library& library, const char* bytes, int64 size)
      : library_(library),
        bytes_(bytes),
        size_(size),
        file_(library.open_virtual(&kCallbacks, kRead, &info, this), library.close) {
    if (!file_) fail("its ", size, " bytes do not decode as sound. They are no format that libsndfile knows.");
    refuse_cut();
  }

  Info info = {};

  // Returns the number of frames.
  template <class Out>
  int64 read(bool downmix, Out* out) {
    const int mixed = downmix ? info.channels : 1, subtype = info.format & kSubtypeMask;
    int64 frames = 0;
    if constexpr (kSame<Out, int32>) {
      // Only these hold more bits than a float does.
      if (subtype == kPcm32 && mixed == 1) return checked(library_.readf_int(file_.get(), out, info.frames));
    }
    const int64 chunk = lesser(info.frames, ceil_div(kChunkValues, info.channels));
    std::vector<int16> shorts(subtype == kPcm16 ? chunk * info.channels : 0);
    std::vector<float> floats(subtype == kPcm16 ? 0 : chunk * info.channels),
        scaled(kIsFloat<Out> ? 0 : chunk * info.channels);
    while (frames < info.frames) {
      const int64 wanted = lesser(chunk, info.frames - frames);
      const int64 got = checked(shorts.empty() ? library_.readf_float(file_.get(), floats.data(), wanted)
                                               : library_.readf_short(file_.get(), shorts.data(), wanted));
      if (got <= 0) break;
      const int64 count = got * info.channels / mixed;
      float* target = kIsFloat<Out> ? reinterpret_cast<float*>(out) : scaled.data();
      const float scale = kIsFloat<Out> ? 1 : float(int64(1) << (8 * sizeof(Out) - 1));
      if (shorts.empty()) {
        mix_down(floats.data(), count, mixed, scale, target);
      } else {
        mix_down(shorts.data(), count, mixed, scale * 0x1p-15f, target);
      }
      for (int64 place = 0; !kIsFloat<Out> && place < count; ++place) out[place] = convert<Out>(target[place]);
      frames += got, out += count;
    }
    if (frames < info.frames && has_exact_length()) {
      fail("it holds ", frames, " samples, but its header says ", info.frames, ". The file is truncated.");
    }
    if (!has_exact_length() && has_mpeg_frames_left()) {
      fail(
          "it is an MP3 file of varying bit rate that does not state its length, and only a part of it would decode. "
          "Write it anew, as with: ffmpeg -i old.mp3 -c copy new.mp3");
    }
    return frames;
  }

 private:
  int64 checked(int64 frames) const {
    const int error = library_.error(file_.get());
    if (error) fail("its ", size_, " bytes do not decode as sound: ", library_.error_number(error));
    return frames;
  }

  // An MP3 file's length is only estimated, unless a tag in its first frame states it.
  bool has_exact_length() const {
    if ((info.format & kFormatMask) != kMpeg) return true;
    const std::string_view file(bytes_, size_);
    size_t first_frame = 0;
    if (file.size() > 10 && file.substr(0, 3) == "ID3") {
      for (const char seven_bits : file.substr(6, 4)) first_frame = first_frame << 7 | (seven_bits & 0x7F);
    }
    const std::string_view head = file.substr(lesser(first_frame, file.size()), 64);
    return head.find("Xing") != head.npos || head.find("Info") != head.npos;
  }

  // libsndfile stops at its estimate, which is between two frames. A frame starts with eleven set bits.
  bool has_mpeg_frames_left() const {
    return size_ - place_ > 2 * kLargestMpegFrame && uint8(bytes_[place_]) == 0xFF && uint8(bytes_[place_ + 1]) >= 0xE0;
  }

  // libsndfile reads what there is of a cut WAV, AIFF or Ogg file, and only mentions it in its log.
  void refuse_cut() const {
    char log[4096] = "";
    library_.command(file_.get(), kGetLog, log, sizeof log - 1);
    if (std::strstr(log, "lacks an end-of-stream bit") && std::strstr(log, "Junk after the last page")) {
      fail("it breaks off in the middle of a page. The file is truncated.");
    }
    for (const std::string_view chunk : {"\ndata : ", " SSND : "}) {
      const char* line = std::strstr(log, chunk.data());
      long long claimed, held;
      if (line && std::sscanf(line + chunk.size(), "%lld (should be %lld)", &claimed, &held) == 2 && held < claimed &&
          claimed < kUnknownSize) {
        fail("it holds ", held, " bytes of sound, but its header says ", claimed, ". The file is truncated.");
      }
    }
  }

  static Sound& of(void* self) { return *static_cast<Sound*>(self); }
  static int64 length(void* self) { return of(self).size_; }
  static int64 tell(void* self) { return of(self).place_; }
  static int64 seek(int64 offset, int whence, void* self) {
    const int64 base = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? tell(self) : length(self);
    return of(self).place_ = base + std::clamp(offset, -base, kHighest<int64> - base);
  }
  static int64 copy(void* out, int64 count, void* self) {
    count = greater<int64>(0, lesser(count, length(self) - tell(self)));
    if (count) memcpy(out, of(self).bytes_ + tell(self), count);
    of(self).place_ += count;
    return count;
  }
  static constexpr Callbacks kCallbacks = {length, seek, copy, nullptr, tell};

  const Library& library_;
  const char* bytes_;
  int64 size_, place_ = 0;
  std::unique_ptr<void, int (*)(void*)> file_;
};

// `functions` has the addresses for a Library. Returns the waveforms, their rates, and how many frames each has.
py::tuple decode(const Context& context, const Batch& encoded, const py::bytes& functions, const py::object& dtype,
                 bool downmix, int64 most_values) {
  Library library;
  if (py::len(functions) != sizeof library) fail_usage("libsndfile's functions are not the expected ones.");
  memcpy(&library, PyBytes_AS_STRING(functions.ptr()), sizeof library);
  std::vector<std::unique_ptr<Sound>> sounds(context.size);
  // Opening writes to globals of libsndfile, so it happens under the GIL.
  context.plan_each_sample([&](int64 sample) {
    sounds[sample] = std::make_unique<Sound>(library, encoded.data(sample), encoded.volume(sample));
    const Info& info = sounds[sample]->info;
    if (info.frames == kHighest<int64>) fail("it does not say how long it is. The file is truncated or damaged.");
    if (info.frames > most_values / info.channels) {
      fail(info.frames, " samples in ", info.channels, " channels are over the limit of ", most_values, " values.");
    }
  });

  std::vector<int64> shapes;
  for (const auto& sound : sounds) {
    shapes.push_back(sound->info.frames);
    if (!downmix) shapes.push_back(sound->info.channels);
  }
  const Batch waves = context.empty(shapes, downmix ? 1 : 2, to_dtype(dtype));
  const Batch rates = context.empty({}, 0, DType::float32), lengths = rates.empty_like(DType::int64);
  with_type<float, int16, int32>(waves.dtype(), [&](auto zero) {
    context.for_each_sample(kCostly, [&](int64 sample) {
      *rates.data<float>(sample) = float(sounds[sample]->info.rate);
      *lengths.data<int64>(sample) = sounds[sample]->read(downmix, waves.data<decltype(zero)>(sample));
      sounds[sample].reset();
    });
  });
  return py::make_tuple(waves, rates, lengths);
}

}  // namespace
}  // namespace opdex

OPDEX_MODULE(sounds, module) { module.def("decode", &opdex::decode); }
