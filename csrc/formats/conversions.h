// Names and numbers on their way from or to Python.
#pragma once

#include <opdex/kernel.h>

namespace opdex::readers {

inline py::array_t<int64> to_array(const std::vector<int64>& values) {
  return py::array_t<int64>(values.size(), values.data());
}

inline py::array_t<int64> to_array(const std::vector<int64>& rows, int64 columns) {
  return py::array_t<int64>({int64(rows.size()) / columns, columns}, rows.data());
}

// A file's name that is not UTF-8 keeps its bytes, as with os.fsencode and os.fsdecode.
inline std::string encoded(py::handle path) {
  const auto bytes = py::reinterpret_steal<py::object>(PyUnicode_EncodeFSDefault(path.ptr()));
  if (!bytes) throw py::error_already_set();
  return {PyBytes_AS_STRING(bytes.ptr()), size_t(PyBytes_GET_SIZE(bytes.ptr()))};
}

inline py::str decoded(std::string_view name) {
  PyObject* const text = PyUnicode_DecodeFSDefaultAndSize(name.data(), name.size());
  if (!text) throw py::error_already_set();
  return py::reinterpret_steal<py::str>(text);
}

}  // namespace opdex::readers
