// Finding the connected objects of a mask, and choosing one.
#include <opdex/args/segmentation.random_object_bbox.h>
#include <opdex/body.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <vector>

using namespace opdex;

namespace {

using Arguments = args::segmentation::RandomObjectBbox;

constexpr int kMaxAxes = 6;

struct Object {
  int64 label;
  int32 start[kMaxAxes], end[kMaxAxes];
};

// Neighbors in a row that have one label. `parent` leads to the first run of their object.
struct Run {
  int32 start, end;
  int64 label, parent;
};

// Returns the first place after `place` that has another value.
template <class T>
int64 next_change(const T* mask, int64 place, int64 size) {
  const auto leap = [&](auto bytes) {
    constexpr int64 count = sizeof bytes / sizeof(T);
    while (size - place > count && !std::memcmp(mask + place, mask + place + 1, sizeof bytes)) place += count;
  };
  leap(std::array<char, 256>()), leap(std::array<char, 16>()), leap(T());
  return place + 1;
}

// The runs of a mask's foreground, joined where they touch. Most masks have far fewer runs than pixels.
class Runs {
 public:
  template <class T>
  Runs(const T* mask, const int64* shape, int ndim, int64 size, int64 background)
      : shape_(shape), ndim_(ndim), along_(ndim - 1) {
    // A last axis of one channel would make every pixel a row.
    while (along_ > 0 && shape[along_] == 1) --along_;
    const int64 length = shape[along_];
    firsts_.reserve(size / length + 1);
    for (int64 place = 0, row = 0, change; place < size; place = change) {
      // One search may pass many rows.
      change = next_change(mask, place, size);
      const int64 label = mask[place];
      while (label != background && place < change) {
        if (place >= (row + 1) * length) row = place / length;
        const int64 first = row * length, end = lesser(change, first + length);
        firsts_.resize(row + 1, runs_.size());
        runs_.push_back({int32(place - first), int32(end - first), label, int64(runs_.size())});
        place = end;
      }
    }
    firsts_.push_back(runs_.size());
    for_each_row([&](int64 row, const int32* position) {
      for (int64 axis = along_, stride = 1; axis--; stride *= shape[axis]) {
        if (position[axis] > 0) join_rows(row - stride, row);
      }
    });
  }

  std::vector<Object> objects() {
    std::vector<Object> found;
    std::vector<int64> numbers(runs_.size());
    for_each_row([&](int64 row, const int32* position) {
      for (int64 at = firsts_[row]; at < firsts_[row + 1]; ++at) {
        const Run& run = runs_[at];
        const bool is_first = run.parent == at;
        numbers[at] = is_first ? int64(found.size()) : numbers[run.parent];
        Object& object = is_first ? found.emplace_back(Object{run.label}) : found[numbers[at]];
        for (int axis = 0; axis < ndim_; ++axis) {
          const int32 start = axis == along_ ? run.start : position[axis];
          object.start[axis] = is_first ? start : lesser(object.start[axis], start);
          object.end[axis] = greater(object.end[axis], axis == along_ ? run.end : start + 1);
        }
      }
    });
    return found;
  }

 private:
  // Calls visit(row, position) for each row that has runs.
  template <class Visit>
  void for_each_row(Visit visit) const {
    int32 position[kMaxAxes] = {};
    for (int64 row = 0; row + 1 < int64(firsts_.size()); ++row) {
      if (firsts_[row] == firsts_[row + 1]) continue;
      for (int64 axis = along_, rest = row; axis--; rest /= shape_[axis]) position[axis] = int32(rest % shape_[axis]);
      visit(row, position);
    }
  }

  int64 root_of(int64 run) {
    while (runs_[run].parent != run) run = runs_[run].parent = runs_[runs_[run].parent].parent;
    return run;
  }

  void join_rows(int64 earlier, int64 later) {
    for (int64 one = firsts_[earlier], other = firsts_[later];
         one < firsts_[earlier + 1] && other < firsts_[later + 1];) {
      const Run &a = runs_[one], &b = runs_[other];
      if (a.label == b.label && a.start < b.end && b.start < a.end) {
        const int64 first = root_of(one), second = root_of(other);
        runs_[greater(first, second)].parent = lesser(first, second);
      }
      ++(a.end < b.end ? one : other);
    }
  }

