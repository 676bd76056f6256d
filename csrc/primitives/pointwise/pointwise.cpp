#include "pointwise.h"

#include <functional>
#include <memory>
#include <numeric>

#include "../move/convert.h"
#include "../move/shuffle.h"
#include "../vectors.h"
#include "loops.h"
#include "walks.h"

namespace opdex {
namespace {

// The result of one instruction for one block. Those of a whole expression stay in the cache.
constexpr int64 kRegisterBytes = 8192, kLeastBlock = 512, kDirectBlock = 1 << 16, kCacheLine = 64;
// A sum's block does not depend on the rest of its expression, or else its rounding would.
constexpr int64 kSumBlock = 2048, kFoldedBlock = 384, kShortRun = 32;

struct DivisionByZero : std::invalid_argument {
  DivisionByZero() : invalid_argument("an integer is divided by 0, in // or %.") {}
};

// Runs a program block by block. A block is some steps along one axis, with all of the axes after it.
// What is the same as in the block before, such as a mean for each channel, is not computed again.
class Evaluator {
 public:
  Evaluator(const Walks& walks, Table<Instruction> program) : walks_(walks), last_(program.end()[-1]) {
    int64 widest = 1;
    for (const Instruction& instruction : program) {
      if (!instruction.accumulates) widest = greater<int64>(widest, size_of(instruction.dtype));
    }
    block_ = is_sum_ ? kSumBlock : greater(kLeastBlock, kRegisterBytes / widest);
    const int64 bytes = block_ * greater<int64>(widest, size_of(last_.dtype)) + kCacheLine;
    memory_.reset(new char[(program.size() + 3) * bytes]);
    char* memory = memory_.get() + -reinterpret_cast<uint64>(memory_.get()) % kCacheLine;
    steps_.reserve(program.size());
    for (const Instruction& instruction : program) {
      Step step{instruction, size_of(instruction.dtype), memory + steps_.size() * bytes};
      if (instruction.function == Function::convert || instruction.function == Function::reinterpret) {
        const bool converts = instruction.function == Function::convert;
        step.convert = converter(converts ? program[instruction.first].dtype : instruction.dtype, instruction.dtype);
      } else if (instruction.function != Function::load) {
        step.loop = loop_of(instruction.function, program[instruction.second].dtype);
        step.divides_integers =
            (instruction.function == Function::divide || instruction.function == Function::remainder) &&
            try_types<int8, int16, int32, int64, uint8, uint16, uint32, uint64>(instruction.dtype, [](auto) {});
      }
      steps_.push_back(step);
    }
    find_chains();
    if (!last_.accumulates) return;
    widened_ = memory + program.size() * bytes, transposed_ = widened_ + bytes;
    values_ = centers_ = &steps_[last_.first], partial_ = values_->instruction.dtype;
    if (is_sum_) take_over_terms();
    steps_.back().size = size_of(partial_);
    if (partial_ != last_.dtype) steps_.back().convert = converter(partial_, last_.dtype);
    fold_ = loop_of(last_.function, partial_), combine_ = loop_of(last_.function, last_.dtype);
  }

  // Evaluates one of `parts` parts of a walk.
  void run(int64 number, int64 part, int64 parts) {
    const Walk& walk = walks_.walks[number];
    if (walk.volume == 0) return;
    axes_ = &walks_.words[walk.first_word], ndim_ = walk.ndim;
    // A plain copy, cast or fill needs no register, and a long memcpy is quicker than several short ones.
    const bool is_plain = steps_.size() == 2 && !last_.accumulates && ndim_ == 1;
    is_fill_ = is_plain && stride(0, 0) == 0 && last_.function == Function::convert &&
               last_.dtype == steps_[0].instruction.dtype;
    const bool is_direct = is_fill_ || (is_plain && stride(0, 0) != 0);
    const auto is_reduced = [&](int64 axis) { return last_.accumulates && stride(axis, walks_.arrays - 1) == 0; };
    // A block is folded for each place of the output, which takes longer than adding it to another.
    const auto block_along = [&](int64 axis) {
      return is_sum_ && axis && is_reduced(axis) && !is_reduced(axis - 1) ? kFoldedBlock : block_;
    };
    int64 inner = 1;
    for (split_ = ndim_ - 1; split_ > 0 && inner * extent(split_) <= block_along(split_); --split_)
      inner *= extent(split_);
    // Whole vectors in a block leave its loops no remainder.
    const int64 most = is_direct ? kDirectBlock : greater<int64>(1, block_along(split_) / inner);
    const int64 step = most >= 64 ? most / 32 * 32 : most;
    for (Step& one : steps_) {
      const Instruction& own = one.instruction;
      if (own.function == Function::load) {
        begin_loading(one);
      } else {
        one.is_scalar = steps_[own.first].is_scalar && steps_[own.second].is_scalar && steps_[own.third].is_scalar;
      }
    }
    // Blocks that go to the same place of the output follow each other.
    order_.resize(split_ + 1), places_.assign(split_ + 1, 0);
    std::iota(order_.begin(), order_.end(), 0);
    if (last_.accumulates) std::stable_partition(order_.begin(), order_.end(), std::not_fn(is_reduced));
    line_.assign(&walks_.addresses[number * walks_.arrays], &walks_.addresses[number * walks_.arrays] + walks_.arrays);
    const int64 blocks = walk.volume / inner / extent(split_) * ceil_div(extent(split_), step);
    for (int64 block = blocks * part / parts, ahead = block, end = blocks * (part + 1) / parts; block < end; ++block) {
      advance(std::exchange(ahead, 1), step);
      const int64 length = lesser(step, extent(split_) - places_[split_]);
      run_block(length, length * inner);
    }
    flush();
    if (walks_.streams) finish_streaming();
  }

