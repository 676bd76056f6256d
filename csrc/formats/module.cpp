// The native side of the local storage, of the readers and of decoders.numpy.
#include "arrays.h"
#include "indexes.h"
#include "records.h"

OPDEX_MODULE(formats, module) {
  using namespace opdex;
  using namespace opdex::readers;
  module.def("read_spans", &read_spans);
  // For small arrays, Python's Batch.empty would take a twentieth of the time to read them.
  module.def("empty", [](Table<int64> shapes, py::handle dtype, bool on_gpu) {
    return Batch::empty(shapes.shape(0), shapes.begin(), shapes.shape(1), to_dtype(dtype), on_gpu);
  });
  module.def("plain_arrays", &plain_arrays);
  module.def("load_arrays", &load_arrays);
  module.def("prepare_arrays", &prepare_arrays);
  module.def("parse_image_records", &parse_image_records);
  module.def("parse_datums", &parse_datums);
  module.def("parse_caffe2_records", &parse_caffe2_records);
  module.def("parse_tfrecords", &parse_tfrecords);
  module.def("starts_with_tfrecord", [](py::object read) { return starts_with_tfrecord(Window(read)); });
  module.def("tfrecord_sizes", [](py::object read, int64 start, int64 size) {
    return to_array(tfrecord_sizes(Window(read), start, size));
  });
  module.def("recordio_end", [](py::object read, int64 offset) { return recordio_end(Window(read, 0), offset); });
  module.def("lmdb_index", &lmdb_index);
  module.def("is_tar_header", &tar::is_header);
  module.def("tar_index", &tar_index);
  module.def("split_member_names", &split_member_names);
  module.def("checksums", [](Batch samples, int threads) {
    std::vector<uint32> sums(samples.size());
    for_each_sample(samples.size(), threads, samples.bytes(), [&](int64 sample) {
      sums[sample] = crc32c({samples.data(sample), size_t(samples.volume(sample))});
    });
    return py::array_t<uint32>(sums.size(), sums.data());
  });
  // opdex.runtime.io.spans.HeldSpans describes it.
  py::class_<HeldSpans>(module, "HeldSpans")
      .def(py::init<const py::sequence&, const py::str&, Table<FileVersion>, Table<params::Span>>())
      .def(py::init<Batch>())
      .def("open", &HeldSpans::open)
      .def("versions", [](const HeldSpans& spans, py::array rows,
                          int threads) { spans.versions(static_cast<FileVersion*>(rows.mutable_data()), threads); })
      .def("sizes", [](const HeldSpans& spans) { return to_array(spans.sizes()); })
      .def("read", [](const HeldSpans& spans, int64 span, int64 offset, int64 count) {
        std::string bytes(std::clamp<int64>(spans.size(span) - offset, 0, count), '\0');
        spans.read(span, offset, bytes.size(), bytes.data());
        return py::bytes(bytes);
      });
}
