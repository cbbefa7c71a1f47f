#pragma once

#include <algorithm>
#include <atomic>
#include <sraudit/adapters/kernel.hpp>
#include <sraudit/properties/run/long_array.hpp>
#include <vector>

namespace sraudit {

/// A call copied out of the workspace, so that it can be made again.
struct SavedCall {
  /// x and the further operands, all of one length whatever their ports need.
  std::vector<std::vector<Code>> operands;
  std::vector<std::uint64_t> words;
  std::uint64_t seed = 0;
  std::uint64_t offset = 0;
  /// How many elements past a 64-byte boundary its arrays start.
  std::size_t shift = 0;
  /// The length of a call that was a tensor or too long to be copied, and has no operands here.
  std::size_t uncopied = 0;
  Tensor tensor;

  std::size_t size() const { return operands.front().size(); }

  SavedCall slice(std::size_t first, std::size_t count) const {
    const auto part = [&](const std::vector<std::uint64_t>& all) {
      return all.empty() ? all : std::vector(all.data() + first, all.data() + first + count);
    };
    SavedCall call{{}, part(words), seed, offset, shift};
    std::ranges::transform(operands, std::back_inserter(call.operands), part);
    return call;
  }
};

/// The memory in which calls are made. It is shared across fork, so that a parent can see what its child was
/// running when it died.
class Workspace {
 public:
  static constexpr int most_threads = 256;
  static constexpr std::size_t arrays = 9;
  /// The longest call that is shared, on thread 0 and on the others. A longer one is in the process's own memory.
  static constexpr std::size_t longest_call = (std::size_t{1} << 21) + 64;
  static constexpr std::size_t longest_parallel_call = std::size_t{1} << 16;
  /// Each array has at least this many spare bytes on both sides.
  static constexpr std::size_t margin = std::size_t{1} << 16;

  /// What one thread is doing.
  struct alignas(64) ThreadState {
    std::atomic<std::uint64_t> evaluations{0};
    /// Odd while the kernel runs.
    std::atomic<std::uint64_t> ticks{0};
    Call call;
  };

  /// Which calls an interruption has put an end to: first those of long passes, and later all.
  enum class Halt { none, passes, all };

  struct Progress {
    std::atomic<std::uint64_t> planned{0};
    /// Evaluations that count for this audit, and were made on other ranks or before a checkpoint.
    std::atomic<std::uint64_t> elsewhere{0};
    std::atomic<int> threads{1};
    std::atomic<Halt> halt{Halt::none};
    /// A call may have to be compiled first, and gets longer before it counts as a hang.
    std::atomic<bool> compiles{false};
  };

  Workspace();
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  ThreadState& thread_state(int thread) const { return header_->thread_states.at(thread); }
  Progress& progress() const { return header_->progress; }
  /// The start of one of a thread's arrays: x, the words, y, two further operands and four further results.
  std::byte* array(int thread, int which) const;

  /// The same for a longer call, with room for that many bytes. It lasts until the thread asks for it again.
  std::byte* long_array(int thread, int which, std::size_t bytes);
  /// Those of thread 0.
  std::span<LongArray> long_arrays() { return long_arrays_.front(); }
  void free_long_arrays() { std::ranges::for_each(long_arrays(), &LongArray::release); }

  std::uint64_t evaluations() const;
  /// The calls that were entered and never returned. Of a long one only the length is known.
  std::vector<SavedCall> unfinished_calls() const;
  /// Forgets all calls and counts.
  void reset();

 private:
  struct Header {
    std::array<ThreadState, most_threads> thread_states;
    Progress progress;
  };

  bool holds(Column column, std::size_t size) const;

  Header* header_;
  std::array<std::array<LongArray, arrays>, most_threads> long_arrays_;
};

}  // namespace sraudit