 private:
  struct Step {
    const Instruction& instruction;
    int size;
    char* memory;
    Loop loop = nullptr;
    Converter convert = nullptr;
    const char *result = memory, *source = nullptr;
    // How many elements of the result hold, and whether they have changed in this block.
    int64 valid = 0;
    int uses = 0;
    bool is_new = true, is_contiguous = false, is_scalar = false, divides_integers = false;
    // Whether it is a link of a chain, and whether a later step does its work.
    bool is_link = false, is_continued = false;
  };

  void find_chains() {
    for (Step& step : steps_) {
      const Instruction& own = step.instruction;
      if (own.function == Function::load) continue;
      for (const int32 operand : {own.first, own.second, own.third}) ++steps_[operand].uses;
      step.is_link = own.dtype == DType::float32 && own.function >= Function::add && own.function <= Function::divide;
      step.is_link |= own.dtype == DType::float32 && own.function == Function::convert &&
                      steps_[own.first].instruction.dtype == DType::uint8;
    }
    for (const Step& step : steps_) {
      const int32 first = step.instruction.first;
      if (step.is_link && steps_[first].is_link && steps_[first].uses == 1) steps_[first].is_continued = true;
    }
  }

  // A sum takes over the steps that widen its values and make terms of them, where it has a loop for that.
  void take_over_terms() {
    const auto operand_if = [&](bool condition, Step* step) {
      return condition ? &steps_[step->instruction.first] : step;
    };
    const Instruction& term = values_->instruction;
    const bool squares = term.function == Function::multiply && term.first == term.second;
    Step* base = operand_if(squares, values_);
    const bool has_centers = squares && base->instruction.function == Function::subtract;
    Step* wide = operand_if(has_centers, base);
    if (wide->instruction.function != Function::convert || (has_centers && wide->uses > 1)) return;
    Step* narrow = &steps_[wide->instruction.first];
    const Adder adder = widening_adder(narrow->instruction.dtype, Terms(squares + has_centers));
    // A cast to an integer type may round or saturate.
    const bool keeps_values = last_.dtype == DType::float64 ||
                              (adder.sums == DType::int32 && (last_.dtype == DType::int64 || narrow->size == 1));
    if (!adder.loop || !keeps_values) return;
    values_->is_continued = base->is_continued = wide->is_continued = true;
    values_ = narrow, centers_ = has_centers ? &steps_[base->instruction.second] : narrow;
    steps_.back().loop = adder.loop, partial_ = adder.sums;
  }

  // Moves on by some blocks, which take `step` places of the split axis each.
  void advance(int64 blocks, int64 step) {
    for (auto axis = order_.rbegin(); blocks && axis != order_.rend(); ++axis) {
      const int64 unit = *axis == split_ ? step : 1;
      int64 place = places_[*axis] + std::exchange(blocks, 0) * unit;
      if (place >= extent(*axis)) {
        const int64 period = ceil_div(extent(*axis), unit) * unit;
        blocks = place / period, place %= period;
      }
      for (int64 array = 0; array < walks_.arrays; ++array)
        line_[array] += (place - places_[*axis]) * stride(*axis, array);
      places_[*axis] = place;
    }
  }

