#pragma once

#include <sys/types.h>
#include <sraudit/sharing/channel.hpp>

namespace sraudit {

/// How many ranks mpirun or srun has started, this process among them. It is 1 without one, in the shell of
/// `srun --pty`, and with SRAUDIT_MPI=off.
int launched_ranks();

/// Throws InputError under a launcher with several ranks, each of which would do all of the command's work.
void require_one_rank(std::string_view command);

/// This process's place among the ranks. MPI itself runs in the program sraudit-mpi, so the command need not link it,
/// and no process that has started MPI ever forks.
class Ranks {
 public:
  /// The peer of a frame that tells sraudit-mpi that this rank has finished. An empty frame comes from one that has.
  static constexpr int farewell = -1;

  /// Throws InputError when the launched ranks cannot be joined.
  Ranks();
  Ranks(const Ranks&) = delete;
  Ranks& operator=(const Ranks&) = delete;
  /// Waits until MPI has ended.
  ~Ranks();

  int own() const { return own_; }
  int count() const { return count_; }
  /// Frames go between rank 0 and any other.
  Channel& channel() { return channel_; }

 private:
  explicit Ranks(std::array<int, 2> ends);
  void leave();

  Channel channel_;
  pid_t relay_ = 0;
  int own_ = 0;
  int count_ = launched_ranks();
};

}  // namespace sraudit
