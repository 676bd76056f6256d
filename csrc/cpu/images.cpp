// Plans the image kernels' jobs. On the CPU it also runs them, and for the GPU it returns them.
#include <opdex/kernel.h>

#include "images/kernels.h"

namespace opdex::images {
namespace {

using Int64s = py::array_t<int64, py::array::c_style | py::array::forcecast>;

// A stripe has about this many pixels, so that threads can share one large image.
constexpr int64 kStripePixels = 1 << 18;

// Gives the view of each sample of a batch.
class Views {
 public:
  explicit Views(const Batch& batch) : batch_(batch) {
    for (const char letter : batch.object().attr(OPDEX_STR("_layout")).cast<std::string>()) {
      axes_.push_back(std::string_view("FDHWC").find(letter));
    }
    if (int(axes_.size()) != batch.ndim() || *std::max_element(axes_.begin(), axes_.end()) >= kAxes) {
      fail_usage("an image needs a layout of the letters F, D, H, W and C.");
    }
  }

  View operator[](int64 sample) const {
    View view{reinterpret_cast<int64>(batch_.data(sample)), {1, 1, 1, 1, 1}, {0, 0, 0, 0, 1}};
    int64 stride = 1;
    for (int place = batch_.ndim(); place--; stride *= batch_.shape(sample)[place]) {
      view.extent[axes_[place]] = batch_.shape(sample)[place];
      view.stride[axes_[place]] = stride;
    }
    return view;
  }

  View as_frames() const {
    View view = (*this)[0];
    view.extent[kFrames] = batch_.size(), view.stride[kFrames] = batch_.volume(0);
    return view;
  }

 private:
  const Batch& batch_;
  std::vector<size_t> axes_;
};

void narrow(View& view, int axis, int64 start, int64 extent, DType dtype) {
  view.address += start * view.stride[axis] * size_of(dtype);
  view.extent[axis] = extent;
}

// What one job covers. A whole batch must be dense, and have no frames: its samples take their place.
enum class Unit { sample, frame, batch };

class Plan {
 public:
  Plan(const Batch& images, const Batch& result, int unit)
      : source_type_(images.dtype()), target_type_(result.dtype()), cost_(images.bytes() + result.bytes()) {
    const Views sources(images), targets(result);
    if (Unit(unit) == Unit::batch) {
      jobs_.push_back({sources.as_frames(), targets.as_frames()});
      return;
    }
    const bool by_frame = Unit(unit) == Unit::frame;
    jobs_.reserve(images.size());
    for (int64 sample = 0; sample < images.size(); ++sample) {
      const Job job{sources[sample], targets[sample]};
      if (!by_frame) jobs_.push_back(job);
      for (int64 frame = 0; by_frame && frame < job.source.extent[kFrames]; ++frame) {
        narrow(jobs_.emplace_back(job).source, kFrames, frame, 1, source_type_);
        narrow(jobs_.back().target, kFrames, frame, 1, target_type_);
      }
    }
  }

  // Makes each job copy a window of its source, which starts at a row of `starts`. What it does not reach is left.
  void crop(const Int64s& starts, const py::array_t<bool>& mirror) {
    for (size_t place = 0; place < jobs_.size(); ++place) {
      auto& [source, target] = jobs_[place];
      for (int column = 0, axis = kChannels - starts.shape(1); axis < kChannels; ++column, ++axis) {
        const int64 start = starts.at(place, column), size = target.extent[axis], first = greater<int64>(start, 0);
        const int64 extent = greater<int64>(0, lesser(start + size, source.extent[axis]) - first);
        const bool is_mirrored = axis == kWidth && mirror.at(place);
        narrow(source, axis, is_mirrored ? first + extent - 1 : first, extent, source_type_);
        narrow(target, axis, is_mirrored ? start + size - first - extent : first - start, extent, target_type_);
        if (is_mirrored) source.stride[axis] *= -1;
      }
      target.extent[kChannels] = source.extent[kChannels];
    }
  }

  void swap_depth_and_height() {
    for (Job& job : jobs_) {
      for (View* view : {&job.source, &job.target}) {
        std::swap(view->extent[kDepth], view->extent[kHeight]);
        std::swap(view->stride[kDepth], view->stride[kHeight]);
      }
    }
  }

