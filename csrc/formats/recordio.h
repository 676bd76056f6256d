// One record of an MXNet RecordIO file.
//
// A record is one or more parts, each a magic number, a word with 3 bits of position and 29 of length, the data,
// and padding to 4 bytes. A writer splits a record wherever its data holds the magic number, and leaves that out.
#pragma once

#include <cstring>
#include <optional>

#include "bytes.h"

namespace opdex::readers {

struct ImageRecord {
  std::string_view labels;  // float32 values
  std::string_view data;
};

// What comes before the data of a part.
struct RecordFrame {
  static constexpr std::string_view kMagic = "\x0a\x23\xd7\xce";
  static constexpr size_t kBytes = 8;
  enum { kWhole, kFirst, kMiddle, kLast };
  size_t position, length;

  static std::optional<RecordFrame> at_start_of(std::string_view bytes) {
    if (bytes.size() < kBytes || bytes.substr(0, 4) != kMagic) return std::nullopt;
    const size_t word = little_endian(bytes.data() + 4, 4);
    return RecordFrame{word >> 29, word & ((1u << 29) - 1)};
  }
  bool is_last() const { return position == kWhole || position == kLast; }
  size_t part_bytes() const { return kBytes + (length + 3) / 4 * 4; }
};

// Returns where the record at an offset ends, or the offset if none starts there. Reading it finds any damage.
inline int64 recordio_end(const ReadAt& read, int64 offset) {
  while (const auto frame = RecordFrame::at_start_of(read(offset, RecordFrame::kBytes))) {
    offset += frame->part_bytes();
    if (frame->is_last()) break;
  }
  return offset;
}

// Joins the parts of the record at the start of `bytes`, in place, and returns the joined data.
inline std::string_view join_record(char* bytes, size_t size) {
  constexpr const char* kCause = " The file is damaged, or the index belongs to another file.";
  constexpr size_t kFrame = RecordFrame::kBytes;
  size_t end = kFrame;
  for (size_t at = 0;;) {
    if (at + kFrame > size) fail("the record breaks off after ", size, " bytes. The file is truncated.");
    const auto frame = RecordFrame::at_start_of({bytes + at, kFrame});
    if (!frame)
      fail(at ? "a part of the record" : "the record", " does not start with RecordIO's magic number.", kCause);
    if (frame->position > RecordFrame::kLast || (at == 0) != (frame->position <= RecordFrame::kFirst)) {
      fail("the parts of the record are out of order.", kCause);
    }
    if (const size_t needed = at + kFrame + frame->length; needed > size) {
      fail("the record needs ", needed, " bytes, but has ", size, ". The file is truncated.");
    }
    if (at != 0) {
      end += RecordFrame::kMagic.copy(bytes + end, std::string_view::npos);
      std::memmove(bytes + end, bytes + at + kFrame, frame->length);
    }
    end += frame->length;
    if (frame->is_last()) return {bytes + kFrame, end - kFrame};
    at += frame->part_bytes();
  }
}

// The data starts with a count of labels, one label that stands in if the count is 0, and two 64-bit ids.
inline ImageRecord parse_image_record(char* bytes, size_t size) {
  constexpr size_t kHeader = 24;
  const std::string_view record = join_record(bytes, size);
  const size_t label_bytes = record.size() < kHeader ? 0 : size_t{4} * little_endian(record.data(), 4);
  if (kHeader + label_bytes > record.size()) {
    fail("the record has ", record.size(), " bytes, but its header and labels need ", kHeader + label_bytes,
         ". Write records with mxnet.recordio.pack or im2rec.");
  }
  return {label_bytes ? record.substr(kHeader, label_bytes) : record.substr(4, 4),
          record.substr(kHeader + label_bytes)};
}

}  // namespace opdex::readers
