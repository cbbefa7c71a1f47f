#include <sraudit/properties/run/workspace.hpp>

#include <fmt/format.h>
#include <sys/mman.h>
#include <cerrno>
#include <system_error>

namespace sraudit {
namespace {

constexpr std::size_t arrays = Workspace::arrays;
constexpr std::size_t header_bytes = std::size_t{1} << 20;

/// Room for the widest elements, so that a kernel that writes wider ones than it declared stays inside.
constexpr std::size_t array_bytes(std::size_t elements) {
  return (8 * elements / Workspace::margin + 3) * Workspace::margin;
}

constexpr std::size_t thread_state_offset(int thread) {
  const std::size_t first = arrays * array_bytes(Workspace::longest_call);
  return header_bytes +
         (thread == 0 ? 0 : first + (thread - 1) * arrays * array_bytes(Workspace::longest_parallel_call));
}

constexpr std::size_t total_bytes = thread_state_offset(Workspace::most_threads);

/// Arrays start at different places in a page: a load stalls behind a store that is a whole number of pages away.
constexpr std::size_t start_of(int which) {
  return Workspace::margin + (which < 3 ? 1024 * (2 - which) : 3072 - 512 * (which % 2));
}

}  // namespace

Workspace::Workspace() {
  static_assert(sizeof(Header) <= header_bytes / 2);
  // Pages cost nothing until they are touched.
  void* memory = mmap(nullptr, total_bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) {
    throw std::system_error(errno, std::generic_category(),
                            fmt::format("cannot reserve {} MiB of addresses for calls", total_bytes >> 20));
  }
  header_ = new (memory) Header;
}

Workspace::~Workspace() { munmap(header_, total_bytes); }

std::byte* Workspace::array(int thread, int which) const {
  const std::size_t stride = array_bytes(thread == 0 ? longest_call : longest_parallel_call);
  return reinterpret_cast<std::byte*>(header_) + thread_state_offset(thread) + which * stride + start_of(which);
}

std::byte* Workspace::long_array(int thread, int which, std::size_t bytes) {
  return long_arrays_.at(thread).at(which).reserve(bytes + 3 * margin) + start_of(which);
}

std::uint64_t Workspace::evaluations() const {
  std::uint64_t total = progress().elsewhere;
  for (int thread = 0; thread < std::min<int>(progress().threads, most_threads); ++thread) {
    total += thread_state(thread).evaluations.load(std::memory_order_relaxed);
  }
  return total;
}

bool Workspace::holds(Column column, std::size_t size) const {
  const auto offset = reinterpret_cast<std::uintptr_t>(column.data) - reinterpret_cast<std::uintptr_t>(header_);
  return column.width >= 1 && column.width <= 8 && size <= longest_call && offset <= total_bytes - 8 * size;
}

std::vector<SavedCall> Workspace::unfinished_calls() const {
  std::vector<SavedCall> calls;
  for (const ThreadState& thread_state : header_->thread_states) {
    // A kernel that wrote at random may have damaged the record of its own call.
    const Call& call = thread_state.call;
    if (thread_state.ticks % 2 == 0) continue;
    const bool is_tensor = call.tensor.is_set && call.tensor.rank <= Tensor::most_axes;
    if (call.size > longest_call || is_tensor)
      calls.push_back({.seed = call.seed, .uncopied = call.size, .tensor = is_tensor ? call.tensor : Tensor{}});
    if (is_tensor || !holds(call.x(), call.size)) continue;
    SavedCall saved{.seed = call.seed,
                    .offset = call.offset,
                    .shift = reinterpret_cast<std::uintptr_t>(call.x().data) % 64 / call.x().width};
    for (const Column operand : call.operands) {
      if (holds(operand, call.size)) operand.read(saved.operands.emplace_back(call.size));
    }
    if (holds(call.words, call.size)) {
      saved.words.resize(call.size);
      call.words.read(saved.words);
    }
    calls.push_back(std::move(saved));
  }
  return calls;
}

void Workspace::reset() { header_ = new (header_) Header; }

}  // namespace sraudit
