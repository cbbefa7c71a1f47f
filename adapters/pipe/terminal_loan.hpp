#pragma once

#include <sys/types.h>

namespace sraudit {

/// Makes another process group the terminal's foreground one for a while, as a shell does for a job. Only that group
/// may read the terminal, as ssh does for a password.
class TerminalLoan {
 public:
  TerminalLoan() = default;
  TerminalLoan(const TerminalLoan&) = delete;
  TerminalLoan& operator=(const TerminalLoan&) = delete;
  ~TerminalLoan() { end(); }

  /// False unless this process's group has the terminal to lend.
  bool begin(pid_t group);
  /// False if it was not lent.
  bool end();

 private:
  int terminal_ = -1;
};

}  // namespace sraudit
