// From a view of each sample to an operator's output.
#pragma once

#include <opdex/kernel.h>

#include "../moves/move.h"

namespace opdex {

// Carries out a plan on the CPU and returns the output. For the GPU it returns what launching move.cu takes,
// and the inputs, whose memory must not be reused before that.
inline py::object carried_out(const Context& context, MovePlan& plan, const Batch& output, py::handle inputs) {
  const int64 count = plan.moves.size();
  if (count == 0) return output.object();
  if (!output.on_gpu()) {
    // Few large moves are cut up, so that every thread has work.
    const int64 parts =
        std::clamp<int64>(plan.bytes / count / (4 * kInlineBytes), 1, ceil_div(4 * context.threads, count));
    parallel_for(count * parts, context.threads, plan.bytes,
                 [&](int64 task) { plan.run(task / parts, task % parts, parts); });
    return output.object();
  }
  const MoveLaunch launch = plan.prepare_launch();
  py::dict variant;
  // Copies of one size share a kernel.
  const bool is_copy = launch.source_dtype == plan.dtype && !launch.is_mixed && !is_complex(plan.dtype);
  const DType bits = is_copy ? DType(int(DType::uint8) + __builtin_ctz(size_of(plan.dtype))) : plan.dtype;
  variant["In"] = to_python(is_copy || launch.is_mixed ? bits : launch.source_dtype), variant["Out"] = to_python(bits);
  variant["Index"] = to_python(launch.is_wide ? DType::int64 : DType::int32);
  variant["Mixed"] = launch.is_mixed, variant["Swaps"] = launch.swaps || launch.is_mixed;
  variant["Pads"] = launch.pads, variant["Tiles"] = launch.tiles;
  return py::make_tuple(output, inputs, launch.blocks, count, variant, to_bytes(plan.moves), to_bytes(plan.axes),
                        to_bytes(plan.fills));
}

// Makes the output that describe(sample, view) asks for: it gets a plain copy of the sample, and changes it.
template <class Describe>
py::object moved(const Context& context, const Batch& input, int ndim, DType dtype, const std::string& layout,
                 Describe describe) {
  View view;
  const auto look = [&](int64 sample) {
    view.reset(input.data(sample), input.dtype(), input.shape(sample), input.ndim());
    describe(sample, view);
  };
  std::vector<int64> shapes;
  shapes.reserve(context.size * ndim);
  context.plan_each_sample([&](int64 sample) {
    look(sample);
    for (const MoveAxis& axis : view.axes) shapes.push_back(axis.extent);
  });
  const Batch output = Batch::empty(context.size, shapes.data(), ndim, dtype, input.on_gpu(), layout);
  MovePlan plan(dtype);
  plan.moves.reserve(context.size);
  context.plan_each_sample([&](int64 sample) {
    look(sample);
    view.aim(output.data(sample), dtype, output.shape(sample));
    plan.add(view);
  });
  return carried_out(context, plan, output, input.object());
}

}  // namespace opdex
