#include <sraudit/sharing/channel.hpp>

#include <sys/socket.h>
#include <unistd.h>
#include <cstdint>
#include <cstring>
#include <system_error>

namespace sraudit {
namespace {

struct Header {
  std::int64_t peer;
  std::uint64_t size;
};

}  // namespace

std::array<int, 2> Channel::socket_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot open a socket to another process");
  return ends;
}

Channel::~Channel() { close(socket_); }

void Channel::send(const Frame& frame) {
  const Header header{frame.peer, frame.bytes.size()};
  outgoing_.append(reinterpret_cast<const char*>(&header), sizeof header).append(frame.bytes);
  send_some();
}

std::optional<Channel::Frame> Channel::receive() {
  exchange();
  return pop();
}

std::optional<Channel::Frame> Channel::wait() {
  for (;; await()) {
    if (auto frame = receive(); frame || !open_) return frame;
  }
}

void Channel::flush() {
  while (open_ && !outgoing_.empty()) await(), exchange();
}

pollfd Channel::events() const {
  return {open_ ? socket_ : -1, static_cast<short>(outgoing_.empty() ? POLLIN : POLLIN | POLLOUT), 0};
}

void Channel::await() const {
  pollfd waiting = events();
  poll(&waiting, 1, -1);
}

void Channel::send_some() {
  ssize_t size = 0;
  while (!outgoing_.empty() &&
         (size = ::send(socket_, outgoing_.data(), outgoing_.size(), MSG_DONTWAIT | MSG_NOSIGNAL)) > 0)
    outgoing_.erase(0, size);
}

void Channel::exchange() {
  send_some();
  std::array<char, 1 << 14> buffer{};
  ssize_t size = 0;
  while ((size = recv(socket_, buffer.data(), buffer.size(), MSG_DONTWAIT)) > 0) incoming_.append(buffer.data(), size);
  if (size == 0 || (errno != EAGAIN && errno != EINTR)) open_ = false;
}

std::optional<Channel::Frame> Channel::pop() {
  Header header{};
  if (incoming_.size() < sizeof header) return std::nullopt;
  std::memcpy(&header, incoming_.data(), sizeof header);
  if (incoming_.size() - sizeof header < header.size) return std::nullopt;
  Frame frame{static_cast<int>(header.peer), incoming_.substr(sizeof header, header.size)};
  incoming_.erase(0, sizeof header + header.size);
  return frame;
}

}  // namespace sraudit
