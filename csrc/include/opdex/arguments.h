// What the generated argument structs are made of. All is in words of 8 bytes, the same on the CPU and the GPU.
// Each type is read under a name of its own, so a kernel stops compiling when an argument's type changes.
#pragma once

#include <opdex/base.h>

namespace opdex {

class Bool {
  int64 value_;

 public:
  OPDEX_INLINE bool as_bool() const { return value_ != 0; }
};

class Int {
  int64 value_;

 public:
  OPDEX_INLINE int64 as_int() const { return value_; }
};

class Float {
  double value_;

 public:
  OPDEX_INLINE double as_float() const { return value_; }
};

namespace detail {

// Items that lie at a distance from this object, so that a block of arguments holds no address. A copy would lose
// them: take lists, and the structs that hold one, by reference.
class Span {
  int64 distance_, size_;

 public:
  Span(const Span&) = delete;
  OPDEX_INLINE int64 size() const { return size_; }
  OPDEX_INLINE bool empty() const { return size_ == 0; }

 protected:
  template <class T>
  OPDEX_INLINE const T* items() const {
    return reinterpret_cast<const T*>(reinterpret_cast<int64>(this) + distance_);
  }
};

}  // namespace detail

template <class T>
struct List : detail::Span {
  OPDEX_INLINE const T* begin() const { return items<T>(); }
  OPDEX_INLINE const T* end() const { return begin() + size(); }
  OPDEX_INLINE const T& operator[](int64 place) const { return begin()[place]; }
};

// A string or a path in UTF-8, with a zero at its end.
struct Text : detail::Span {
  OPDEX_INLINE const char* as_text() const { return items<char>(); }
};

// A number, or an array of numbers in C order.
struct Array {
  List<Float> values;
  List<Int> shape;
};

// An argument that may be left out, and has no default.
template <class T>
class Optional {
  int64 given_;
  T value_;

 public:
  OPDEX_INLINE bool has_value() const { return given_ != 0; }
  OPDEX_INLINE const T& operator*() const { return value_; }
  OPDEX_INLINE const T* operator->() const { return &value_; }
};

// An operator's arguments for each sample of a batch.
template <class Args>
class Rows {
 public:
  OPDEX_INLINE const Args& operator[](int64 sample) const {
    return *reinterpret_cast<const Args*>(block_ + block_[kFirstRow] + sample * block_[kRowWords]);
  }
  // For the arguments that cannot differ from sample to sample.
  OPDEX_INLINE const Args* operator->() const { return &(*this)[0]; }
  OPDEX_INLINE bool vary() const { return block_[kRowWords] != 0; }

 protected:
  enum { kFirstRow, kRowWords };
  const int64* block_;
};

}  // namespace opdex
