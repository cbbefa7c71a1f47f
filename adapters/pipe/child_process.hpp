#pragma once

#include <sys/types.h>
#include <array>
#include <map>
#include <optional>
#include <sraudit/adapters/pipe/terminal_loan.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace sraudit {

/// A shell command whose three standard streams are pipes to this process. Nothing here blocks for long. The command
/// has a process group of its own, which is killed with this object, or with this process, however that ends. If it
/// asks for the terminal, it has that until it next writes to its output.
class ChildProcess {
 public:
  /// Adds `variables` to its environment. Throws std::system_error.
  ChildProcess(const std::string& command, const std::map<std::string, std::string>& variables);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  /// Sends what fits of `unsent` and drops that from it, then adds to `received` what comes within a twentieth of a
  /// second. Returns whether anything was sent.
  bool exchange(std::vector<std::string_view>& unsent, std::string& received);

  /// Whether all that it will ever write has been received.
  bool has_ended() const { return has_ended_; }
  /// How it ended, as in "exits with status 3". Throws LimitReached if a limit ended it.
  std::string ending();
  /// After `ending`: whether that was an exit with the status 0.
  bool has_succeeded() const { return status_ == 0; }
  /// The last few kilobytes of its standard error.
  const std::string& errors() const { return errors_; }

  /// Lets it see the end of its input.
  void close_input();

 private:
  /// Both ends are closed on exec.
  class Pipe {
   public:
    enum End { reading, writing };

    Pipe();
    Pipe(const Pipe&) = delete;
    Pipe& operator=(const Pipe&) = delete;
    ~Pipe() { close(reading), close(writing); }

    int operator[](End end) const { return ends_.at(end); }
    void close(End end);

   private:
    std::array<int, 2> ends_{-1, -1};
  };

  bool send(std::vector<std::string_view>& unsent);
  bool receive(Pipe& pipe, std::string& text);
  /// Waits up to that long for it to exit.
  bool has_exited(double seconds = 0);
  /// Follows a change in its state, as waitpid gives it.
  void heed(int status);
  void kill_group() const;

  Pipe input_;
  Pipe output_;
  Pipe error_;
  /// The guard kills the process group when this closes.
  Pipe lifeline_;
  pid_t guard_ = 0;
  pid_t command_ = 0;
  TerminalLoan terminal_;
  bool awaits_terminal_ = false;
  std::optional<int> status_;
  bool has_ended_ = false;
  std::string errors_;
  std::vector<char> buffer_ = std::vector<char>(std::size_t{1} << 18);
};

}  // namespace sraudit
