// Walking a whole archive, to find where its samples lie. Python supplies the bytes, so the file may be remote.
#pragma once

#include "lmdb.h"
#include "spans.h"
#include "tar.h"

namespace opdex::readers {

// A ReadAt over Python's read(offset, count). While requests follow each other closely, it reads further and further.
class Window {
 public:
  static constexpr int64 kLeastAhead = 2 << 10, kMostAhead = 128 << 10;

  explicit Window(py::object read, int64 most_ahead = kMostAhead) : read_(std::move(read)), most_ahead_(most_ahead) {}

  std::string_view operator()(int64 offset, int64 count) {
    if (const int64 stop = start_ + bytes_.size(); offset < start_ || offset + count > stop) {
      const bool is_near = offset >= start_ && offset - stop < kReadCost;
      ahead_ = lesser(is_near ? greater(4 * ahead_, kLeastAhead) : kLeastAhead, most_ahead_);
      held_ = call_python(read_, py::int_(offset), py::int_(greater(count, ahead_)));
      start_ = offset, bytes_ = held_;
    }
    return bytes_.substr(offset - start_, count);
  }

 private:
  py::object read_;
  py::bytes held_;
  std::string_view bytes_;
  int64 most_ahead_, ahead_ = kLeastAhead, start_ = 0;
};

// Returns all keys in one piece, and a row for each value: where its key starts and ends in that, its offset and its
// size.
inline py::tuple lmdb_index(py::object read, int64 file_size) {
  std::string keys;
  std::vector<int64> rows;
  lmdb::each_value(Window(read, 0), file_size, [&](std::string_view key, int64 offset, int64 size) {
    rows.insert(rows.end(), {int64(keys.size()), int64(keys.size() + key.size()), offset, size});
    keys += key;
  });
  return py::make_tuple(py::bytes(keys), to_array(rows, 4));
}

// Returns tar_format.Entries from `start` on, up to the first whose data starts at or after `stop`.
// A file's offset is what copy(name, offset, size) returns, unless that is None. Nothing is then read ahead of it.
inline py::tuple tar_index(py::object read, int64 start, int64 stop, py::object copy) {
  py::list names, targets;
  std::vector<int64> rows;
  tar::each_entry(Window(read, copy.is_none() ? Window::kMostAhead : 0), start, [&](const tar::Entry& entry) {
    const py::str name = decoded(entry.name);
    int64 offset = entry.offset;
    if (entry.kind == tar::kFile && !copy.is_none()) {
      offset = call_python(copy, name, py::int_(offset), py::int_(entry.size)).cast<int64>();
    }
    names.append(name), targets.append(decoded(entry.target));
    rows.insert(rows.end(), {uint8(entry.kind), offset, entry.size, entry.start, entry.end});
    return entry.offset < stop;
  });
  return py::make_tuple(names, targets, to_array(rows, 5));
}

// Numbers texts in the order in which they first come.
class Numbering {
 public:
  int64 number_of(std::string_view text) {
    const auto [known, is_new] = numbers_.try_emplace(text, numbers_.size());
    if (is_new) texts.append(decoded(text));
    return known->second;
  }

  py::list texts;

 private:
  std::unordered_map<std::string_view, int64> numbers_;
};

// Splits names at the first dot after the last slash, into WebDataset's key and extension. Returns the distinct keys,
// the distinct extensions, and a row for each name that has both and is not `litter`: its position and their numbers.
inline py::tuple split_member_names(const py::list& names, const py::frozenset& litter) {
  std::vector<std::string> texts, ignored;
  for (const py::handle name : names) texts.push_back(encoded(name));
  for (const py::handle name : litter) ignored.push_back(encoded(name));
  Numbering keys, extensions;
  std::vector<int64> rows;
  for (size_t position = 0; position < texts.size(); ++position) {
    std::string_view name = texts[position];
    if (name.substr(0, 2) == "./") name.remove_prefix(2);
    const size_t top = name.find('/'), base = name.rfind('/') + 1, dot = name.find('.', base);
    // WebDataset keeps what is about the whole archive in folders such as __meta__.
    if (base && top >= 4 && name.substr(0, 2) == "__" && name.substr(top - 2, 2) == "__") continue;
    if (dot == base || dot >= name.size() - 1 || std::count(ignored.begin(), ignored.end(), name.substr(base)))
      continue;
    rows.insert(rows.end(),
                {int64(position), keys.number_of(name.substr(0, dot)), extensions.number_of(name.substr(dot + 1))});
  }
  return py::make_tuple(keys.texts, extensions.texts, to_array(rows, 3));
}

}  // namespace opdex::readers
