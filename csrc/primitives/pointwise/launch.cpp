#include <algorithm>

#include "../move/move.h"
#include "pointwise.h"
#include "walks.h"

namespace opdex {

py::tuple prepare_evaluation(const Batch& output, const py::list& objects, Table<Instruction> program,
                             Table<int64> shapes) {
  const std::vector<Batch> operands = to_batches(objects);
  Walks walks(output, operands, shapes, true);
  std::vector<char> constants;
  std::vector<int64> is_constant;
  for (size_t array = 0; array < operands.size(); ++array) {
    const Batch& operand = operands[array];
    is_constant.push_back(!operand.on_gpu());
    if (operand.on_gpu()) continue;
    if (!operand.is_dense()) fail_usage("a plan on the GPU reads a batch that is on the CPU.");
    for (size_t index = array; index < walks.addresses.size(); index += walks.arrays)
      walks.addresses[index] = reinterpret_cast<char*>(walks.addresses[index] - operand.data(0) + constants.size());
    constants.insert(constants.end(), operand.data(0), operand.data(0) + operand.bytes());
    constants.resize(ceil_div(constants.size(), sizeof(complex128)) * sizeof(complex128));
  }
  int64 most = 0, threads = 0;
  for (Walk& walk : walks.walks) {
    const auto axis = [&](int64 number) { return walks.words.begin() + walk.first_word + number * walks.pitch; };
    const auto is_reduced = [&](int64 number) { return axis(number)[walks.arrays] == 0; };
    walk.is_reduced_inside = is_reduced(walk.ndim - 1);
    for (int64 number = walk.ndim - 1, end = walk.ndim; number >= 0; --number) {
      if (!is_reduced(number)) continue;
      walk.population *= axis(number)[0];
      std::rotate(axis(number), axis(number + 1), axis(end--));
    }
    most = greater(most, walk.volume);
    if (walk.volume == 0) continue;
    const int64 reducing = walk.volume / walk.population * ceil_div(walk.population, kReducedPerThread);
    threads = greater(threads, program.end()[-1].accumulates ? reducing : ceil_div(walk.volume, kPointwisePerThread));
  }
  int64 reach = most;
  for (const Batch& operand : operands) reach = greater(reach, operand.on_gpu() ? 0 : operand.bytes());
  py::dict variant;
  variant["Arrays"] = walks.arrays;
  variant["Index"] = to_python(reach * int64(sizeof(complex128)) > kHighest<int32> ? DType::uint64 : DType::uint32);
  return py::make_tuple(blocks_for(ceil_div(threads, kMoveThreads), walks.walks.size()), walks.walks.size(), variant,
                        to_bytes(walks.walks), to_bytes(walks.words), to_bytes(walks.addresses), to_bytes(is_constant),
                        to_bytes(constants), walks.walks.size());
}

}  // namespace opdex
