#include <sraudit/properties/quantiser/blocks/calls.hpp>

#include <cstring>
#include <sraudit/properties/run/simd.hpp>

namespace sraudit::quantiser {

Calls::Calls(Kernel& tested, Workspace& memory, const Options& given, int shown)
    : kernel(tested),
      workspace(memory),
      intake(kernel.signature(), given.contract),
      signature(intake.seen()),
      scheme(Scheme::of(signature)),
      output(shown),
      block(scheme.is_given() ? 32 : scheme.block),
      inputs(Domain::of_inputs(signature.from, given.contract)),
      scales(Domain::of_scales(scheme.scale, given.contract)),
      options(given),
      // Zeros could be what a kernel fails on, but anything else could be the tensor's largest.
      filler_(inputs.code(scheme.has_tensor_scale ? 0 : 1)) {}

Call Calls::prepare(std::size_t size, const Setting& setting, int thread, std::size_t shift) const {
  const std::size_t granule = scheme.granule();
  const std::size_t whole = (size + (setting.anchor == 0 ? 0 : block) + granule - 1) / granule * granule;
  const Call call = prepare_exactly(whole, {}, setting, thread, shift);
  const auto end = static_cast<std::ptrdiff_t>(size);
  simd::fill(call.x().from(end), whole - size, setting.anchor == 0 ? filler_ : setting.anchor);
  if (call.words.width != 0) simd::fill(call.words.from(end), whole - size, 0);
  return call;
}

Call Calls::prepare_exactly(std::size_t size, const Tensor& tensor, const Setting& setting, int thread,
                            std::size_t shift) const {
  // The arrays of a long call have an entry for each whole block, and small tiles need more.
  const bool needs_more = tensor.is_set && !scheme.is_given() && size > Workspace::longest_parallel_call;
  const std::size_t room = needs_more ? std::max(size, signature.shape.results[0].length(tensor) * block) : size;
  Call call = intake.shown(Runner(kernel, workspace, thread).prepare(room, shift));
  call.size = size;
  call.tensor = tensor;
  if (tensor.is_set || size % scheme.granule() != 0) call.padding_limit = size;
  if (scheme.is_given()) call.operands[1].set(0, setting.scale);
  if (scheme.is_given() && scheme.has_zero_point)
    call.operands[2].set(0, static_cast<std::uint32_t>(setting.zero_point));
  // An earlier call's results must not pass for this one's.
  simd::fill(call.results.at(scheme.place_of_output(output)), size, poison);
  return call;
}

void Calls::transpose(Column column, std::size_t size) const {
  if (column.width == 0 || scheme.second != Second::columns) return;
  with_width(column.width, [&]<class T>(T) {
    for (T* tile = column.as<T>(); tile < column.as<T>() + size; tile += block * block) {
      for (std::size_t row = 1; row < block; ++row) {
        for (std::size_t i = 0; i < row; ++i) std::swap(tile[row * block + i], tile[i * block + row]);
      }
    }
  });
}

Call Calls::run(const Call& call, int thread) const {
  if (output == 1) transpose(call.x(), call.size), transpose(call.words, call.size);
  Runner runner(kernel, workspace, thread);
  // If the last call threw and the audit goes on, that was a refusal.
  runner.forget_call();
  intake.run(runner, call);
  if (output == 0) return call;
  Call shown = call;
  const std::size_t place = scheme.place_of_output(1);
  std::swap(shown.results[0], shown.results.at(place));
  std::swap(shown.results[1], shown.results.at(place + 1));
  for (const Column column : {shown.x(), shown.words, shown.y()}) transpose(column, call.size);
  return shown;
}

void Calls::pay(CastSession& session, const Call& call) {
  if (call.size > session.remaining()) throw OutOfBudget{};
  session.workspace.thread_state(0).evaluations += call.size;
}

Call Calls::draw(CastSession& session, Call call) const {
  pay(session, call);
  session.randomize(call);
  return run(call);
}

bool Calls::has_one_scaling(const Call& done, std::size_t blocks) const {
  const auto is_even = [&](Column column) { return simd::run_length(column, blocks) == blocks; };
  return scheme.is_given() || (is_even(done.results[1]) && (!scheme.has_zero_point || is_even(done.results[2])));
}

Scaling Calls::scaling(const Call& done, std::size_t index, const Setting& setting) const {
  if (scheme.is_given()) return {real_of(scheme.scale, setting.scale), 1, static_cast<Real>(setting.zero_point)};
  const auto [scale, other] = scale_codes(done, index);
  if (scheme.has_zero_point)
    return {real_of(scheme.scale, scale), 1, static_cast<Real>(static_cast<std::int32_t>(other))};
  return {real_of(scheme.scale, scale),
          scheme.has_tensor_scale ? real_of(signature.shape.results[1].format, other) : 1};
}

void repeat_block(Column x, std::span<const Code> block, std::size_t count) {
  x.write(block);
  const std::size_t bytes = count * block.size() * x.width;
  for (std::size_t filled = block.size() * x.width; filled < bytes; filled *= 2)
    std::memcpy(x.data + filled, x.data, std::min(filled, bytes - filled));
}

}  // namespace sraudit::quantiser
