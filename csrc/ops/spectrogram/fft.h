// Fourier transforms of several signals at once, one in each lane of a vector.
#pragma once

#include <opdex/args/params-Transform.h>

#include <algorithm>

#include "../../primitives/move/shuffle.h"
#include "../../primitives/vectors.h"

namespace opdex::audio {

using params::Transform;

// A stage's radix is a prime below the number of stages that a plan has room for, or 4.
constexpr int kRadixLimit = std::extent_v<decltype(Transform::radices)>;

template <int Lanes>
struct Complexes {
  Vector<float, Lanes> re, im;

  Complexes operator+(const Complexes& b) const { return {re + b.re, im + b.im}; }
  Complexes operator-(const Complexes& b) const { return {re - b.re, im - b.im}; }
  Complexes operator*(float b) const { return {re * b, im * b}; }
  Complexes operator*(complex64 b) const { return {re * b.real - im * b.imaginary, re * b.imaginary + im * b.real}; }
  Complexes conjugate() const { return {re, -im}; }
  Complexes times_minus_i() const { return {im, -re}; }
};

// Inputs k and radix - k share their cosines and sines, and so do the outputs.
template <class Numbers>
OPDEX_INLINE void odd_butterfly(int radix, const Numbers* in, int64 gap, Numbers* out, const complex64* roots,
                                int64 root_step) {
  Numbers sums[kRadixLimit / 2 + 1], differences[kRadixLimit / 2 + 1];
  out[0] = in[0];
  for (int k = 1; k <= radix / 2; ++k) {
    sums[k] = in[k * gap] + in[(radix - k) * gap];
    differences[k] = in[k * gap] - in[(radix - k) * gap];
    out[0] = out[0] + sums[k];
  }
  for (int j = 1; j <= radix / 2; ++j) {
    Numbers even = in[0], odd = {};
    for (int k = 1, turn = j; k <= radix / 2; ++k, turn += turn + j < radix ? j : j - radix) {
      even = even + sums[k] * roots[turn * root_step].real;
      odd = odd + differences[k] * roots[turn * root_step].imaginary;
    }
    out[j] = even - odd.times_minus_i();
    out[radix - j] = even + odd.times_minus_i();
  }
}

// One stage of a Stockham transform, which needs no bit reversal. `done` is the product of the earlier radices.
template <class Numbers>
OPDEX_INLINE void stage(int radix, int64 size, int64 done, const Numbers* from, Numbers* to, const complex64* roots) {
  const int64 gap = size / radix;
  for (int64 first = 0; first < gap; first += done) {
    for (int64 place = first; place < first + done; ++place) {
      const Numbers* in = from + place;
      Numbers out[kRadixLimit];
      if (radix == 4) {
        const Numbers a = in[0] + in[2 * gap], b = in[0] - in[2 * gap];
        const Numbers c = in[gap] + in[3 * gap], d = (in[gap] - in[3 * gap]).times_minus_i();
        out[0] = a + c, out[1] = b + d, out[2] = a - c, out[3] = b - d;
      } else if (radix == 2) {
        out[0] = in[0] + in[gap], out[1] = in[0] - in[gap];
      } else {
        odd_butterfly(radix, in, gap, out, roots, gap);
      }
      Numbers* target = to + first * (radix - 1) + place;
      target[0] = out[0];
      for (int j = 1; j < radix; ++j) target[j * done] = out[j] * roots[j * first];
    }
  }
}

// Transforms `data`, and returns the buffer that holds the result. Both are overwritten.
template <class Numbers>
Numbers* fft(const Transform& plan, const complex64* factors, Numbers* data, Numbers* spare) {
  const int64 size = plan.padded_size;
  const bool is_convolution = size != plan.size;
  const auto multiply = [&](int64 first_factor, int64 count, bool conjugates) {
    for (int64 at = 0; at < count; ++at)
      data[at] = (conjugates ? data[at].conjugate() : data[at]) * factors[first_factor + at];
  };
  if (is_convolution) multiply(plan.chirp, plan.size, false), std::fill(data + plan.size, data + size, Numbers{});
  // A convolution also takes the inverse transform, which is the forward one between two conjugations.
  for (int round = 0; round < 1 + is_convolution; ++round) {
    const int32* radix = plan.radices;
    for (int64 done = 1; done < size; done *= *radix++, std::swap(data, spare)) {
      const auto run = [&](int known) { stage(known, size, done, data, spare, factors); };
      // With a constant radix, the butterfly unrolls into registers.
      if (!with_size<2, 3, 4, 5>(*radix, run)) run(*radix);
    }
    if (is_convolution) multiply(round ? plan.chirp : plan.chirp_spectrum, round ? plan.size : size, true);
  }
  return data;
}

}  // namespace opdex::audio
