#include "pool.h"

#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <system_error>
#include <thread>
#include <vector>

namespace opdex::pool {
namespace {

using Clock = std::chrono::steady_clock;
using Lock = std::unique_lock<std::mutex>;

// A thread looks out for this long before it sleeps. That spans the Python between two jobs of a small step, which
// could otherwise be over before its helpers are awake.
constexpr auto kSpin = std::chrono::microseconds(200);
// A thread that finds no work for this long ends, so a forgotten pipeline leaves none behind.
constexpr auto kIdle = std::chrono::milliseconds(200);
// A job gets this long before it waits for earlier steps. So a step gets through its short jobs, and through the wait
// for the GIL after each, while the long job of an earlier step keeps the threads busy.
constexpr auto kBrief = std::chrono::milliseconds(1);

template <class Condition>
void spin_until(Condition condition) {
  const auto end = Clock::now() + kSpin;
  while (!condition() && Clock::now() < end) std::this_thread::yield();
}

thread_local std::shared_ptr<Budget> own_budget;
thread_local int64 own_step = 0;
thread_local Clock::duration time_in_jobs{};

struct Job {
  void (*task)(void*, int64);
  void* state;
  int64 count;
  bool may_block;
  Budget* budget = own_budget.get();
  int64 step = own_step;
  Clock::time_point start = Clock::now();
  std::atomic<int64> next{0};
  // Changed only under the pool's mutex.
  std::atomic<int> helpers{0};
  std::condition_variable finished{};

  void work(bool is_helper) {
    const bool is_listed = !is_helper && !may_block;
    if (budget) {
      const Lock lock(budget->mutex);
      ++budget->working;
      if (is_listed) budget->steps.push_back(step);
    }
    while (true) {
      if (budget && budget->working > budget->threads) is_helper ? wait_for_room() : wait_for_earlier_steps();
      const int64 place = next.fetch_add(1, std::memory_order_relaxed);
      if (place >= count) break;
      task(state, place);
    }
    if (!budget) return;
    const Lock lock(budget->mutex);
    --budget->working;
    if (is_listed) budget->steps.erase(std::find(budget->steps.begin(), budget->steps.end(), step));
    budget->changed.notify_all();
  }

  void wait_for_room() {
    step_aside([&] { return budget->working < budget->threads; });
  }

  void wait_for_earlier_steps() {
    if (Clock::now() < start + kBrief) return;
    const auto is_earlier = [&](int64 other) { return other < step; };
    step_aside([&] { return std::count_if(budget->steps.begin(), budget->steps.end(), is_earlier) < budget->threads; });
  }

  template <class Condition>
  void step_aside(Condition may_go_on) {
    Lock lock(budget->mutex);
    --budget->working;
    budget->changed.wait(lock, [&] { return may_go_on() || next >= count; });
    ++budget->working;
  }
};

struct Worker {
  std::thread thread;
  std::condition_variable woken;
  // Changed only under the pool's mutex.
  std::atomic<Job*> job{nullptr};
  bool has_started_job = false;
  bool must_end = false;
};

// A job is handed to idle threads, or to new ones, so that it never waits for another job.
class Pool {
 public:
  void run(Job& job, int helpers) {
    Lock lock(mutex_);
    while (job.helpers < helpers && (!idle_.empty() || add_worker())) {
      Worker* worker = busy_.emplace_back(idle_.back());
      idle_.pop_back();
      worker->job = &job;
      ++job.helpers;
      worker->woken.notify_one();
    }
    lock.unlock();
    job.work(false);
    lock.lock();
    // On a loaded machine a helper may not even have woken up yet, and there is nothing left for it.
    for (size_t place = busy_.size(); place-- > 0;) {
      if (busy_[place]->job == &job && !busy_[place]->has_started_job) leave_job(busy_[place]);
    }
    if (job.helpers == 0) return;
    lock.unlock();
    spin_until([&] { return job.helpers == 0; });
    lock.lock();
    job.finished.wait(lock, [&] { return job.helpers == 0; });
  }

  void release() {
    std::vector<Worker*> ending;
    {
      const Lock lock(mutex_);
      ending.swap(idle_);
      for (Worker* worker : ending) {
        worker->must_end = true;
        worker->woken.notify_one();
      }
    }
    for (Worker* worker : ending) {
      worker->thread.join();
      delete worker;
    }
  }

 private:
  // Where the system refuses a thread, the job gets by with fewer.
  bool add_worker() {
    auto worker = std::make_unique<Worker>();
    try {
      worker->thread = std::thread(&Pool::serve, this, worker.get());
      idle_.push_back(worker.release());
    } catch (const std::system_error&) {
    }
    return !worker;
  }

  void serve(Worker* self) {
#ifdef __linux__
    pthread_setname_np(pthread_self(), "opdex-worker");
#endif
    Lock lock(mutex_);
    while (self->woken.wait_for(lock, kIdle, [&] { return self->job || self->must_end; })) {
      if (self->must_end) return;
      Job* job = self->job;
      self->has_started_job = true;
      lock.unlock();
      job->work(true);
      lock.lock();
      leave_job(self);
      lock.unlock();
      spin_until([&] { return self->job != nullptr; });
      lock.lock();
    }
    idle_.erase(std::find(idle_.begin(), idle_.end(), self));
    self->thread.detach();
    delete self;
  }

  void leave_job(Worker* worker) {
    Job* job = worker->job.exchange(nullptr);
    worker->has_started_job = false;
    busy_.erase(std::find(busy_.begin(), busy_.end(), worker));
    idle_.push_back(worker);
    if (--job->helpers == 0) job->finished.notify_one();
  }

  std::mutex mutex_;
  std::vector<Worker*> idle_, busy_;
};

// Never destroyed, since its threads may outlive main(). A forked child has none of them, and starts afresh.
Pool* shared = (pthread_atfork(nullptr, nullptr, [] { shared = new Pool, own_budget = nullptr; }), new Pool);

void run(Job&& job, int threads) {
  const int64 helpers = lesser<int64>(threads, job.count) - 1;
  helpers > 0 ? shared->run(job, int(helpers)) : job.work(false);
}

}  // namespace

void run(int64 count, int threads, void (*task)(void*, int64), void* state) {
  const auto start = Clock::now();
  const auto before = time_in_jobs;  // A task may run a job of its own.
  run({task, state, count, false}, threads);
  time_in_jobs = before + (Clock::now() - start);
}

void run_blocking(int64 count, int threads, void (*task)(void*, int64), void* state) {
  run({task, state, count, true}, threads);
}

double seconds_in_jobs() { return std::chrono::duration<double>(time_in_jobs).count(); }

void join(std::shared_ptr<Budget> budget, int64 step) { own_budget = std::move(budget), own_step = step; }

void release() { shared->release(); }

}  // namespace opdex::pool
