// Where the values of an LMDB database lie in its file.
//
// The LMDB library maps the file into memory, so a truncated or damaged database would kill the process. Walking its
// tree once with plain reads gives an error instead, and the values are then read like those of any other archive.
#pragma once

#include <unordered_set>
#include <vector>

#include "bytes.h"

namespace opdex::readers::lmdb {

constexpr uint64 kPageHeader = 16, kNodeHeader = 8;

template <class... Parts>
[[noreturn]] void damaged(const Parts&... sign) {
  fail("the database is damaged: ", sign..., ".");
}

inline uint64 number_at(std::string_view page, uint64 offset, int count) {
  if (offset + count > page.size()) damaged("a page is cut short");
  return little_endian(page.data() + offset, count);
}

struct Meta {
  uint64 page_size, flags, entries, root, transaction;
};

inline Meta meta_at(const ReadAt& read, int64 offset) {
  constexpr uint64 kBytes = 152, kMagic = 0xBEEFC0DE, kVersion = 1;
  const std::string_view page = read(offset, kBytes);
  const auto at = [&](uint64 field, int count) { return number_at(page, field, count); };
  if (page.size() < kBytes || at(16, 4) != kMagic || at(20, 4) != kVersion || at(40, 4) < 256 || at(40, 4) > 65536) {
    fail("it is not an LMDB 0.9 database from a 64-bit little-endian machine.");
  }
  return {at(40, 4), at(92, 2), at(120, 8), at(128, 8), at(144, 8)};
}

// Calls visit(key, offset, size) for each value of the main database in a file of `size` bytes, in the keys' order.
template <class Visit>
void each_value(const ReadAt& read, uint64 size, Visit&& visit) {
  constexpr uint64 kBranch = 1, kLeaf = 2, kOnOwnPages = 1, kDuplicateKeys = 4;
  const Meta first = meta_at(read, 0), second = meta_at(read, first.page_size);
  const Meta meta = second.transaction > first.transaction ? second : first;
  if (meta.flags & kDuplicateKeys) fail("it allows several values for one key, which a data set does not.");
  // Returns where a page starts, from which on the file must hold `length` bytes.
  const auto start_of = [&](uint64 number, uint64 length) {
    const uint64 start = lesser<uint64>(number, kTooLarge / meta.page_size) * meta.page_size;
    if (start + length <= size) return start;
    fail("it holds ", size, " bytes, but its records need at least ", start + length, ". The file is truncated.");
  };
  std::vector<uint64> pending(meta.entries ? 1 : 0, meta.root);
  std::unordered_set<uint64> seen;
  uint64 count = 0;
  while (!pending.empty()) {
    const uint64 number = pending.back(), start = start_of(number, meta.page_size);
    pending.pop_back();
    const std::string_view page = read(start, meta.page_size);
    const uint64 kind = number_at(page, 10, 2), table_end = number_at(page, 12, 2);
    if (number_at(page, 0, 8) != number || !seen.insert(number).second || !(kind & (kBranch | kLeaf))) {
      damaged("page ", number, " is out of place");
    }
    if (!(kind & kLeaf)) {
      for (uint64 slot = table_end; slot >= kPageHeader + 2; slot -= 2) {
        pending.push_back(number_at(page, number_at(page, slot - 2, 2), 6));
      }
      continue;
    }
    for (uint64 slot = kPageHeader; slot + 2 <= table_end; slot += 2, ++count) {
      const uint64 node = number_at(page, slot, 2), key = node + kNodeHeader;
      const uint64 length = number_at(page, node, 4), flags = number_at(page, node + 4, 2);
      const uint64 key_end = key + number_at(page, node + 6, 2);
      if (flags & ~kOnOwnPages) fail("it has named databases, and only the main one can be read.");
      if (!flags && key_end + length > page.size()) damaged("a value runs past its page");
      const uint64 offset =
          flags ? start_of(number_at(page, key_end, 8), kPageHeader + length) + kPageHeader : start + key_end;
      visit(page.substr(key, key_end - key), offset, length);
    }
  }
  if (count != meta.entries) damaged("it should have ", meta.entries, " records, but has ", count);
}

}  // namespace opdex::readers::lmdb
