// Reading files with pread. A mapped file that shrinks would kill the process, so none is mapped.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <string>
#include <system_error>

#include "bytes.h"

namespace opdex::readers {

constexpr int64 kUnknownSize = -1;

class File {
 public:
  // Refuses a file whose size is no longer `known_size`: what was learnt from it would not hold.
  explicit File(const std::string& path, int64 known_size = kUnknownSize) : descriptor_(path) {
    struct stat status;
    if (fstat(descriptor_.number, &status) != 0) fail_to("read");
    if (!S_ISREG(status.st_mode)) fail(S_ISDIR(status.st_mode) ? "it is a folder." : "it is not a regular file.");
    size_ = status.st_size;
    if (known_size != kUnknownSize && size_ != known_size) {
      fail("the file has changed while it was being read: it had ", known_size, " bytes, and now has ", size_, ".");
    }
  }

  int64 size() const { return size_; }

  void read(int64 offset, int64 count, char* target) const {
    // Some systems refuse a single read of 2 GiB.
    constexpr int64 kLargestRead = 1 << 30;
    while (count > 0) {
      const ssize_t got = pread(descriptor_.number, target, std::min(count, kLargestRead), offset);
      if (got < 0 && errno == EINTR) continue;
      if (got < 0) fail_to("read");
      if (got == 0) fail("the file has shrunk while it was being read: it ends before byte ", offset + count, ".");
      offset += got;
      target += got;
      count -= got;
    }
  }

 private:
  [[noreturn]] static void fail_to(const char* action) {
    fail("cannot ", action, " the file: ", std::generic_category().message(errno), ".");
  }

  struct Descriptor {
    explicit Descriptor(const std::string& path) {
      if (path.find('\0') != path.npos) fail("the path holds a zero byte.");
      // Without O_NONBLOCK, opening a named pipe would wait for ever.
      do number = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
      while (number < 0 && errno == EINTR);
      if (number < 0) fail_to("open");
    }
    Descriptor(const Descriptor&) = delete;
    ~Descriptor() { close(number); }
    int number;
  };

  Descriptor descriptor_;
  int64 size_ = 0;
};

}  // namespace opdex::readers
