// Whole batches of RecordIO, Caffe, Caffe2 and TFRecord records.
#pragma once

#include <opdex/kernel.h>

#include <map>

#include "arrays.h"
#include "datum.h"
#include "example.h"
#include "recordio.h"
#include "tensor_protos.h"
#include "tfrecord.h"

namespace opdex::readers {

// Returns a part of each sample of a batch that is held in one piece, without a copy.
inline py::object parts_of(const Batch& batch, const std::vector<std::string_view>& parts) {
  const py::array memory = batch.object().attr(batch.is_dense() ? "dense" : "buffer").attr("reshape")(-1);
  py::array_t<int64> shapes({batch.size(), int64{1}}), offsets(batch.size());
  for (int64 place = 0; place < batch.size(); ++place) {
    shapes.mutable_data()[place] = parts[place].size();
    offsets.mutable_data()[place] = parts[place].data() - static_cast<const char*>(memory.data());
  }
  return call_python(batch.object().attr("from_buffer"), memory, shapes, offsets);
}

// Returns the kind of data that all records of a batch hold. Those of another kind than most are blamed.
template <class Kind, class Words>
Kind common_kind(const std::vector<Kind>& kinds, Words&& words) {
  std::map<Kind, int64> counts;
  for (const Kind& kind : kinds) ++counts[kind];
  const auto is_rarer = [&](const Kind& one, const Kind& other) { return counts[one] < counts[other]; };
  const Kind common = *std::max_element(kinds.begin(), kinds.end(), is_rarer);
  for_each_sample(kinds.size(), 1, 0, [&](int64 place) {
    if (kinds[place] == common) return;
    fail("the record has ", words(kinds[place]), ", but others of the batch have ", words(common), ".");
  });
  return common;
}

inline std::string_view bytes_of(const Batch& records, int64 place) {
  return {records.data(place), size_t(records.volume(place))};
}

// Returns the data and the labels of RecordIO records, whose own bytes it may overwrite.
inline py::tuple parse_image_records(const Batch& records) {
  const int64 count = records.size();
  std::vector<std::string_view> data(count), stored_labels(count);
  std::vector<int64> label_counts(count);
  for_each_sample(count, 1, 0, [&](int64 place) {
    const ImageRecord record = parse_image_record(records.data(place), records.volume(place));
    data[place] = record.data;
    stored_labels[place] = record.labels;
    label_counts[place] = record.labels.size() / sizeof(float);
  });
  const Batch labels = Batch::empty(count, label_counts.data(), 1, DType::float32, false);
  for (int64 place = 0; place < count; ++place) stored_labels[place].copy(labels.data(place), std::string_view::npos);
  return py::make_tuple(parts_of(records, data), labels);
}

inline Batch pixels_of(const std::vector<Datum>& datums, DatumImage kind, int threads) {
  const bool has_floats = kind == DatumImage::kFloatPlanes;
  std::vector<int64> shapes;
  for (const Datum& datum : datums) shapes.insert(shapes.end(), {datum.height, datum.width, datum.channels});
  Batch images = Batch::empty(datums.size(), shapes.data(), 3, has_floats ? DType::float32 : DType::uint8, false);
  for_each_sample(images.size(), threads, 2 * images.bytes(), [&](int64 place) {
    const Datum& datum = datums[place];
    const int64 planes[] = {datum.channels, datum.height, datum.width};
    View view;
    view.reset(has_floats ? datum.float_data.data() : datum.data->data(), images.dtype(), planes, 3);
    std::rotate(view.axes.begin(), view.axes.begin() + 1, view.axes.end());
    view.aim(images.data(place), images.dtype(), images.shape(place));
    carry_out(view, images.dtype());
  });
  return images;
}

// Returns the images, the labels or both of Caffe's records.
inline py::list parse_datums(const Batch& records, bool with_images, bool with_labels, int threads) {
  const int64 count = records.size(), one = 1;
  std::vector<Datum> datums(count);
  std::vector<DatumImage> kinds(count);
  std::vector<std::string_view> encoded(count);
  const Batch labels = Batch::dense(count, &one, 1, DType::int32, false);
  for_each_sample(count, 1, 0, [&](int64 place) {
    const Datum& datum = datums[place] = parse_datum(bytes_of(records, place));
    if (with_images) kinds[place] = image_kind(datum);
    if (with_labels && !datum.label) fail("the record has no label. If none has, pass label_available=False.");
    encoded[place] = datum.data.value_or("");
    *labels.data<int32>(place) = datum.label.value_or(0);
  });
  constexpr const char* kWords[] = {"an encoded image", "raw uint8 pixels", "raw float32 pixels"};
  const DatumImage kind = common_kind(kinds, [&](DatumImage one) { return kWords[int(one)]; });
  py::list outputs;
  if (with_images && kind == DatumImage::kEncoded) outputs.append(parts_of(records, encoded));
  if (with_images && kind != DatumImage::kEncoded) outputs.append(pixels_of(datums, kind, threads));
  if (with_labels) outputs.append(labels);
  return outputs;
}

using RecordArrays = std::vector<std::vector<RecordArray>>;

// Returns one of each record's arrays as a batch. Plain bytes are not copied.
inline py::object column_of(const Batch& records, const RecordArrays& rows, size_t column, int threads) {
  using Kind = std::pair<DType, size_t>;
  std::vector<Kind> kinds;
  std::vector<int64> shapes;
  std::vector<std::string_view> parts;
  bool is_in_records = true;
  for (const auto& row : rows) {
    const RecordArray& array = row[column];
    kinds.emplace_back(array.dtype, array.shape.size());
    shapes.insert(shapes.end(), array.shape.begin(), array.shape.end());
    parts.push_back(array.bytes());
    is_in_records &= array.in_record.data() != nullptr;
  }
  const auto [dtype, ndim] = common_kind(kinds, [&](const Kind& kind) {
    return message(kind.second, "-dimensional ", name_of(kind.first), " in tensor ", column);
  });
  if (is_in_records && ndim == 1) return parts_of(records, parts);
  const Batch batch = Batch::empty(rows.size(), shapes.data(), ndim, dtype, false);
  for_each_sample(batch.size(), threads, 2 * batch.bytes(),
                  [&](int64 place) { parts[place].copy(batch.data(place), std::string_view::npos); });
  return batch.object();
}

// Returns a batch for each of the arrays that `parse` finds in a record. It gives as many for each.
template <class Parse>
py::tuple parse_arrays(const Batch& records, int threads, Parse&& parse) {
  RecordArrays rows(records.size());
  for_each_sample(records.size(), threads, records.bytes(),
                  [&](int64 place) { rows[place] = parse(bytes_of(records, place)); });
  py::tuple outputs(rows[0].size());
  for (size_t column = 0; column < outputs.size(); ++column)
    outputs[column] = column_of(records, rows, column, threads);
  return outputs;
}

inline py::tuple parse_caffe2_records(const Batch& records, size_t count, bool has_image, bool has_box, int threads) {
  return parse_arrays(records, threads,
                      [&](std::string_view record) { return parse_tensor_protos(record, count, has_image, has_box); });
}

// `features` maps names to opdex.tfrecord.Feature objects.
inline py::tuple parse_tfrecords(const Batch& records, const py::dict& features, int threads) {
  std::vector<WantedFeature> wanted;
  for (const auto [name, feature] : features) {
    WantedFeature& one = wanted.emplace_back();
    one.name = name.cast<std::string>();
    one.dtype = to_dtype(py::object(feature.attr("element_type")));
    for (const py::handle extent : py::object(feature.attr("shape"))) one.shape.push_back(extent.cast<int64>());
    one.is_fixed = feature.attr("is_fixed").cast<bool>();
    if (const py::object fallback = feature.attr("default"); !fallback.is_none()) {
      one.fallback = fallback.cast<std::string>();
    }
  }
  return parse_arrays(records, threads,
                      [&](std::string_view record) { return parse_example(tfrecord_data(record), wanted); });
}

}  // namespace opdex::readers
