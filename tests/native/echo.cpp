// A plugin's module, which reports what its kernel sees.
#include <opdex/kernel.h>

#include "demo.echo.h"

using namespace opdex;
using Echo = args::demo::Echo;

template <class Items, class Read>
py::list listed(const Items& items, Read read) {
  py::list list;
  for (const auto& item : items) list.append(read(item));
  return list;
}

OPDEX_MODULE(echo, module) {
  module.def("arguments", [](const Call<Echo>& call, int sample) -> py::tuple {
    const Echo& own = call[sample];
    const auto ints = [](const List<Int>& list) { return listed(list, [](const Int& item) { return item.as_int(); }); };
    return py::make_tuple(own.flag.as_bool(), own.count.as_int(), own.mode == Echo::Mode::slow, name_of(own.dtype),
                          listed(own.names, [](const Text& name) { return name.as_text(); }),
                          own.axes.has_value() ? py::object(ints(*own.axes)) : py::none(),
                          listed(own.mean.values, [](const Float& item) { return item.as_float(); }),
                          ints(own.mean.shape));
  });
  module.def("halve", [](const Context& context, const Batch& data) {
    Batch halves = data.empty_like(DType::int32);
    context.for_each_sample(kCostly, [&](int64 sample) {
      parallel_for(data.volume(sample), context.threads, kCostly, [&](int64 place) {
        const int32 value = data.data<int32>(sample)[place];
        if (value % 2) fail(value, " is odd.");
        halves.data<int32>(sample)[place] = value / 2;
      });
    });
    return halves;
  });
}
