#pragma once

#include <poll.h>
#include <array>
#include <optional>
#include <string>

namespace sraudit {

/// Carries whole messages over a stream socket, which it owns. Only `wait` and `flush` block, so two ends that both
/// send long messages cannot stall each other.
class Channel {
 public:
  struct Frame {
    /// The rank that it goes to or comes from, where there is one.
    int peer = 0;
    std::string bytes;
  };

  /// Two connected sockets, which are closed on exec.
  static std::array<int, 2> socket_pair();

  explicit Channel(int socket) : socket_(socket) {}
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel();

  void send(const Frame& frame);
  /// The next message, if all of it has come.
  std::optional<Frame> receive();
  /// The next message. Empty when the other end has closed.
  std::optional<Frame> wait();
  /// Returns when all has been sent, or the other end has closed.
  void flush();

  bool is_open() const { return open_; }
  /// What to poll for before `receive` is tried again.
  pollfd events() const;

 private:
  void send_some();
  void exchange();
  void await() const;
  std::optional<Frame> pop();

  int socket_;
  bool open_ = true;
  std::string incoming_;
  std::string outgoing_;
};

}  // namespace sraudit
