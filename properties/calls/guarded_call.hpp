#pragma once

#include <sraudit/properties/run/session.hpp>

namespace sraudit {

/// Makes calls between canaries, and fails `batch` when the kernel writes where it must not or leaves a result out.
class Guard {
 public:
  explicit Guard(Session& session) : session_(session) {}

  /// The call's results. Empty when some were not written.
  std::optional<std::vector<Code>> run(const SavedCall& saved);

 private:
  enum class MemoryFault { past_end, before_start, changes_input, unwritten };
  struct Seen {
    std::vector<Code> y;
    /// The first element or byte at which each fault shows.
    std::map<MemoryFault, std::size_t> memory_faults;
  };

  Seen watch(const SavedCall& saved);
  void report(MemoryFault memory_fault, const SavedCall& saved, std::size_t where);

  Session& session_;
  std::set<MemoryFault> reported_;
};

}  // namespace sraudit
