#include "core/parallel.hpp"

#include <atomic>
#include <chrono>
#include <exception>
#include <system_error>
#include <thread>

#include "core/checks.hpp"

namespace onepath {

void parallel_for(std::int64_t tasks, const Execution& execution,
                  const std::function<void(std::int64_t, int)>& body) {
  using Clock = std::chrono::steady_clock;
  constexpr auto poll_interval = std::chrono::milliseconds(50);
  require(execution.threads >= 1, "threads must be at least 1");

  std::atomic<std::int64_t> next = 0;
  std::atomic_flag failed;
  std::exception_ptr failure;
  const auto work = [&](int worker) {
    try {
      auto last_poll = Clock::now();
      for (std::int64_t task; (task = next++) < tasks;) {
        body(task, worker);
        if (worker == 0 && execution.poll && Clock::now() - last_poll > poll_interval) {
          execution.poll();
          last_poll = Clock::now();
        }
      }
    } catch (...) {
      next = tasks;
      if (!failed.test_and_set()) failure = std::current_exception();
    }
  };

  const auto workers = worker_count(tasks, execution);
  std::vector<std::thread> helpers;
  helpers.reserve(workers - 1);
  try {
    for (int worker = 1; worker < workers; ++worker) helpers.emplace_back(work, worker);
  } catch (const std::system_error&) {
    // The system has no more threads to give; those that started share the tasks.
  }
  work(0);
  for (auto& helper : helpers) helper.join();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace onepath
