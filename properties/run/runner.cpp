#include <sraudit/properties/run/runner.hpp>

#include <algorithm>
#include <sraudit/adapters/limits.hpp>
#include <sraudit/properties/run/prober.hpp>

namespace sraudit {

namespace {

/// A call whose arrays are at start(number in the workspace, the port).
Call blank_call(const Signature& signature, const auto& start) {
  Call call;
  const auto column = [&](int which, int width, std::size_t sharing = 1) {
    return Column{start(which, width, sharing), width};
  };
  call.operands[0] = column(0, signature.from.bytes());
  call.words = column(1, signature.randomness.word_bytes());
  call.results[0] = column(2, signature.result_format().bytes());
  int place = 0;
  for (const Port& port : signature.shape.operands)
    ++place, call.operands.at(place) = column(2 + place, port.format.bytes(), port.sharing);
  place = 0;
  for (const Port& port : signature.shape.results)
    ++place, call.results.at(place) = column(4 + place, port.format.bytes(), port.sharing);
  return call;
}

}  // namespace

Runner::Runner(Kernel& kernel, Workspace& workspace, int thread, Workspace::Halt heeded)
    : kernel_(&kernel),
      workspace_(&workspace),
      thread_(thread),
      room_(thread == 0 ? Workspace::longest_call : Workspace::longest_parallel_call),
      thread_state_(&workspace.thread_state(thread)),
      halt_(&workspace.progress().halt),
      heeded_(heeded),
      blank_(blank_call(kernel.signature(),
                        [&](int which, int, std::size_t) { return workspace.array(thread, which); })) {}

Call Runner::long_blank(std::size_t size) const {
  return blank_call(kernel_->signature(), [&](int which, int width, std::size_t sharing) {
    return workspace_->long_array(thread_, which, (sharing == 0 ? 1 : size / sharing + 1) * width);
  });
}

Call Runner::restore(const SavedCall& saved, std::size_t size) const {
  Call call = prepare(size, saved.shift);
  for (std::size_t i = 0; i < saved.operands.size(); ++i) call.operands.at(i).write({saved.operands[i].data(), size});
  if (!saved.words.empty()) call.words.write({saved.words.data(), size});
  call.seed = saved.seed;
  call.offset = saved.offset;
  return call;
}

void Runner::run(const Call& call) {
  if (halt_->load(std::memory_order_relaxed) >= heeded_) throw OutOfBudget{};
  if (protects_inputs_) {
    inputs_.assign(call.x().data, call.x().data + call.size * call.x().width);
    words_.assign(call.words.data, call.words.data + call.size * call.words.width);
  }
  // Only this thread writes its thread state, so plain loads and stores do, without the cost of a locked add.
  const std::uint64_t ticks = thread_state_->ticks.load(std::memory_order_relaxed);
  thread_state_->call = call;
  thread_state_->call.number = ticks / 2;
  thread_state_->evaluations.store(thread_state_->evaluations.load(std::memory_order_relaxed) + call.size,
                                   std::memory_order_relaxed);
  thread_state_->ticks.store(ticks + 1, std::memory_order_release);
  try {
    kernel_->run(thread_state_->call);
  } catch (const KernelError&) {
    throw;
  } catch (const std::exception& error) {
    if (limit_behind(error)) throw;
    throw KernelError(std::string("throws an exception: ") + error.what());
  }
  thread_state_->ticks.store(ticks + 2, std::memory_order_release);
  if (protects_inputs_) {
    std::ranges::copy(inputs_, call.x().data);
    std::ranges::copy(words_, call.words.data);
  }
}

}  // namespace sraudit