  // Returns the jobs, the most rows that one has, and their number of channels or 0 if that varies.
  py::tuple for_gpu() const {
    int64 rows = 0, channels = jobs_.empty() ? 0 : jobs_[0].target.extent[kChannels];
    for (const auto& [source, target] : jobs_) {
      if (!target.is_empty()) rows = greater(rows, target.planes() * target.extent[kHeight]);
      if (target.extent[kChannels] != channels) channels = 0;
    }
    return py::make_tuple(to_bytes(jobs_), jobs_.size(), rows, channels);
  }

  // Calls function(stripe, number of its job).
  template <class Function>
  void run(int threads, Function function) const {
    std::vector<Stripe> stripes;
    for (const Job& job : jobs_) {
      if (job.target.is_empty()) continue;
      const auto area = [](const View& view) { return view.extent[kHeight] * view.extent[kWidth]; };
      const int64 height = job.target.extent[kHeight], depth = job.target.extent[kDepth];
      const int64 parts = ceil_div(greater(area(job.source), area(job.target)), kStripePixels);
      const int64 rows = ceil_div(height, 8 * parts) * 8;
      for (int64 plane = 0; plane < job.target.planes(); ++plane) {
        for (int64 top = 0; top < height; top += rows) {
          stripes.push_back(
              {job, source_type_, target_type_, plane / depth, plane % depth, top, lesser(top + rows, height)});
        }
      }
    }
    parallel_for(stripes.size(), threads, cost_,
                 [&](int64 place) { function(stripes[place], &stripes[place].job - jobs_.data()); });
  }

  // Returns the items of a table that has a row of `columns` for each job.
  template <class Item>
  const Item* rows_of(const py::array& table, int64 columns) const {
    if (!(table.flags() & py::array::c_style) || table.nbytes() != int64(jobs_.size() * sizeof(Item)) * columns) {
      fail_usage("a table of an image kernel does not match its batch.");
    }
    return static_cast<const Item*>(table.data());
  }

 private:
  DType source_type_, target_type_;
  int64 cost_;
  std::vector<Job> jobs_;
};

// `affine` in kernels.py: a row of channels for each job, one for all, or none.
class Affines {
 public:
  explicit Affines(const py::array_t<float, py::array::c_style>& table)
      : items_(table.size() ? reinterpret_cast<const Affine*>(table.data()) : nullptr),
        step_(table.shape(0) > 1 ? table.shape(1) : 0) {}
  const Affine* operator[](int64 job) const { return items_ + job * step_; }

 private:
  const Affine* items_;
  int64 step_;
};

void convert(const Plan& plan, int threads, const py::array_t<float, py::array::c_style>& affine) {
  const Affines affines(affine);
  plan.run(threads, [&](const Stripe& stripe, int64 job) { convert_rows(stripe, affines[job]); });
}

void resample(const Plan& plan, int threads, const py::array& mapping,
              const py::array_t<float, py::array::c_style>& affine, bool through_uint8) {
  const Axis* axes = plan.rows_of<Axis>(mapping, 2);
  const Affines affines(affine);
  plan.run(threads, [&](const Stripe& stripe, int64 job) {
    resample_rows(stripe, axes[2 * job], axes[2 * job + 1], affines[job], through_uint8);
  });
}

void mix_colors(const Plan& plan, int threads, const py::array& table) {
  const Matrix* matrices = plan.rows_of<Matrix>(table, 1);
  plan.run(threads, [&](const Stripe& stripe, int64 job) { mix_rows(stripe, matrices[job]); });
}

void warp(const Plan& plan, int threads, const py::array& table, bool is_linear, bool has_fill, double fill) {
  const Matrix* matrices = plan.rows_of<Matrix>(table, 1);
  plan.run(threads,
           [&](const Stripe& stripe, int64 job) { warp_rows(stripe, matrices[job], is_linear, has_fill, fill); });
}

}  // namespace
}  // namespace opdex::images

OPDEX_MODULE(images, module) {
  using namespace opdex;
  using namespace opdex::images;
  py::class_<Plan>(module, "Plan")
      .def(py::init<const Batch&, const Batch&, int>())
      .def("crop", &Plan::crop)
      .def("swap_depth_and_height", &Plan::swap_depth_and_height)
      .def("for_gpu", &Plan::for_gpu)
      .def("convert", &images::convert)
      .def("resample", &resample)
      .def("mix_colors", &mix_colors)
      .def("warp", &warp);
}
