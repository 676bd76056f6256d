#include "convert.h"

#include "../vectors.h"
#include "job.h"

#include <tuple>

namespace opdex {
namespace {

using Types = std::tuple<OPDEX_ELEMENT_TYPES>;
constexpr size_t kTypes = std::tuple_size_v<Types>;

template <class In, class Out>
void convert_each(const char* __restrict source, char* __restrict target, int64 count) {
  // A file may hold any byte for true.
  using Stored = std::conditional_t<kSame<In, bool>, uint8, In>;
  for (int64 place = 0; place < count; ++place)
    store(target + place * sizeof(Out), cast_element<Out>(In(load<Stored>(source + place * sizeof(In)))));
}

template <size_t Size>
void copy(const char* source, char* target, int64 count) {
  std::memcpy(target, source, count * Size);
}

// Only the pairs that data is commonly cast between are compiled for each width.
template <class T>
constexpr bool kIsUsual = kSame<T, uint8> || kSame<T, int16> || kSame<T, int32> || kSame<T, int64> || kIsFloat<T>;
template <class In, class Out>
constexpr bool kIsCommon =
    (kIsUsual<In> && (kIsUsual<Out> || kSame<Out, bool>)) || kSame<In, float> || kSame<Out, float>;

template <class In, class Out>
void convert_quickly(const char* source, char* target, int64 count) {
  vectorized([=](auto) { convert_each<In, Out>(source, target, count); });
}

// For the pairs whose instructions the compiler does not find.
template <class In, class Out>
void convert_in_vectors(const char* source, char* target, int64 count) {
  vectorized([=](auto lanes) {
    using Stored = Vector<std::conditional_t<kSame<In, float>, float, uint16>, lanes()>;
    constexpr int parts = kSame<Out, uint8> ? 4 : 1;
    if (count < parts * lanes) return convert_each<In, Out>(source, target, count);
    each_overlapping(count, parts * lanes, [=](int64 first) {
      Stored values[parts];
      for (int part = 0; part < parts; ++part)
        values[part] = load<Stored>(source + (first + part * lanes) * sizeof(In));
      if constexpr (kSame<Out, uint8>) {
        store(target + first, narrowed(values));
      } else {
        store(target + first * sizeof(Out), halves_converted(values[0]));
      }
    });
  });
}

void doubles_on_way_to_half(const char* source, char* target, int64 count) {
  vectorized([=](auto) {
    for (int64 place = 0; place < count; ++place)
      store(target + place * 4, detail::on_way_to_half(load<double>(source + place * 8)));
  });
}

// To or from float16, by way of float and the instructions for that.
template <class In, class Out>
void convert_through_float(const char* source, char* target, int64 count) {
  constexpr int64 kPiece = 1024;
  alignas(64) char floats[kPiece * sizeof(float)];
  static const Converter there = kSame<In, double> ? doubles_on_way_to_half : converter(dtype_of<In>(), DType::float32),
                         back = converter(DType::float32, dtype_of<Out>());
  for (int64 done = 0; done < count; done += kPiece) {
    there(source + done * sizeof(In), floats, lesser(kPiece, count - done));
    back(floats, target + done * sizeof(Out), lesser(kPiece, count - done));
  }
}

template <class In, class Out>
Converter choose() {
  constexpr bool has_half = kSame<In, float16> || kSame<Out, float16>;
  // clang-format off
  if constexpr (kSame<In, Out>) return copy<sizeof(In)>;
  else if constexpr (kIsComplex<Out>) return convert_each<In, Out>;
  else if constexpr (kIsComplex<In>) return nullptr;
  else if constexpr (has_half && !kSame<In, float> && !kSame<Out, float>) return convert_through_float<In, Out>;
  else if constexpr (has_half || (kSame<In, float> && kSame<Out, uint8>)) return convert_in_vectors<In, Out>;
  else if constexpr (kIsCommon<In, Out>) return convert_quickly<In, Out>;
  else return convert_each<In, Out>;
  // clang-format on
}

template <size_t... Pairs>
Converter look_up(size_t pair, std::index_sequence<Pairs...>) {
  static const Converter table[] = {
      choose<std::tuple_element_t<Pairs / kTypes, Types>, std::tuple_element_t<Pairs % kTypes, Types>>()...};
  return table[pair];
}

template <class Word>
OPDEX_VECTORIZED void swap_words(char* data, int64 count) {
  for (int64 place = 0; place < count; ++place) {
    const Word word = load<Word>(data + place * sizeof word);
    store(data + place * sizeof word, Word(sizeof word == 2   ? __builtin_bswap16(word)
                                           : sizeof word == 4 ? __builtin_bswap32(word)
                                                              : __builtin_bswap64(word)));
  }
}

}  // namespace

Converter converter(DType from, DType to) {
  const Converter found = look_up(size_t(from) * kTypes + size_t(to), std::make_index_sequence<kTypes * kTypes>());
  if (!found) fail(name_of(from), " cannot become ", name_of(to), ": the imaginary parts would be lost.");
  return found;
}

void swap_bytes(char* data, DType dtype, int64 count) {
  const int parts = is_complex(dtype) ? 2 : 1, size = size_of(dtype) / parts;
  if (size == 2) swap_words<uint16>(data, count * parts);
  if (size == 4) swap_words<uint32>(data, count * parts);
  if (size == 8) swap_words<uint64>(data, count * parts);
}

}  // namespace opdex
