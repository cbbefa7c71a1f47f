// Kernels that round as `halves` does, and are right, but also print, start helpers or read the terminal.
#include <sys/wait.h>
#include <unistd.h>
#include <algorithm>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <fstream>
#include <vector>

extern "C" int halves(std::size_t n, const std::uint16_t* x, const std::uint32_t* bits, std::uint8_t* y);

namespace {

[[noreturn]] void idle() {
  sleep(200);
  _exit(0);
}

bool ends_helper_with(int signal, bool is_program) {
  const pid_t helper = fork();
  if (helper == 0) {
    if (is_program) execlp("sleep", "sleep", "200", nullptr);
    idle();
  }
  // A program has had time to start.
  if (is_program) usleep(20'000);
  int status = 0;
  return kill(helper, signal) == 0 && waitpid(helper, &status, 0) == helper && WTERMSIG(status) == signal;
}

/// Leaves a plain child, and a daemon with a child, and names them in the file `helpers`.
bool leave_helpers() {
  const auto settle = [] {
    for (const int signal : {SIGINT, SIGTERM, SIGHUP}) std::signal(signal, SIG_IGN);
    std::ofstream("helpers", std::ios::app) << getpid() << '\n';
    idle();
  };
  if (fork() == 0) settle();
  if (fork() == 0) {
    setsid();
    if (fork() != 0) _exit(0);
    fork();
    settle();
  }
  for (std::ptrdiff_t lines = 0; lines < 3; usleep(1000)) {
    std::ifstream file("helpers");
    lines = std::count(std::istreambuf_iterator<char>(file), {}, '\n');
  }
  return true;
}

}  // namespace

extern "C" {

int prints(std::size_t n, const std::uint16_t* x, const std::uint32_t* bits, std::uint8_t* y) {
  // It is more than a pipe holds.
  static const bool has_printed = std::printf("hello\n%*s\n", 200'000, "") > 0 && std::fflush(stdout) == 0;
  return has_printed && std::fputs("a call\n", stderr) >= 0 ? halves(n, x, bits, y) : 1;
}

int ends_helpers(std::size_t n, const std::uint16_t* x, const std::uint32_t* bits, std::uint8_t* y) {
  static const bool have_ended =
      std::ranges::all_of(std::vector{SIGTERM, SIGINT, SIGUSR1, SIGALRM, SIGPIPE},
                          [](int signal) { return ends_helper_with(signal, false) && ends_helper_with(signal, true); });
  return have_ended ? halves(n, x, bits, y) : 1;
}

int leaves_helpers(std::size_t n, const std::uint16_t* x, const std::uint32_t* bits, std::uint8_t* y) {
  static const bool are_left = leave_helpers();
  return are_left ? halves(n, x, bits, y) : 1;
}

/// Without its helper it gives nonsense, and no error.
int needs_helper(std::size_t n, const std::uint16_t* x, const std::uint32_t* bits, std::uint8_t* y) {
  static const pid_t helper = fork();
  if (helper == 0) idle();
  const int status = halves(n, x, bits, y);
  if (waitpid(helper, nullptr, WNOHANG) != 0) std::fill_n(y, n, 0x3c);
  return status;
}

int reads_terminal(std::size_t n, const std::uint16_t* x, const std::uint32_t* bits, std::uint8_t* y) {
  static const bool is_allowed = std::ifstream("/dev/tty").get() == 'y';
  return is_allowed ? halves(n, x, bits, y) : 1;
}

int keeps_log(std::size_t n, const std::uint16_t* x, const std::uint32_t* bits, std::uint8_t* y) {
  static const bool is_written = (std::ofstream("log") << std::string(1 << 16, '.') << std::flush).good();
  return is_written ? halves(n, x, bits, y) : 1;
}

int needs_memory(std::size_t n, const std::uint16_t* x, const std::uint32_t* bits, std::uint8_t* y) {
  static std::vector<char> table;
  table.reserve(std::size_t{4} << 30);
  return halves(n, x, bits, y);
}
}