  const int64* shape_;
  int ndim_, along_;
  std::vector<Run> runs_;
  // The first run of each row, up to the last row that has any, and then the number of runs.
  std::vector<int64> firsts_;
};

int64 background_of(const Arguments& own) {
  if (own.background.has_value()) return own.background->as_int();
  if (!own.classes.has_value()) return 0;
  std::set<int32> classes;
  for (const auto& label : *own.classes) classes.insert(int32(label.as_int()));
  // Counting down wraps around, as the label's output does.
  uint32 label = classes.count(0) ? *classes.begin() : 0;
  while (classes.count(int32(label))) --label;
  return int32(label);
}

double weight_of(const Arguments& own, int64 label, int64 background) {
  if (!own.classes.has_value() && !own.class_weights.has_value()) return 1;
  double weight = 0;
  for (int64 at = 0, count = own.classes.has_value() ? own.classes->size() : own.class_weights->size(); at < count;
       ++at) {
    const int64 listed =
        own.classes.has_value() ? (*own.classes)[at].as_int() : at + (background >= 0 && at >= background);
    if (listed == label) weight += own.class_weights.has_value() ? (*own.class_weights)[at].as_float() : 1;
  }
  return weight;
}

// Leaves the objects of one class, or none.
void keep_one_class(const Arguments& own, int64 background, double unit, std::vector<Object>& objects) {
  std::map<int64, double> weights;
  for (const Object& object : objects) weights[object.label];
  double total = 0;
  for (auto& [label, weight] : weights) total += weight = weight_of(own, label, background);
  int64 chosen = background;
  double rest = unit * total;
  for (const auto& [label, weight] : weights) {
    if (rest >= 0 && weight > 0) chosen = label, rest -= weight;
  }
  const auto is_other = [&](const Object& object) { return object.label != chosen; };
  objects.erase(std::remove_if(objects.begin(), objects.end(), is_other), objects.end());
}

// Leaves the objects that may be chosen.
void narrow_down(const Arguments& own, int ndim, int64 background, double unit, std::vector<Object>& objects) {
  const auto is_small = [&](const Object& object) {
    for (int axis = 0; own.threshold.has_value() && axis < ndim; ++axis) {
      if (object.end[axis] - object.start[axis] < (*own.threshold)[axis % own.threshold->size()].as_int()) return true;
    }
    return false;
  };
  const auto volume = [&](const Object& object) {
    int64 product = 1;
    for (int axis = 0; axis < ndim; ++axis) product *= object.end[axis] - object.start[axis];
    return product;
  };
  objects.erase(std::remove_if(objects.begin(), objects.end(), is_small), objects.end());
  if (!own.ignore_class.as_bool()) keep_one_class(own, background, unit, objects);
  if (own.k_largest.has_value() && own.k_largest->as_int() < int64(objects.size())) {
    std::stable_sort(objects.begin(), objects.end(),
                     [&](const auto& a, const auto& b) { return volume(a) > volume(b); });
    objects.resize(own.k_largest->as_int());
  }
}

}  // namespace

// A box is its starts, and then its ends.
OPDEX_KERNEL(random_object_bbox, Samples boxes, int32* labels, Rows<Arguments> arguments, Samples masks, uint64 key,
             const int64* streams) {
  const int ndim = masks.ndim();
  const DType dtype = masks.dtype() == dtype_of<bool>() ? dtype_of<uint8>() : masks.dtype();
  for (const int64 sample : each_sample(masks.size())) {
    const Arguments& own = arguments[sample];
    const auto draw = [&](int number) { return random_unit(random_bits(key, streams[sample]), number); };
    const int64 background = background_of(own);
    std::vector<Object> objects;
    if (draw(0) < own.foreground_prob.as_float() && masks.volume(sample) > 0) {
      with_type<int8, int16, int32, int64, uint8, uint16, uint32>(dtype, [&](auto zero) {
        objects = Runs(masks.data<decltype(zero)>(sample), masks.shape(sample), ndim, masks.volume(sample), background)
                      .objects();
      });
      narrow_down(own, ndim, background, draw(1), objects);
    }
    Object chosen = {background};
    std::copy_n(masks.shape(sample), ndim, chosen.end);
    if (!objects.empty()) chosen = objects[size_t(draw(2) * double(objects.size()))];
    std::copy_n(chosen.end, ndim, std::copy_n(chosen.start, ndim, boxes.data<int32>(sample)));
    labels[sample] = int32(chosen.label);
  }
}
