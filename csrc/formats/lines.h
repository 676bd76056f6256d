// The lines of a list or an index, of which there may be millions.
#pragma once

#include "conversions.h"

namespace opdex::readers {

// Returns listing.Lines, with up to `most` whole numbers taken off the end of each. A name is what is left of a line,
// and with `needs_name` at least one word is.
inline py::tuple split_lines(const py::str& text, int64 most, bool needs_name) {
  constexpr int64 kMostDigits = 18;
  constexpr Py_UCS4 kByteOrderMark = 0xfeff;
  const auto at = [kind = PyUnicode_KIND(text.ptr()), data = PyUnicode_DATA(text.ptr())](int64 position) {
    return PyUnicode_READ(kind, data, position);
  };
  const int64 length = PyUnicode_GET_LENGTH(text.ptr());
  std::vector<int64> numbers, counts, values;
  py::list names;
  for (int64 number = 1, start = 0, end; start < length; ++number, start = end + 1) {
    if ((end = PyUnicode_FindChar(text.ptr(), '\n', start, length, 1)) < 0) end = length;
    // Where lists were joined, each has its byte-order mark.
    while (start < end && (at(start) == kByteOrderMark || Py_UNICODE_ISSPACE(at(start)))) ++start;
    const auto trimmed = [&](int64 stop) {
      while (stop > start && Py_UNICODE_ISSPACE(at(stop - 1))) --stop;
      return stop;
    };
    int64 stop = trimmed(end), count = 0;
    if (stop == start) continue;
    values.resize(values.size() + most);
    for (; count < most; ++count) {
      int64 first = stop, value = 0;
      for (int64 unit = 1; first > greater(start, stop - kMostDigits) && at(first - 1) - '0' < 10; unit *= 10) {
        value += unit * (at(--first) - '0');
      }
      if (first == stop || (first == start ? needs_name : !Py_UNICODE_ISSPACE(at(first - 1)))) break;
      values.end()[-1 - count] = value, stop = trimmed(first);
    }
    const auto name = py::reinterpret_steal<py::object>(PyUnicode_Substring(text.ptr(), start, stop));
    if (!name) throw py::error_already_set();
    names.append(name), numbers.push_back(number), counts.push_back(count);
  }
  return py::make_tuple(to_array(numbers), names, to_array(counts),
                        to_array(values).attr("reshape")(names.size(), most));
}

}  // namespace opdex::readers