  // Adds the links that end in a step, and returns what the first of them starts from.
  const Step& collect_links(const Step& step) {
    const Step &a = steps_[step.instruction.first], &b = steps_[step.instruction.second];
    const Step& start = a.is_continued ? collect_links(a) : a;
    if (!step.convert)
      links_.emplace_back() = {step.instruction.function, reinterpret_cast<const float*>(b.result), b.is_scalar};
    return start;
  }

  int64 extent(int64 axis) const { return axes_[axis * walks_.pitch]; }
  int64 stride(int64 axis, int64 array) const { return axes_[axis * walks_.pitch + 1 + array]; }

  void begin_loading(Step& step) const {
    bool is_scalar = true;
    step.is_contiguous = true;
    for (int64 axis = ndim_ - 1, bytes = step.size; axis >= split_; bytes *= extent(axis--)) {
      step.is_contiguous &= stride(axis, step.instruction.first) == bytes;
      is_scalar &= stride(axis, step.instruction.first) == 0;
    }
    if (!is_scalar || !step.is_scalar) step.valid = 0;
    step.is_scalar = is_scalar;
  }

  void run_block(int64 length, int64 count) {
    if (is_fill_) return repeat_each(line_[0], line_[1], 1, count, steps_[0].size);
    for (Step& step : steps_) {
      const Instruction& own = step.instruction;
      if (own.function == Function::load) {
        const char* source = line_[own.first];
        step.is_new = count > step.valid || (source != step.source && !repeats(step, source, length));
        if (!step.is_new) continue;
        step.source = source, step.valid = count, step.result = step.is_contiguous ? source : step.memory;
        if (!step.is_contiguous) gather(step, split_, source, step.memory, length);
        continue;
      }
      const Step &a = steps_[own.first], &b = steps_[own.second], &c = steps_[own.third];
      if (own.accumulates) return accumulate(line_.back(), length, count);
      if (!(step.is_new = a.is_new || b.is_new || c.is_new || count > step.valid || &own == &last_)) continue;
      char* target = &own == &last_ ? line_.back() : step.memory;
      step.valid = count;
      if (step.is_continued) continue;
      if (step.divides_integers && has_zero(b.result, count, b.size)) throw DivisionByZero();
      if (!step.is_link) {
        step.loop ? step.loop(a.result, b.result, c.result, target, count) : step.convert(a.result, target, count);
      } else {
        links_.clear();
        const Step& start = collect_links(step);
        float* floats = reinterpret_cast<float*>(target);
        const bool streams = walks_.streams && &own == &last_;
        start.size == 1 ? apply_chain(reinterpret_cast<const uint8*>(start.result), links_, floats, count, streams)
                        : apply_chain(reinterpret_cast<const float*>(start.result), links_, floats, count, streams);
      }
    }
  }

  // Tells whether an operand that broadcasts has the values that it had, as the flags of a mask's rows mostly do.
  bool repeats(const Step& step, const char* source, int64 length) const {
    const int64 bytes = length * stride(split_, step.instruction.first);
    return !step.is_contiguous && bytes && std::memcmp(source, step.source, bytes) == 0;
  }

  // Writes out an operand that broadcasts, for `length` steps along an axis. Returns where it has ended.
  char* gather(const Step& step, int64 axis, const char* source, char* target, int64 length) const {
    const int64 array = step.instruction.first, own = stride(axis, array);
    int64 inner = 1;
    bool varies_inside = false;
    for (int64 later = axis + 1; later < ndim_; ++later)
      inner *= extent(later), varies_inside |= stride(later, array) != 0;
    if (!varies_inside) {
      const int64 count = own ? length : 1, times = own ? inner : length * inner;
      times == 1 ? void(std::memcpy(target, source, count * step.size))
                 : repeat_each(source, target, count, times, step.size);
      return target + count * times * step.size;
    }
    char* end = target;
    for (int64 index = 0; index < (own ? length : 1); ++index)
      end = gather(step, axis + 1, source + index * own, end, extent(axis + 1));
    const int64 total = (end - target) * (own ? 1 : length);
    repeat_bytes(target, end - target, total);
    return target + total;
  }

