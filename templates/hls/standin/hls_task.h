// A stand-in for AMD's hls_task.h, with only what laksa-hls emits. Not for synthesis.
// Tasks take turns, so a run is repeatable, and one that hangs ends with a message.
#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

#include "hls_stream.h"

#define hls_thread_local static

namespace hls {

class task {
 public:
  template <class Function, class... Streams>
  task(Function function, Streams&... streams) {
    for (bool* lasts : {&streams.lasts...}) *lasts = true;
    standin::wait = wait;
    const int number = ++turns().tasks;
    std::thread([=, &streams...] {
      own_number() = number;
      await();
      for (;;) {
        function(streams...);
        pass_to(0);
      }
    }).detach();
  }

 private:
  struct Turns {
    std::mutex mutex;
    std::condition_variable changed;
    int tasks = 0, running = 0;
  };

  // Tasks still wait on it when the program ends.
  static Turns& turns() {
    static Turns& turns = *new Turns;
    return turns;
  }

  // 0 for the caller of the kernel.
  static int& own_number() {
    static thread_local int number = 0;
    return number;
  }

  static void await() {
    std::unique_lock<std::mutex> lock(turns().mutex);
    turns().changed.wait(lock, [] { return turns().running == own_number(); });
  }

  static void pass_to(int number) {
    {
      std::lock_guard<std::mutex> lock(turns().mutex);
      turns().running = number;
    }
    turns().changed.notify_all();
    await();
  }

  // For a reader of an empty stream. Tells whether a token may still come.
  static bool wait() {
    if (own_number()) return pass_to(0), true;
    const unsigned long before = standin::moves;
    for (int number = 1; number <= turns().tasks; number++) pass_to(number);
    return standin::moves != before;
  }
};

}  // namespace hls
