// The stored bytes of each sample of a batch: a span of a local file, or a sample of another batch.
#pragma once

#include <opdex/args/params-Span.h>
#include <opdex/table.h>

#include <atomic>
#include <memory>
#include <unordered_map>

#include "file.h"

namespace opdex::readers {

// Past this many, in the whole process, a file is opened again for each read. Many systems allow 1,024.
constexpr int kMaxKeptFiles = 128;
// A span up to this size is read whole when it is first looked at.
constexpr int64 kSmallSpanBytes = 16 << 10;
// Opening a file takes about as long as copying this many bytes.
constexpr int64 kOpenCost = 32 << 10;

// A file that stays open, if it may, until the last sample that lies in it is done.
class SharedFile {
 public:
  SharedFile(std::string path, const FileVersion& version) : path_(std::move(path)), version_(version) {}
  ~SharedFile() { kept_count_ -= bool(kept_); }

  void add_user() { ++users_; }

  void drop_user() {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (--users_ <= 0 && kept_) --kept_count_, kept_.reset();
  }

  std::shared_ptr<const File> open() {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (kept_) return kept_;
    auto file = std::make_shared<const File>(path_, version_);
    version_ = file->version();
    if (kept_count_++ < kMaxKeptFiles) return kept_ = file;
    --kept_count_;
    return file;
  }

 private:
  static inline std::atomic<int> kept_count_ = 0;
  const std::string path_;
  FileVersion version_;
  int users_ = 0;
  std::mutex mutex_;
  std::shared_ptr<const File> kept_;
};

// Different spans may be read on different threads, without the GIL.
class HeldSpans {
 public:
  // Relative paths start at `folder`. `versions` has a row for each path, or none.
  HeldSpans(const py::sequence& paths, const py::str& folder, Table<FileVersion> versions, Table<params::Span> spans) {
    const std::string prefix = encoded(folder);
    spans_.reserve(spans.size());
    files_.reserve(spans.size());
    for (const params::Span& span : spans) {
      auto file = files_.find(span.file);
      if (file == files_.end()) {
        std::string path = encoded(paths[span.file]);
        if (!path.empty() && path[0] != '/') path.insert(0, prefix);
        const FileVersion version = versions.size() ? versions[span.file] : FileVersion{-1, 0, 0, 0};
        file = files_.try_emplace(span.file, std::move(path), version).first;
      }
      file->second.add_user();
      spans_.push_back({&file->second, span.offset, span.size, {}});
    }
  }

  explicit HeldSpans(Batch batch) : batch_(std::move(batch)) {
    for (int64 span = 0; span < batch_.size(); ++span) {
      spans_.push_back({nullptr, 0, batch_.volume(span), {batch_.data(span), size_t(batch_.volume(span))}});
    }
  }

  int64 count() const { return spans_.size(); }
  int64 size(int64 span) const { return spans_[span].size; }
  // The first bytes, as far as they are in memory.
  std::string_view head(int64 span) const { return spans_[span].head; }
  bool is_in_memory(int64 span) const { return int64(head(span).size()) == size(span); }

  // Opens the files, learns the size of each whole one, and reads each span's first `head_bytes`.
  void open(int threads, int64 head_bytes) {
    heads_.reset(new char[count() * kSmallSpanBytes]);
    constexpr int64 kCacheLine = 64;
    std::atomic<int64> used = 0;
    for_each_sample(count(), threads, count() * kOpenCost, [&](int64 number) {
      Held& span = spans_[number];
      const auto file = span.file->open();
      if (span.size < 0) span.size = file->size();
      const bool is_small = span.size <= kSmallSpanBytes;
      const int64 length = is_small ? span.size : lesser(head_bytes, kSmallSpanBytes);
      char* const head = &heads_[used.fetch_add(ceil_div(length, kCacheLine) * kCacheLine)];
      span.head = {head, size_t(length)};
      file->read(span.offset, length, head);
      if (is_small) span.file->drop_user();
    });
  }

  // Sets the row of each span whose file can be opened.
  void versions(FileVersion* rows, int threads) const {
    for_each_sample(count(), threads, count() * kOpenCost, [&](int64 span) {
      try {
        rows[span] = spans_[span].file->open()->version();
      } catch (const std::exception&) {
        // Whoever reads the file will be told why it fails.
      }
      spans_[span].file->drop_user();
    });
  }

  void read(int64 span, int64 offset, int64 count, char* target) const {
    if (count == 0) return;
    if (is_in_memory(span)) return void(std::memcpy(target, head(span).data() + offset, count));
    spans_[span].file->open()->read(spans_[span].offset + offset, count, target);
  }

  // Lets go of the span's file. Reading it again would open it again.
  void finish(int64 span) const {
    if (!is_in_memory(span)) spans_[span].file->drop_user();
  }

  // What it costs to read `bytes` in all.
  int64 cost(int64 bytes) const {
    for (int64 span = 0; span < count(); ++span) bytes += is_in_memory(span) ? 0 : kOpenCost / 4;
    return bytes;
  }

  std::vector<int64> sizes() const {
    std::vector<int64> all(count());
    for (int64 span = 0; span < count(); ++span) all[span] = size(span);
    return all;
  }

 private:
  struct Held {
    SharedFile* file;
    int64 offset, size;
    std::string_view head;
  };

  static std::string encoded(const py::object& path) {
    const auto bytes = py::reinterpret_steal<py::object>(PyUnicode_EncodeFSDefault(path.ptr()));
    if (!bytes) throw py::error_already_set();
    return {PyBytes_AS_STRING(bytes.ptr()), size_t(PyBytes_GET_SIZE(bytes.ptr()))};
  }

  Batch batch_;
  std::unordered_map<int64, SharedFile> files_;
  std::vector<Held> spans_;
  std::unique_ptr<char[]> heads_;
};

inline Batch read_spans(const py::sequence& paths, const py::str& folder, Table<FileVersion> versions,
                        Table<params::Span> rows, int threads) {
  HeldSpans spans(paths, folder, versions, rows);
  if (std::any_of(rows.begin(), rows.end(), [](const auto& row) { return row.size < 0; })) spans.open(threads, 0);
  Batch batch = Batch::empty(spans.count(), spans.sizes().data(), 1, DType::uint8, false);
  for_each_sample(spans.count(), threads, spans.cost(batch.bytes()), [&](int64 span) {
    spans.read(span, 0, spans.size(span), batch.data(span));
    spans.finish(span);
  });
  return batch;
}

}  // namespace opdex::readers
