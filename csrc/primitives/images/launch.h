// The image primitives. This finds the memory of each job, and runs the jobs on the CPU or returns them for the GPU.
#pragma once

#include <opdex/args/params-Arrangement.h>
#include <opdex/args/params-Stretch.h>
#include <opdex/table.h>

#include "../vectors.h"
#include "kernels.h"

namespace opdex::images {
namespace {

using params::Arrangement;
using params::Stretch;
using params::Unit;

// A stripe has at least about this many pixels, so that threads can share one large image.
constexpr int64 kStripePixels = 1 << 18;

View view_of(const Batch& batch, int64 sample, const ImageAxis* axes) {
  View view{reinterpret_cast<int64>(batch.data(sample))};
  std::fill_n(view.extent, kAxes, 1), view.stride[kChannels] = 1;
  for (int place = 0; place < batch.ndim(); ++place) {
    view.extent[int(axes[place])] = batch.shape(sample)[place];
    view.stride[int(axes[place])] = batch.stride(sample, place);
  }
  return view;
}

void narrow(View& view, int axis, int64 start, int64 extent, DType dtype) {
  view.address += start * view.stride[axis] * size_of(dtype);
  view.extent[axis] = extent;
}

class Jobs {
 public:
  // `stretches` has a row for each sample, or is empty if the source is read whole.
  Jobs(const Batch& output, const Batch& source, const Arrangement& arrangement, Table<Stretch> stretches)
      : source_type_(source.dtype()), target_type_(output.dtype()), cost_(source.bytes() + output.bytes()) {
    const bool by_frame = arrangement.unit == Unit::frame;
    jobs_.reserve(output.size());
    for (int64 sample = 0; sample < output.size(); ++sample) {
      Job job{view_of(source, sample % source.size(), arrangement.source), view_of(output, sample, arrangement.target)};
      for (int place = 0; stretches.size() && place < source.ndim(); ++place)
        cut(job, int(arrangement.source[place]), stretches[sample * source.ndim() + place]);
      for (int axis = 0; axis < kAxes; ++axis) {
        if (arrangement.is_per_pixel || axis == kChannels) {
          job.target.extent[axis] = lesser(job.target.extent[axis], job.source.extent[axis]);
        }
      }
      if (!by_frame) jobs_.push_back(job);
      for (int64 frame = 0; by_frame && frame < job.source.extent[kFrames]; ++frame) {
        narrow(jobs_.emplace_back(job).source, kFrames, frame, 1, source_type_);
        narrow(jobs_.back().target, kFrames, frame, 1, target_type_);
      }
    }
  }

  // Makes samples that are alike, and evenly spaced in memory, the frames of one job.
  void merge() {
    if (jobs_.size() < 2) return;
    Job all = jobs_[0];
    for (const auto& [side, dtype] : {std::pair(&Job::source, source_type_), std::pair(&Job::target, target_type_)}) {
      View& first = all.*side;
      const int64 step = (jobs_[1].*side).address - first.address;
      if (first.extent[kFrames] != 1 || step % size_of(dtype)) return;
      View expected = first;
      for (const Job& job : jobs_) {
        if (std::memcmp(&(job.*side), &expected, sizeof(View))) return;
        expected.address += step;
      }
      first.extent[kFrames] = jobs_.size(), first.stride[kFrames] = step / size_of(dtype);
    }
    jobs_ = {all};
  }

  // Returns the jobs, their number, the most rows that one has, and their channels or 0 if those vary.
  py::tuple for_gpu(const py::tuple& parameters) const {
    int64 rows = 0, channels = jobs_.empty() ? 0 : jobs_[0].target.extent[kChannels];
    for (const auto& [source, target] : jobs_) {
      if (!target.is_empty()) rows = greater(rows, target.planes() * target.extent[kHeight]);
      if (target.extent[kChannels] != channels) channels = 0;
    }
    return py::make_tuple(to_bytes(jobs_), jobs_.size(), rows, channels, parameters);
  }

