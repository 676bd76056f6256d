// Feeds the inputs on stdin, each after its 4-byte length, to one parser, and prints a line about each.
#include <cstdio>
#include <iostream>
#include <numeric>
#include <vector>

#include "../../csrc/codecs/jpeg/damage.h"
#include "../../csrc/codecs/jpeg/header.h"
#include "../../csrc/codecs/wav/header.h"
#include "../../csrc/formats/datum.h"
#include "../../csrc/formats/example.h"
#include "../../csrc/formats/lmdb.h"
#include "../../csrc/formats/npy_header.h"
#include "../../csrc/formats/recordio.h"
#include "../../csrc/formats/tar.h"
#include "../../csrc/formats/tensor_protos.h"
#include "../../csrc/formats/tfrecord.h"

namespace {

using namespace opdex;
using namespace opdex::readers;

// Reads every byte that a parser hands on, so that the sanitizer sees a view that is out of bounds.
int64 checksum(std::string_view bytes) { return std::accumulate(bytes.begin(), bytes.end(), int64{0}); }

std::string describe(const std::vector<RecordArray>& arrays) {
  int64 sum = 0;
  for (const RecordArray& array : arrays) {
    const uint64 volume = std::accumulate(array.shape.begin(), array.shape.end(), uint64{1}, std::multiplies<>());
    if (volume * size_of(array.dtype) != array.bytes().size()) std::abort();
    sum += checksum(array.bytes());
  }
  return message(sum);
}

std::string describe(std::string_view parser, std::vector<char>& input) {
  const std::string_view bytes(input.data(), input.size());
  if (parser == "npy") {
    const auto array = plain_npy(bytes, bytes.size());
    if (!array) fail("not plain");
    return message(name_of(array->dtype), " ", shape_text(array->shape, array->ndim));
  }
  if (parser == "jpeg") {
    const jpeg::Bytes file{reinterpret_cast<const uint8*>(bytes.data()), int64(bytes.size())};
    const jpeg::Header header = jpeg::read_header(file);
    const int signs = jpeg::has_zeroed_sector(file, file.size / 3) + jpeg::is_padding(file, file.size, header.width);
    if (header.orientation < 1 || header.orientation > 8) std::abort();
    if (!header.is_whole) fail("not whole");
    return message(header.height, " ", header.width, " ", signs);
  }
  if (parser == "wav") {
    const wav::Plain plain = wav::plain_wav(bytes);
    if (!plain.rate) fail("not plain");
    return message(plain.rate, " ", plain.frames(), " ", plain.channels, ";", checksum(plain.samples));
  }
  // Each read is a copy of its own, so that the sanitizer sees a parser that goes past it or keeps it too long.
  const ReadAt read = [&, piece = std::vector<char>()](int64 offset, int64 count) mutable {
    const std::string_view found = bytes.substr(lesser<int64>(offset, bytes.size()), count);
    piece = std::vector<char>(found.begin(), found.end());
    return std::string_view(piece.data(), piece.size());
  };
  int64 sum = 0;
  if (parser == "tar") {
    tar::each_entry(read, 0, [&](const tar::Entry& entry) {
      if (entry.size < 0 || entry.start >= entry.offset || entry.offset > entry.end) std::abort();
      return sum += checksum(entry.name) + checksum(entry.target), true;
    });
    return message(sum);
  }
  if (parser == "lmdb") {
    lmdb::each_value(read, bytes.size(), [&](std::string_view key, uint64 offset, uint64 size) {
      sum += checksum(key) + checksum({bytes.data() + offset, size});
    });
    return message(sum);
  }
  if (parser == "recordio") {
    if (recordio_end(read, 0) < 0) std::abort();
    const ImageRecord record = parse_image_record(input.data(), input.size());
    return message(checksum(record.labels) + checksum(record.data));
  }
  if (parser == "tfrecord") {
    const size_t records = tfrecord_sizes(read, 0, bytes.size()).size();
    return message(records, " ", checksum(tfrecord_data(bytes)));
  }
  if (parser == "example") {
    return describe(parse_example(bytes, {{"text", DType::uint8, {}, true, ""},
                                          {"label", DType::int64, {1}, true, std::nullopt},
                                          {"points", DType::float32, {2}, false, std::nullopt}}));
  }
  if (parser == "caffe2") return describe(parse_tensor_protos(bytes, 2, true, true));
  const Datum datum = parse_datum(bytes);
  const DatumImage kind = image_kind(datum);
  if (kind == DatumImage::kEncoded) return message(checksum(*datum.data));
  const size_t pixels = size_t(datum.channels) * datum.height * datum.width;
  if (kind == DatumImage::kBytePlanes) return message(checksum({datum.data->data(), pixels}));
  return message(checksum({datum.float_data.data(), 4 * pixels}));
}

}  // namespace

int main(int, char** arguments) {
  for (char length[4]; std::cin.read(length, 4);) {
    std::vector<char> input(little_endian(length, 4));
    std::cin.read(input.data(), input.size());
    try {
      std::cout << describe(arguments[1], input) << std::endl;
    } catch (const std::invalid_argument&) {
      std::cout << "refused" << std::endl;
    }
  }
}
