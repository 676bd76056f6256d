// The thread pool that all operators and pipelines of a process share.
#pragma once

#include <opdex/base.h>

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <vector>

namespace opdex::pool {

// Limits how many threads work on the jobs of the steps that one pipeline runs at once. Helpers step aside for the
// steps' own threads, and later steps for earlier ones. They come back without needing the GIL.
struct Budget {
  explicit Budget(int threads) : threads(threads) {}

  const int threads;
  // Lowered only under the mutex.
  std::atomic<int> working{0};
  // The steps whose own threads are in a job. Used only under the mutex.
  std::vector<int64> steps;
  std::mutex mutex;
  std::condition_variable changed;
};

// Counts the calling thread's later jobs against a budget, as those of a step.
void join(std::shared_ptr<Budget> budget, int64 step);

// Calls task(state, 0) .. task(state, count - 1) on this thread and up to threads - 1 others. Tasks must not throw.
void run(int64 count, int threads, void (*task)(void* state, int64 place), void* state);

// The same for tasks that may wait for anything, as Python's do. No later step waits for those.
void run_blocking(int64 count, int threads, void (*task)(void* state, int64 place), void* state);

// How long the calling thread has been in `run`. What else it does cannot spread over threads.
double seconds_in_jobs();

// Ends the threads that have no work, and waits until they are gone.
void release();

}  // namespace opdex::pool
