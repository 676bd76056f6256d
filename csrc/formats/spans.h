// The stored bytes of each sample of a batch: a span of a local file, or a sample of another batch.
#pragma once

#include <opdex/args/params-Span.h>
#include <opdex/table.h>

#include <atomic>
#include <memory>
#include <numeric>
#include <unordered_map>

#include "conversions.h"
#include "file.h"

namespace opdex::readers {

// Past this many, in the whole process, a file is opened again for each read. Many systems allow 1,024.
constexpr int kMaxKeptFiles = 128;
// A span up to this size is read whole when it is first looked at.
constexpr int64 kSmallSpanBytes = 16 << 10;
// Opening a file takes about as long as copying this many bytes.
constexpr int64 kOpenCost = 32 << 10;
// A request to the system takes about as long as copying this many bytes, so shorter gaps are read along.
constexpr int64 kReadCost = 4096;
constexpr int64 kScratchBytes = 1 << 20;

// Fresh memory costs a page fault for each page, so each thread keeps some.
inline char* scratch() {
  thread_local const std::unique_ptr<char[]> kept(new char[kScratchBytes]);
  return kept.get();
}

// A file that stays open, if it may, until the last sample that lies in it is done.
class SharedFile {
 public:
  SharedFile(std::string path, const FileVersion& version) : path_(std::move(path)), version_(version) {}
  ~SharedFile() { kept_count_ -= bool(kept_); }

  void add_user() { ++users_; }

  void drop_user() {
    if (--users_ > 0) return;
    const std::lock_guard<std::mutex> lock(mutex_);
    if (kept_) --kept_count_, kept_.reset();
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
  std::atomic<int> users_ = 0;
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
        std::string path = encoded(py::object(paths[span.file]));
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
  bool is_in_memory(int64 span) const { return spans_[span].is_in_memory(); }

  // Opens the files, learns the size of each whole one, and reads each span's first `head_bytes`.
  void open(int threads, int64 head_bytes) {
    heads_.reset(new char[count() * kSmallSpanBytes]);
    constexpr int64 kCacheLine = 64;
    std::atomic<int64> used = 0;
    for_each_sample(count(), threads, cost(files_.size() * kOpenCost), [&](int64 number) {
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

  // Reads each span to its target, and lets go of the files. Returns what went wrong for each span, if anything.
  std::vector<std::exception_ptr> read_all(int threads, const std::vector<char*>& targets) const {
    std::vector<const Held*> order(count());
    std::iota(order.begin(), order.end(), spans_.data());
    std::sort(order.begin(), order.end(), [](const Held* one, const Held* other) {
      return one->file == other->file ? one->offset < other->offset : std::less<>()(one->file, other->file);
    });
    std::vector<Run> runs;
    int64 bytes = 0;
    for (const Held* const& span : order) {
      if (runs.empty() || !runs.back().takes(*span)) runs.push_back({&span, &span, span->offset, span->offset});
      runs.back().stop = greater(runs.back().stop, span->offset + span->size), ++runs.back().end;
      bytes += span->size;
    }
    std::vector<std::exception_ptr> faults(count());
    parallel_for(runs.size(), threads, cost(bytes), [&](int64 number) {
      const Run& run = runs[number];
      const auto number_of = [&](const Held* const* span) { return *span - spans_.data(); };
      try {
        if (const int64 first = number_of(run.first); run.end - run.first == 1) {
          read(first, 0, size(first), targets[first]);
        } else {
          spans_[first].file->open()->read(run.start, run.stop - run.start, scratch());
          for (auto span = run.first; span != run.end; ++span) {
            std::copy_n(scratch() + ((*span)->offset - run.start), (*span)->size, targets[number_of(span)]);
          }
        }
      } catch (const std::exception&) {
        for (auto span = run.first; span != run.end; ++span) faults[number_of(span)] = std::current_exception();
      }
      for (auto span = run.first; span != run.end; ++span) finish(number_of(span));
    });
    return faults;
  }

  // What it costs to read `bytes` in all.
  int64 cost(int64 bytes) const {
    const int64 reads = std::count_if(spans_.begin(), spans_.end(), std::not_fn(&Held::is_in_memory));
    // What `open` has just read is still in the cache.
    return !reads && heads_ ? bytes / 4 : bytes + reads * 2 * kReadCost;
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

    bool is_in_memory() const { return int64(head.size()) == size; }
  };

  // Spans that one request reads: a single one, or small ones that lie close together between `start` and `stop`.
  struct Run {
    static constexpr int64 kSmall = 2 * kReadCost, kLongest = 256 << 10;
    const Held *const *first, *const *end;
    int64 start, stop;

    bool takes(const Held& span) const {
      const Held& one = **first;
      return span.file == one.file && !span.is_in_memory() && !one.is_in_memory() && one.size <= kSmall &&
             span.offset + span.size <= lesser(stop + kSmall, start + kLongest);
    }
  };

  Batch batch_;
  std::unordered_map<int64, SharedFile> files_;
  std::vector<Held> spans_;
  std::unique_ptr<char[]> heads_;
};

// Returns a batch for each row of spans. Where there are several rows, the sizes must be known.
inline py::list read_spans(const py::sequence& paths, const py::str& folder, Table<FileVersion> versions,
                           Table<params::Span> table, int64 rows, int threads) {
  HeldSpans spans(paths, folder, versions, table);
  if (std::any_of(table.begin(), table.end(), [](const auto& span) { return span.size < 0; })) spans.open(threads, 0);
  const int64 samples = spans.count() / rows;
  const std::vector<int64> sizes = spans.sizes();
  std::vector<char*> targets;
  py::list batches;
  for (int64 row = 0; row < rows; ++row) {
    const Batch batch = Batch::empty(samples, sizes.data() + row * samples, 1, DType::uint8, false);
    for (int64 sample = 0; sample < samples; ++sample) targets.push_back(batch.data(sample));
    batches.append(batch.object());
  }
  const std::vector<std::exception_ptr> faults = spans.read_all(threads, targets);
  for_each_sample(samples, 1, 0, [&](int64 sample) {
    for (int64 span = sample; span < spans.count(); span += samples) {
      if (faults[span]) std::rethrow_exception(faults[span]);
    }
  });
  return batches;
}

}  // namespace opdex::readers
