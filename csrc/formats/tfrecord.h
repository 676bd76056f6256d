// The framing of a TFRecord file. A record is a 64-bit length, its checksum, the data, and the data's checksum.
#pragma once

#include <optional>
#include <vector>

#include "crc32c.h"

namespace opdex::readers {

constexpr int64 kTFRecordHeader = 12, kTFRecordFrame = 16;

// Tells whether the four bytes after some data are its checksum, which is stored rotated and shifted.
inline bool has_checksum(std::string_view data) {
  const uint32 crc = crc32c(data);
  return uint32((crc >> 15 | crc << 17) + 0xa282ead8u) == little_endian(data.data() + data.size(), 4);
}

// Returns the size of the record at the start of `bytes`, with its framing, if an intact header is there.
inline std::optional<int64> tfrecord_size(std::string_view bytes) {
  if (bytes.size() < kTFRecordHeader || !has_checksum(bytes.substr(0, 8))) return std::nullopt;
  const uint64 length = little_endian(bytes.data(), 8);
  return length < kTooLarge ? std::optional<int64>(length + kTFRecordFrame) : std::nullopt;
}

inline bool starts_with_tfrecord(const ReadAt& read) { return tfrecord_size(read(0, kTFRecordHeader)).has_value(); }

// Returns the sizes of the records that fill `size` bytes of a file from `start` on.
inline std::vector<int64> tfrecord_sizes(const ReadAt& read, int64 start, int64 size) {
  std::vector<int64> sizes;
  int64 at = 0;
  while (at + kTFRecordHeader <= size) {
    const auto found = tfrecord_size(read(start + at, kTFRecordHeader));
    if (!found) fail("no record starts at byte ", at, ". The file is damaged.");
    at += sizes.emplace_back(*found);
  }
  if (at != size) fail("it breaks off inside a record, after ", size, " bytes. The file is truncated.");
  return sizes;
}

// Returns the data of exactly one record.
inline std::string_view tfrecord_data(std::string_view record) {
  constexpr const char* kCause = " The file is damaged, or the index belongs to another file.";
  const auto size = tfrecord_size(record);
  if (!size) fail("no record starts here.", kCause);
  if (*size != int64(record.size())) fail("the record has ", *size, " bytes, not ", record.size(), ".", kCause);
  const std::string_view data = record.substr(kTFRecordHeader, *size - kTFRecordFrame);
  if (!has_checksum(data)) fail("the record does not match its checksum. The file is damaged.");
  return data;
}

}  // namespace opdex::readers
