// sraudit-mpi: carries the frames of one rank's sraudit, which come and go on standard input, to and from the others.
#include <mpi.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <csignal>
#include <cstdio>
#include <list>
#include <sraudit/sharing/ranks.hpp>

namespace sraudit {
namespace {

class Relay {
 public:
  Relay() {
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
    peers_left_ = rank_ == 0 ? size_ - 1 : 1;
    channel_.send({rank_, std::to_string(size_)});
  }

  /// Returns when this rank and its peers have all said farewell, so that no message is still under way.
  void run() {
    while (!has_left_ || peers_left_ > 0 || !sending_.empty()) {
      // MPI cannot be polled together with a socket, and its own waits would spin on a core that the kernel needs.
      pollfd waiting = channel_.events();
      poll(&waiting, 1, sending_.empty() ? 1 : 0);
      while (auto frame = channel_.receive()) pass_out(std::move(*frame));
      // The command was killed with units in hand. The others would wait for them for ever.
      if (!channel_.is_open() && !has_left_) MPI_Abort(MPI_COMM_WORLD, 2);
      while (pass_in()) {
      }
      sending_.remove_if([](Sending& one) {
        int done = 0;
        MPI_Test(&one.request, &done, MPI_STATUS_IGNORE);
        return done != 0;
      });
    }
  }

 private:
  struct Sending {
    std::string bytes;
    MPI_Request request = MPI_REQUEST_NULL;
  };

  void pass_out(Channel::Frame frame) {
    if (frame.peer != Ranks::farewell) return start_sending(frame.peer, std::move(frame.bytes));
    has_left_ = true;
    for (int peer = 0; peer < size_; ++peer) {
      if ((peer == 0) != (rank_ == 0)) start_sending(peer, "");
    }
  }

  void start_sending(int peer, std::string bytes) {
    Sending& one = sending_.emplace_back(Sending{std::move(bytes)});
    MPI_Isend(one.bytes.data(), static_cast<int>(one.bytes.size()), MPI_BYTE, peer, 0, MPI_COMM_WORLD, &one.request);
  }

  bool pass_in() {
    int has_come = 0;
    MPI_Status status;
    MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &has_come, &status);
    if (has_come == 0) return false;
    int size = 0;
    MPI_Get_count(&status, MPI_BYTE, &size);
    Channel::Frame frame{status.MPI_SOURCE, std::string(size, '\0')};
    MPI_Recv(frame.bytes.data(), size, MPI_BYTE, frame.peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (size == 0) --peers_left_;
    if (!has_left_) channel_.send(frame);
    return true;
  }

  Channel channel_{STDIN_FILENO};
  int rank_ = 0;
  int size_ = 0;
  int peers_left_ = 0;
  bool has_left_ = false;
  std::list<Sending> sending_;
};

}  // namespace
}  // namespace sraudit

int main(int argc, char** argv) {
  if (struct stat input{}; fstat(STDIN_FILENO, &input) != 0 || !S_ISSOCK(input.st_mode)) {
    std::fputs("sraudit-mpi: sraudit starts this program itself: run 'mpirun sraudit audit ...'\n", stderr);
    return 2;
  }
  // An interrupted audit still has its report to agree on.
  std::signal(SIGINT, SIG_IGN);
  std::signal(SIGTERM, SIG_IGN);
  // MPI can wait for ever on a launcher that is gone, so this outlives its command only for long enough to abort the
  // job.
  std::signal(SIGHUP, [](int) { alarm(10); });
  prctl(PR_SET_PDEATHSIG, SIGHUP);
  MPI_Init(&argc, &argv);
  sraudit::Relay().run();
  MPI_Finalize();
}