  // Blocks that go to the same place of the output are first combined with each other, element by element and in a
  // type that may be narrower than the output's.
  void accumulate(char* target, int64 length, int64 count) {
    Step& sums = steps_.back();
    const bool is_full = partial_ == DType::int32 && (pending_terms_ += count) > kMostIntegerTerms;
    if (target != pending_ || count > sums.valid || is_full) {
      flush();
      pending_ = target, pending_length_ = length, pending_terms_ = sums.valid = count;
      if (last_.function != Function::add) return void(std::memcpy(sums.memory, values_->result, count * sums.size));
      std::memset(sums.memory, 0, count * sums.size);
    }
    sums.loop(sums.memory, values_->result, centers_->result, sums.memory, count);
  }

  void flush() {
    if (pending_) scatter(split_, steps_.back().memory, std::exchange(pending_, nullptr), pending_length_);
  }

  // Combines rows into the first. Each step halves them, so it is one long loop however short a row is.
  void fold_rows(char* values, int64 rows, int64 width) const {
    for (int64 half = int64(1) << (63 - __builtin_clzll(rows)); half; rows = half, half /= 2)
      fold_(values, values + half * width * steps_.back().size, nullptr, values, (rows - half) * width);
  }

  // Combines `length` steps along an axis with the output, and overwrites them on the way.
  void scatter(int64 axis, char* values, char* target, int64 length) const {
    const Step& sums = steps_.back();
    const int64 array = walks_.arrays - 1, own = stride(axis, array);
    int64 inner = 1, kept = 1;
    for (int64 later = axis + 1; later < ndim_; ++later)
      inner *= extent(later), kept *= stride(later, array) ? extent(later) : 1;
    if (!own) fold_rows(values, std::exchange(length, 1), inner);
    if (kept == 1 && inner > 1 && inner <= kShortRun) {
      transpose_items({values, inner * sums.size}, transposed_, length * sums.size, inner, length, sums.size);
      fold_rows(values = transposed_, inner, length);
    } else if (kept != inner) {
      for (int64 index = 0; index < length; ++index)
        scatter(axis + 1, values + index * inner * sums.size, target + index * own, extent(axis + 1));
      return;
    }
    if (sums.convert) sums.convert(values, widened_, length * kept);
    combine_(target, sums.convert ? widened_ : values, nullptr, target, length * kept);
  }

  const Walks& walks_;
  const Instruction& last_;
  const bool is_sum_ = last_.accumulates && last_.function == Function::add;
  std::vector<Step> steps_;
  std::unique_ptr<char[]> memory_;
  int64 block_, ndim_ = 0, split_ = 0;
  const int64* axes_ = nullptr;
  // The axes up to the split one from the outermost loop to the innermost, the block's place on each, and its
  // addresses.
  std::vector<int64> order_, places_;
  std::vector<char*> line_;
  std::vector<Link> links_;
  // For a reduction.
  Step *values_ = nullptr, *centers_ = nullptr;
  DType partial_;
  Loop fold_ = nullptr, combine_ = nullptr;
  char *pending_ = nullptr, *widened_ = nullptr, *transposed_ = nullptr;
  int64 pending_length_ = 0, pending_terms_ = 0;
  bool is_fill_ = false;
};

}  // namespace

void evaluate(int threads, const Batch& output, const py::list& operands, Table<Instruction> program,
              Table<int64> shapes) {
  // The order of a sum follows from the shapes alone, so that neither threads nor fusion change how it rounds.
  const bool is_reduction = program.end()[-1].accumulates;
  const std::vector<Batch> batches = to_batches(operands);
  const Walks walks(output, batches, shapes, !is_reduction);
  int64 cost = 0;
  for (const Walk& walk : walks.walks) cost += walk.volume * (program.size() + size_of(output.dtype()));
  const int64 count = walks.walks.size(),
              wanted = std::clamp<int64>(cost / kInlineBytes, 1, threads > 1 ? 16 * threads : 1);
  const int64 parts = is_reduction ? 1 : ceil_div(wanted, count), tasks = lesser(wanted, count * parts);
  try {
    parallel_for(tasks, threads, cost, [&](int64 task) {
      Evaluator evaluator(walks, program);
      for (int64 piece = count * parts * task / tasks; piece < count * parts * (task + 1) / tasks; ++piece)
        evaluator.run(piece / parts, piece % parts, parts);
    });
  } catch (const DivisionByZero&) {
    // A walk may cover many samples, so those to blame are found one by one.
    const Walks singles(output, batches, shapes, false);
    for_each_sample(output.size(), threads, cost, [&](int64 sample) { Evaluator(singles, program).run(sample, 0, 1); });
    throw;
  }
}

}  // namespace opdex
