// The native side of the readers, of io.file.read and of decoders.numpy.
#include "readers/batches.h"

OPDEX_MODULE(readers, module) {
  using namespace opdex::readers;
  module.def("read_spans", &read_spans);
  module.def("parse_image_records", &parse_image_records);
  module.def("parse_datums", &parse_datums);
}
