// Crossing between Python and C++ in a way that survives the interpreter's end.
//
// When the interpreter ends, it unwinds each daemon thread that asks for the GIL. That would run the destructors of
// Python objects without the GIL, so these helpers park the thread instead, as Python itself does since 3.14.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <unistd.h>

namespace opdex {

namespace py = pybind11;

// Runs C functions of Python's that may wait for the GIL.
template <class Function>
auto park_at_exit(Function function) {
  try {
    return function();
  } catch (...) {
    for (;;) pause();
  }
}

// Use this in place of py::gil_scoped_release.
class WithoutGil {
 public:
  WithoutGil() : state_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  ~WithoutGil() {
    park_at_exit([this] { PyEval_RestoreThread(state_); });
  }

 private:
  PyThreadState* state_;
};

// Use this in place of function(arguments...), for Python objects as arguments.
template <class... Arguments>
py::object call_python(py::handle function, const Arguments&... arguments) {
  PyObject* const pointers[] = {py::handle(arguments).ptr()..., nullptr};
  PyObject* result =
      park_at_exit([&] { return PyObject_Vectorcall(function.ptr(), pointers, sizeof...(arguments), nullptr); });
  if (!result) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(result);
}

// A string that is made once, for attribute names.
#define OPDEX_STR(text)                                                 \
  ([] {                                                                 \
    static PyObject* const interned = PyUnicode_InternFromString(text); \
    return pybind11::handle(interned);                                  \
  }())

}  // namespace opdex
