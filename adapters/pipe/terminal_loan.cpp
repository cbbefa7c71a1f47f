#include <sraudit/adapters/pipe/terminal_loan.hpp>

#include <fcntl.h>
#include <unistd.h>
#include <csignal>
#include <utility>

namespace sraudit {

bool TerminalLoan::begin(pid_t group) {
  end();
  const int terminal = open("/dev/tty", O_RDWR | O_CLOEXEC);
  if (terminal < 0) return false;
  if (tcgetpgrp(terminal) == getpgrp() && tcsetpgrp(terminal, group) == 0) {
    terminal_ = terminal;
    return true;
  }
  close(terminal);
  return false;
}

bool TerminalLoan::end() {
  if (terminal_ < 0) return false;
  // This group is in the background, where asking for the terminal would stop it.
  sigset_t stop;
  sigset_t before;
  sigemptyset(&stop);
  sigaddset(&stop, SIGTTOU);
  pthread_sigmask(SIG_BLOCK, &stop, &before);
  tcsetpgrp(terminal_, getpgrp());
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  close(std::exchange(terminal_, -1));
  return true;
}

}  // namespace sraudit
