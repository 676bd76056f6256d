// The primitives that plans are made of, as opdex.runtime.kernel launches them.
#include <opdex/args/params-Padding.h>
#include <opdex/args/params-Stretch.h>
#include <opdex/table.h>

#include "images/launch.h"
#include "move/launch.h"
#include "pointwise/pointwise.h"

namespace opdex {
namespace {

using params::Padding;
using params::Stretch;

// `stretches` has a row for each source and sample. `fills` has a row for each sample, or one for all.
MovePlan addressed(const Batch& output, const py::list& objects, Table<Stretch> stretches, Padding padding,
                   Table<double> fills) {
  const std::vector<Batch> sources = to_batches(objects);
  MovePlan plan(output.dtype());
  plan.moves.reserve(output.size() * sources.size());
  View stored, view;
  view.axes.resize(output.ndim());
  for (int64 sample = 0; sample < output.size(); ++sample) {
    const double* fill = &fills[sample % fills.shape(0) * fills.shape(1)];
    view.fills.assign(fill, fill + fills.shape(1));
    for (size_t number = 0; number < sources.size(); ++number) {
      const Batch& source = sources[number];
      const int64 index = source.size() == 1 ? 0 : sample;
      stored.reset(source.data(index), source.dtype(), source.shape(index), source.ndim());
      view.move = stored.move, view.move.border = padding.border, view.move.fill_axis = padding.fill_axis;
      const Stretch* own = &stretches[(number * output.size() + sample) * output.ndim()];
      for (int axis = 0; axis < output.ndim(); ++axis) {
        view.axes[axis] = own[axis].source_axis < 0 ? MoveAxis{1, 0, 1} : stored.axes[own[axis].source_axis];
        if (own[axis].is_reversed) view.reverse(axis);
        view.axes[axis].start = own[axis].start, view.axes[axis].extent = own[axis].extent;
      }
      view.aim(output.data(sample), output.dtype(), output.shape(sample));
      for (int axis = 0; axis < output.ndim(); ++axis)
        view.move.target += own[axis].target_start * view.axes[axis].target_stride;
      plan.add(view);
    }
  }
  return plan;
}

void move(int threads, const Batch& output, const py::list& sources, Table<Stretch> stretches, Table<Padding> padding,
          Table<double> fills) {
  const MovePlan plan = addressed(output, sources, stretches, padding[0], fills);
  const int64 count = plan.moves.size(), joined = sources.size(), groups = ceil_div(count, joined);
  if (count == 0) return;
  // Few large moves are cut up, so that every thread has work. Those of a join may share cache lines of the target, so
  // they always are, and take turns.
  const int64 most = joined > 1 ? kHighest<int64> : ceil_div(4 * threads, count);
  const int64 parts = std::clamp<int64>(plan.bytes / groups / (4 * kInlineBytes), 1, most);
  parallel_for(groups * parts, threads, plan.bytes, [&](int64 task) {
    for (int64 first = task / parts * joined, place = first; place < lesser(first + joined, count); ++place)
      plan.run(place, task % parts, parts);
  });
}

py::tuple prepare_move(const Batch& output, const py::list& sources, Table<Stretch> stretches, Table<Padding> padding,
                       Table<double> fills) {
  MovePlan plan = addressed(output, sources, stretches, padding[0], fills);
  return prepared(plan);
}

}  // namespace
}  // namespace opdex

OPDEX_MODULE(primitives, module) {
  module.attr("BLOCK_THREADS") = opdex::kMoveThreads;
  module.def("move", &opdex::move);
  module.def("prepare_move", &opdex::prepare_move);
  module.def("evaluate", &opdex::evaluate);
  module.def("prepare_evaluation", &opdex::prepare_evaluation);
  using namespace opdex::images;
  module.def("convert_pixels", on_stripes(convert_pixels));
  module.def("resample", on_stripes(resample));
  module.def("filter", on_stripes(filter));
  module.def("mix_colors", on_stripes(mix_colors));
  module.def("warp", on_stripes(warp));
  module.def("remap", on_stripes(remap));
  module.def("prepare_images", &prepare);
}
