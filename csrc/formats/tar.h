// The headers of a tar archive in the ustar, pax or GNU format.
#pragma once

#include <algorithm>
#include <charconv>
#include <optional>
#include <string>

#include "bytes.h"

namespace opdex::readers::tar {

constexpr int64 kBlock = 512;
constexpr char kFile = '0', kSparse = 'S';

struct Entry {
  // What a link points to is its target.
  std::string name, target;
  char kind;
  // Its data is `size` bytes at `offset`. With its headers and padding, it takes the bytes from `start` to `end`.
  int64 offset, size, start, end;
};

template <class... Parts>
[[noreturn]] void damaged(const Parts&... sign) {
  fail("the archive is truncated or damaged: ", sign..., ".");
}

inline std::string_view text_of(std::string_view field) { return field.substr(0, field.find('\0')); }

// Returns -1 for a field that holds no size or checksum. One that starts with 0x80 is big-endian binary.
inline int64 number_in(std::string_view field, int base = 8) {
  uint64 value = 0;
  if (field.substr(0, 1) == "\x80") {
    for (const uint8 byte : field.substr(1)) value = lesser<uint64>(value << 8 | byte, kTooLarge - 1);
    return value;
  }
  constexpr std::string_view kSpace = " \t\n\r";
  field = text_of(field);
  field.remove_prefix(lesser(field.find_first_not_of(kSpace), field.size()));
  const auto [stop, error] = std::from_chars(field.data(), field.data() + field.size(), value, base);
  const bool is_whole = field.find_first_not_of(kSpace, stop - field.data()) == field.npos;
  return is_whole && error != std::errc::result_out_of_range && value < kTooLarge ? value : -1;
}

// Tells whether a block has the right checksum, in which the checksum's own field counts as spaces.
inline bool is_header(std::string_view block) {
  if (block.size() != kBlock) return false;
  const std::string_view field = block.substr(148, 8);
  const auto matches = [&](auto byte) {
    int sum = 8 * ' ';
    for (int at = 0; at < kBlock; ++at) sum += decltype(byte)(block.data()[at]);
    for (const char own : field) sum -= decltype(byte)(own);
    return sum >= 0 && sum == number_in(field);
  };
  // Some old writers take the bytes as signed.
  return matches(uint8{}) || matches(int8{});
}

// What extended headers say of the entry that follows them.
struct Extension {
  std::optional<std::string> name, target, size, sparse_name;
  bool is_sparse = false;

  // Each record of a pax header is its own length, a space, a key, '=', a value and a newline.
  void add_records(std::string_view text) {
    text = text.substr(0, text.find_last_not_of('\0') + 1);
    for (size_t length = 0; !text.empty(); text.remove_prefix(length)) {
      length = 0;
      const size_t digits = std::from_chars(text.data(), text.data() + text.size(), length).ptr - text.data();
      const size_t equals = text.find('=', digits);
      if (length > text.size() || equals >= length || text[digits] != ' ' || text[length - 1] != '\n') {
        damaged("an extended header is broken");
      }
      const std::string_view key = text.substr(digits + 1, equals - digits - 1);
      const std::string_view value = text.substr(equals + 1, length - equals - 2);
      if (key == "path") name = value;
      if (key == "linkpath") target = value;
      if (key == "size") size = value;
      if (key == "GNU.sparse.name") sparse_name = value;
      is_sparse |= key.rfind("GNU.sparse.", 0) == 0;
    }
  }
};

inline Entry entry_of(std::string_view header, const Extension& extension, int64 start, int64 offset, int64 size) {
  const char written = header[156];
  const char kind = extension.is_sparse ? kSparse : written == '\0' || written == '7' ? kFile : written;
  std::string name(text_of(header.substr(0, 100)));
  if (header[345] && text_of(header.substr(257, 6)) == "ustar") {
    name = message(text_of(header.substr(345, 155)), "/", name);
  }
  if (const auto& longer = extension.sparse_name ? extension.sparse_name : extension.name) name = *longer;
  if (extension.size && (size = number_in(*extension.size, 10)) < 0) {
    damaged("the header at byte ", start, " has no valid size");
  }
  // Links, devices, folders and pipes have no data, whatever size they state.
  const int64 end = '1' <= kind && kind <= '6' ? offset : offset + ceil_div(size, kBlock) * kBlock;
  const std::string_view target = extension.target ? *extension.target : text_of(header.substr(157, 100));
  return {std::move(name), std::string(target), kind, offset, size, start, end};
}

// Calls visit(entry) from an offset to the file's end, or until it returns false. Zeros between entries are passed
// over. It ends at a sparse file too, whose data it does not follow.
template <class Visit>
void each_entry(const ReadAt& read, int64 offset, Visit&& visit) {
  static constexpr char kZeros[kBlock] = {};
  constexpr int64 kLongestExtension = 64 << 20;
  int64 start = offset;
  Extension extension;
  for (std::string_view block; !(block = read(offset, kBlock)).empty();) {
    if (start == offset && block == std::string_view(kZeros, block.size())) {
      start = offset += kBlock;
      continue;
    }
    const int64 size = is_header(block) ? number_in(block.substr(124, 12)) : -1;
    if (size < 0) damaged("the header at byte ", offset, " is broken");
    offset += kBlock;
    if (const char kind = block[156]; std::string_view("xXgLK").find(kind) != std::string_view::npos) {
      if (size > kLongestExtension) damaged("an extended header is broken");
      const std::string_view text = read(offset, size);
      if (kind == 'L') extension.name = text_of(text);
      if (kind == 'K') extension.target = text_of(text);
      if (kind == 'x' || kind == 'X') extension.add_records(text);
      offset += ceil_div(size, kBlock) * kBlock;
      continue;
    }
    const Entry entry = entry_of(block, extension, start, offset, size);
    if (!visit(entry) || entry.kind == kSparse) return;
    start = offset = entry.end, extension = {};
  }
  if (start < offset) damaged("it breaks off after an extended header");
}

}  // namespace opdex::readers::tar