  // Calls function(stripe, number of its job).
  template <class Function>
  void run(int threads, Function function) const {
    std::vector<Stripe> stripes;
    const auto area = [](const Job& job) {
      const auto& [source, target] = job;
      return greater(source.extent[kHeight] * source.extent[kWidth], target.extent[kHeight] * target.extent[kWidth]);
    };
    int64 total = 0;
    for (const Job& job : jobs_) total += area(job) * job.target.planes();
    // Each stripe works out its own tables, so there are no more than the threads need.
    const int64 pixels = greater(kStripePixels, threads > 1 ? total / (8 * threads) : total);
    for (const Job& job : jobs_) {
      if (job.target.is_empty()) continue;
      const int64 height = job.target.extent[kHeight], depth = job.target.extent[kDepth];
      const int64 rows = ceil_div(height, widest_lanes() * ceil_div(area(job), pixels)) * widest_lanes();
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

 private:
  void cut(Job& job, int axis, const Stretch& stretch) const {
    narrow(job.target, axis, stretch.target_start, job.target.extent[axis] - stretch.target_start, target_type_);
    View& view = job.source;
    if (stretch.is_reversed) {
      narrow(view, axis, view.extent[axis] - 1, view.extent[axis], source_type_);
      view.stride[axis] *= -1;
    }
    narrow(view, axis, stretch.start, stretch.extent, source_type_);
  }

  DType source_type_, target_type_;
  int64 cost_;
  std::vector<Job> jobs_;
};

// Returns a function for Python that calls kernel(stripe, number of its job, parameters...) for each stripe.
template <class... Parameters>
auto on_stripes(void (*kernel)(const Stripe&, int64, Parameters...)) {
  return [=](int threads, const Batch& output, const Batch& source, Table<Arrangement> arrangement,
             Table<Stretch> stretches, Parameters... parameters) {
    Jobs(output, source, arrangement[0], stretches).run(threads, [&](const Stripe& stripe, int64 job) {
      kernel(stripe, job, parameters...);
    });
  };
}

const Affine* row_of(Table<Affine> affine, int64 step, int64 job) { return step < 0 ? nullptr : &affine[job * step]; }

void convert_pixels(const Stripe& stripe, int64 job, Table<Affine> affine, int64 affine_step) {
  convert_rows(stripe, row_of(affine, affine_step, job));
}

void resample(const Stripe& stripe, int64 job, Table<Axis> axes, Table<Affine> affine, int64 affine_step,
              int64 through_uint8) {
  resample_rows(stripe, axes[2 * job], axes[2 * job + 1], row_of(affine, affine_step, job), through_uint8);
}

void filter(const Stripe& stripe, int64 job, Table<Neighborhood> boxes, const Batch& weights, const Batch& fills) {
  filter_rows(stripe, boxes[job], weights, fills);
}

void mix_colors(const Stripe& stripe, int64 job, Table<Matrix> matrices) { mix_rows(stripe, matrices[job]); }

void warp(const Stripe& stripe, int64 job, Table<Matrix> matrices, Table<Sampling> sampling, Table<uint8> fills) {
  warp_rows(stripe, {&matrices[job]}, sampling[0], fills.begin());
}

void remap(const Stripe& stripe, int64 job, const Batch& xs, const Batch& ys, Table<Sampling> sampling,
           Table<uint8> fills) {
  const Mapping mapping{nullptr, map_of(xs, job, stripe.frame), map_of(ys, job, stripe.frame)};
  warp_rows(stripe, mapping, sampling[0], fills.begin());
}

py::tuple prepare(const Batch& output, const Batch& source, Table<Arrangement> arrangement, Table<Stretch> stretches,
                  const py::args& parameters) {
  Jobs jobs(output, source, arrangement[0], stretches);
  if (arrangement[0].unit == Unit::batch) jobs.merge();
  return jobs.for_gpu(parameters);
}

}  // namespace
}  // namespace opdex::images
