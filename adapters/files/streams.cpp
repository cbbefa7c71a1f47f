#include <sraudit/adapters/files/streams.hpp>

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>
#include <csignal>
#include <tuple>

namespace sraudit {

void guard_streams() {
  // In this order, each takes the lowest descriptor that is free.
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(descriptor, F_GETFD) == -1) open("/dev/null", descriptor == STDOUT_FILENO ? O_RDONLY : O_WRONLY);
  }
  // Unlike SIG_IGN, a handler is not passed on to the programs that we start.
  struct sigaction action{};
  action.sa_handler = [](int) {};
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGPIPE, SIGXFSZ}) sigaction(signal, &action, nullptr);
}

bool is_open_for_writing(int descriptor) {
  const int flags = fcntl(descriptor, F_GETFL);
  return flags != -1 && (flags & O_ACCMODE) != O_RDONLY;
}

std::error_code write_all(int descriptor, std::string_view text) {
  while (!text.empty()) {
    if (const ssize_t written = write(descriptor, text.data(), text.size()); written >= 0) {
      text.remove_prefix(written);
    } else if (errno == EAGAIN) {
      // Whoever shares the stream may have made it non-blocking.
      pollfd room{descriptor, POLLOUT};
      poll(&room, 1, -1);
    } else if (errno != EINTR) {
      return {errno, std::generic_category()};
    }
  }
  return {};
}

void remark(std::string_view text) { std::ignore = write_all(STDERR_FILENO, text); }

}  // namespace sraudit
