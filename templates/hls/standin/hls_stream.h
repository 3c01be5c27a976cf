// A stand-in for AMD's hls_stream.h, with only what laksa-hls emits. Not for synthesis.
// An empty read or leftover data would hang the hardware, so either ends the program.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <queue>
#include <string>

namespace hls {

// For hls_task.h. A template's members may be defined in a header.
template <class = void>
struct Standin {
  static bool (*wait)();
  static unsigned long moves;
};
template <class T>
bool (*Standin<T>::wait)() = nullptr;
template <class T>
unsigned long Standin<T>::moves = 0;
using standin = Standin<>;

// Processes run one after another here, so the depth does not limit the queue.
template <class T, int Depth = 0>
class stream : public stream<T, 0> {
 public:
  using stream<T, 0>::stream;
};

template <class T>
class stream<T, 0> {
 public:
  stream() = default;
  stream(const char* name) : name_(name) {}
  stream(const stream&) = delete;
  stream& operator=(const stream&) = delete;
  ~stream() {
    if (lasts || empty()) return;
    fail("has leftover data: " + std::to_string(tokens_.size()) + " unread");
  }

  bool empty() const { return tokens_.empty(); }
  void write(const T& token) { standin::moves++, tokens_.push(token); }
  T read() {
    while (empty()) {
      if (!lasts || !standin::wait()) fail("is read while empty");
    }
    standin::moves++;
    const T token = tokens_.front();
    tokens_.pop();
    return token;
  }

  bool lasts = false;  // Whether a task uses it.

 private:
  [[noreturn]] void fail(const std::string& why) const {
    std::fprintf(stderr, "error: stream %s %s\n", name_.c_str(), why.c_str());
    std::fflush(nullptr);
    std::_Exit(1);
  }

  std::string name_ = "(unnamed)";
  std::queue<T> tokens_;
};

}  // namespace hls
