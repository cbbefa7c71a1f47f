#include <sraudit/sharing/checkpoint_lock.hpp>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>
#include <sraudit/adapters/files/whole_files.hpp>
#include <sraudit/oracle/input_error.hpp>

namespace sraudit {
namespace {

bool is_named(int file, const std::filesystem::path& path) {
  struct stat opened{};
  struct stat named{};
  return fstat(file, &opened) == 0 && stat(path.c_str(), &named) == 0 && opened.st_ino == named.st_ino;
}

}  // namespace

CheckpointLock::CheckpointLock(const std::filesystem::path& checkpoint) : path_(target_of(checkpoint)) {
  path_.replace_filename("." + path_.filename().string() + ".lock");
  while ((file_ = open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)) >= 0) {
    // Unlike flock's, this lock is not shared with the processes that are forked from this one.
    const bool is_taken = lockf(file_, F_TLOCK, 0) != 0 && (errno == EACCES || errno == EAGAIN);
    // Its last holder may have removed it since it was opened.
    if (!is_taken && is_named(file_, path_)) return;
    close(file_);
    if (is_taken) {
      throw InputError(fmt::format(
          "the checkpoint '{}' is in use by another audit: wait for that, or name another file; if both are ranks of "
          "one job, start them with mpirun or srun, as this launcher does not say how many there are",
          checkpoint.string()));
    }
  }
}

CheckpointLock::~CheckpointLock() {
  if (file_ < 0) return;
  unlink(path_.c_str());
  close(file_);
}

}  // namespace sraudit
