// What all extension modules share: the thread pool, recycled memory, the staging of uploads, and running kernel
// bodies.
#include <opdex/kernel.h>
#include <pthread.h>
#include <sys/mman.h>

#include <deque>

#include "bodies.h"
#include "pool.h"

namespace opdex {
namespace {

// Fresh memory costs a page fault for every 4 KB, which is more than most kernels spend on it.
// Only code that holds the GIL comes here.
class Recycler {
 public:
  struct Block {
    void* data;
    size_t bytes;
  };

  Block take(size_t bytes) {
    // Eight sizes between two powers of two let ragged batches find each other's blocks.
    const size_t step = greater<size_t>(kPage, (size_t(1) << (63 - __builtin_clzll(bytes | 1))) / 8);
    bytes = (bytes + step - 1) / step * step;
    for (auto spare = spares_.rbegin(); spare != spares_.rend(); ++spare) {
      if (spare->bytes < bytes || spare->bytes > bytes + bytes / 4) continue;
      const Block block = *spare;
      spares_.erase(std::next(spare).base());
      spare_bytes_ -= block.bytes;
      return block;
    }
    void* data = std::aligned_alloc(kPage, bytes);
    if (!data) trim(0), data = std::aligned_alloc(kPage, bytes);
    if (!data) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
    if (bytes >= 4 << 20) madvise(data, bytes, MADV_HUGEPAGE);
#endif
    return {data, bytes};
  }

  void give_back(Block block) {
    spares_.push_back(block);
    spare_bytes_ += block.bytes;
    trim(limit);
  }

  void trim(size_t bytes) {
    for (; spare_bytes_ > bytes || spares_.size() > kMaxSpares; spares_.pop_front()) {
      std::free(spares_.front().data);
      spare_bytes_ -= spares_.front().bytes;
    }
  }

  size_t spare_bytes() const { return spare_bytes_; }
  size_t limit = 0;

 private:
  static constexpr size_t kPage = 4096, kMaxSpares = 256;
  std::deque<Block> spares_;
  size_t spare_bytes_ = 0;
};

constexpr const char* kRecycled = "opdex.recycled";
Recycler& recycler = *new Recycler;

py::array recycled_bytes(int64 bytes, size_t limit) {
  recycler.limit = limit;
  auto* block = new Recycler::Block(recycler.take(bytes));
  const py::capsule owner(block, kRecycled, [](void* pointer) {
    const std::unique_ptr<Recycler::Block> freed(static_cast<Recycler::Block*>(pointer));
    recycler.give_back(*freed);
  });
  return py::array_t<uint8>(bytes, static_cast<uint8*>(block->data), owner);
}

// Making a thread's state takes a lock of Python's without the GIL. A child that is forked just then would wait for
// that lock for ever, so fork() waits for this one.
std::mutex joining_python;

PyThreadState* new_thread_state() {
  const std::lock_guard<std::mutex> lock(joining_python);
  return PyThreadState_New(PyInterpreterState_Main());
}

// A cheap loop keeps the GIL, so it must not wait for the pool.
void run_loop(int64 count, int threads, void (*task)(void*, int64), void* state) {
  if (threads > 1 || !PyGILState_Check()) return pool::run(count, threads, task, state);
  for (int64 place = 0; place < count; ++place) task(state, place);
}

void call_with_gil(void* function, int64) {
  PyThreadState* const own = PyGILState_GetThisThreadState();
  PyThreadState* const state = own ? own : new_thread_state();
  if (!state) return;
  park_at_exit([&] {
    PyEval_RestoreThread(state);
    PyObject* result = PyObject_CallNoArgs(static_cast<PyObject*>(function));
    result ? Py_DECREF(result) : PyErr_WriteUnraisable(static_cast<PyObject*>(function));
    if (own) return void(PyEval_SaveThread());
    PyThreadState_Clear(state);
    PyThreadState_DeleteCurrent();
  });
}

// `function` catches its own exceptions.
void call_on_threads(py::handle function, int threads) {
  const WithoutGil released;
  pool::run_blocking(threads, threads, call_with_gil, function.ptr());
}

// Copies the samples of a CPU batch to an address, one after the other.
void gather(const Batch& batch, int64 address, int threads) {
  constexpr int64 kPiece = 1 << 20;
  struct Piece {
    char* to;
    const char* from;
    int64 bytes;
  };
  std::vector<Piece> pieces;
  char* to = reinterpret_cast<char*>(address);
  for (int64 sample = 0; sample < (batch.is_dense() ? 1 : batch.size()); ++sample) {
    const int64 bytes = batch.is_dense() ? batch.bytes() : batch.volume(sample) * size_of(batch.dtype());
    for (int64 done = 0; done < bytes; done += kPiece) {
      pieces.push_back({to + done, batch.data(sample) + done, lesser(kPiece, bytes - done)});
    }
    to += bytes;
  }
  parallel_for(pieces.size(), threads, batch.bytes(),
               [&](int64 place) { std::memcpy(pieces[place].to, pieces[place].from, pieces[place].bytes); });
}

// Joins the tables of a launch, each a Batch or a buffer. Returns the block, its address, and where each one starts.
py::tuple join_tables(const py::list& tables) {
  constexpr size_t kAlignment = 16;
  std::string block;
  py::list starts;
  for (const py::handle table : tables) {
    starts.append(block.size());
    if (py::isinstance(table, detail::core->batch_class)) {
      const Batch batch(py::reinterpret_borrow<py::object>(table));
      if (!batch.on_gpu()) fail_usage("a CUDA kernel was given a batch that is on the CPU.");
      block.append(reinterpret_cast<const char*>(batch.table().data()), batch.table().size() * sizeof(int64));
    } else {
      block += std::string_view(py::reinterpret_borrow<py::bytes>(table));
    }
    block.resize(block.size() / kAlignment * kAlignment + kAlignment);
  }
  const py::bytes joined(block);
  return py::make_tuple(joined, reinterpret_cast<int64>(PyBytes_AS_STRING(joined.ptr())), starts);
}

}  // namespace
}  // namespace opdex

PYBIND11_MODULE(core, module) {
  using namespace opdex;
  const auto unlock = [] { joining_python.unlock(); };
  pthread_atfork([] { joining_python.lock(); }, unlock, unlock);
  const auto glue = py::module_::import("opdex.runtime.kernel.glue");
  const auto kept = [&](const char* name) { return py::object(glue.attr(name)).release().ptr(); };
  detail::core = new detail::Core{
      &run_loop,         kept("Batch"),      kept("SampleError"),   kept("NUMPY_DTYPES"), kept("describe_call"),
      kept("new_dense"), kept("new_ragged"), kept("pack_arguments")};
  module.attr("api") = py::capsule(detail::core, detail::kCoreCapsule);
  module.def("call_on_threads", &call_on_threads);
  py::class_<pool::Budget, std::shared_ptr<pool::Budget>>(module, "Budget")
      .def(py::init<int>())
      .def("join", &pool::join);
  module.def("seconds_in_jobs", &pool::seconds_in_jobs);
  module.def("release_threads", [] {
    const WithoutGil released;
    pool::release();
  });
  module.def("recycled_bytes", &recycled_bytes);
  module.def("is_recycled", [](py::handle owner) { return PyCapsule_IsValid(owner.ptr(), kRecycled) != 0; });
  module.def("spare_bytes", [] { return recycler.spare_bytes(); });
  module.def("release_memory", [] { recycler.trim(0); });
  module.def("run_body", &run_body);
  module.def("gather", &gather);
  module.def("join_tables", &join_tables);
}
