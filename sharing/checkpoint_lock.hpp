#pragma once

#include <filesystem>

namespace sraudit {

/// Keeps other audits from a checkpoint, for as long as this object and this process live. The lock is on a file beside
/// the checkpoint, which is itself replaced at every write.
class CheckpointLock {
 public:
  /// Throws InputError if another audit has it. In a folder that cannot be written, or has no locks, it holds nothing.
  explicit CheckpointLock(const std::filesystem::path& checkpoint);
  CheckpointLock(const CheckpointLock&) = delete;
  CheckpointLock& operator=(const CheckpointLock&) = delete;
  ~CheckpointLock();

 private:
  std::filesystem::path path_;
  int file_ = -1;
};

}  // namespace sraudit
