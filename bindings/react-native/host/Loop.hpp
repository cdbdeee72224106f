// A thread's queue of jobs: React Native's JavaScript thread, or Android's main thread.
#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>

namespace host {

class Loop {
 public:
  using Job = std::function<void()>;

  // From any thread. A closed loop drops the job.
  void post(Job job) {
    std::unique_lock lock(mutex_);
    if (!closed_) {
      jobs_.push_back(std::move(job));
      posted_.notify_one();
    }
  }

  // The next job, or none once `patience` has run out.
  Job take(std::chrono::duration<double, std::milli> patience) {
    std::unique_lock lock(mutex_);
    if (!posted_.wait_for(lock, patience, [this] { return !jobs_.empty(); })) {
      return nullptr;
    }
    Job job = std::move(jobs_.front());
    jobs_.pop_front();
    return job;
  }

  void close() {
    std::deque<Job> dropped;  // outside the lock, since what they hold may post as it goes
    std::unique_lock lock(mutex_);
    closed_ = true;
    dropped.swap(jobs_);
  }

 private:
  std::mutex mutex_;
  std::condition_variable posted_;
  std::deque<Job> jobs_;
  bool closed_ = false;
};

}  // namespace host
