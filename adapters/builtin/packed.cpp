#include <sraudit/adapters/builtin/packed.hpp>

#include <fmt/format.h>
#include <algorithm>
#include <sraudit/oracle/input_error.hpp>
#include <sraudit/oracle/wide.hpp>

namespace sraudit {
namespace {

/// In the order of `packed_builtins`.
enum class PackingFault {
  lanes_share,
  lanes_overlap,
  lanes_reversed,
  byte_overwritten,
  offset_ignored,
  offset_wraps,
  none
};

class PackedKernel final : public Kernel {
 public:
  PackedKernel(std::string name, Signature signature, std::unique_ptr<Kernel> plain, PackingFault fault)
      : Kernel(std::move(name), std::move(signature)), plain_(std::move(plain)), fault_(fault) {}

  void run(const Call& call) override {
    thread_local std::vector<std::uint64_t> store;
    const Shape& shape = signature().shape;
    store.resize(std::max(store.size(), 2 * call.size));
    Call inner = call;
    if (shape.lanes > plain_->signature().shape.lanes) {
      inner.words = {reinterpret_cast<std::byte*>(store.data()), sizeof(std::uint32_t)};
      split_words(call, inner.words.as<std::uint32_t>());
    }
    if (shape.packing != Packing::none) inner.results[0].data = reinterpret_cast<std::byte*>(store.data() + call.size);
    if (fault_ == PackingFault::offset_ignored) inner.offset = 0;
    fault_ == PackingFault::offset_wraps ? run_wrapping(inner) : plain_->run(inner);

    for (std::size_t i = 0; fault_ == PackingFault::lanes_reversed && i < call.size; i += shape.lanes) {
      with_width(inner.y().width,
                 [&]<class T>(T) { std::reverse(inner.y().as<T>() + i, inner.y().as<T>() + i + shape.lanes); });
    }
    auto* bytes = call.y().as<std::uint8_t>();
    for (std::size_t i = 0; shape.packing != Packing::none && i < call.size; ++i) {
      const int kept = i % 2 == 0 || fault_ == PackingFault::byte_overwritten ? 0 : bytes[i / 2];
      const int shift = (i % 2 == 0) == (shape.packing == Packing::low_first) ? 0 : 4;
      bytes[i / 2] = static_cast<std::uint8_t>(kept | (inner.y().as<std::uint8_t>()[i] & 0xf) << shift);
    }
  }

 private:
  void split_words(const Call& call, std::uint32_t* parts) const {
    const int lanes = signature().shape.lanes;
    const int bits = plain_->signature().randomness.bits;
    const int stride = fault_ == PackingFault::lanes_share     ? 0
                       : fault_ == PackingFault::lanes_overlap ? bits - 1
                                                               : bits;
    for (std::size_t group = 0; group < call.size / lanes; ++group) {
      const std::uint64_t word = call.words.get(group);
      for (int slot = 0; slot < lanes; ++slot)
        *parts++ = static_cast<std::uint32_t>(word >> slot * stride & low_mask(bits));
    }
  }

  /// As a kernel with a 32-bit counter does.
  void run_wrapping(Call call) {
    call.offset &= low_mask(32);
    const std::size_t before = std::min<std::uint64_t>(call.size, low_mask(32) - call.offset + 1);
    plain_->run(call.slice(0, before));
    call.offset = 0;
    plain_->run(call.slice(before, call.size - before));
  }

  std::unique_ptr<Kernel> plain_;
  PackingFault fault_;
};

}  // namespace

std::vector<BuiltinInfo> packed_builtins() {
  using enum Randomness::Kind;
  return {{"lanes-share", "lanes", "gives every lane the same part of the word", {bits}},
          {"lanes-overlap", "lanes", "gives neighboring lanes one bit in common", {bits}},
          {"lanes-reversed", "batch", "returns the lanes of each group in reverse", {bits}},
          {"byte-overwritten", "batch", "packs a second 4-bit result over the first", {bits, seed, hidden}},
          {"offset-ignored", "batch", "starts every call at the start of the seed's stream", {seed}},
          {"offset-wraps", "streams", "keeps the offset in 32 bits", {seed}}};
}

std::unique_ptr<Kernel> open_packed_builtin(const KernelRequest& request, KernelOpener open_plain) {
  const std::vector<BuiltinInfo> infos = packed_builtins();
  const auto fault = static_cast<PackingFault>(
      std::ranges::find(infos, request.name.substr(builtin_prefix.size()), &BuiltinInfo::name) - infos.begin());
  Shape shape = request.shape;
  if (fault <= PackingFault::lanes_reversed) shape.lanes = std::max(shape.lanes, 2);
  if (fault == PackingFault::byte_overwritten && shape.packing == Packing::none) shape.packing = Packing::low_first;

  KernelRequest part = request;
  part.shape.packing = Packing::none;
  if (fault != PackingFault::none) part.name = fmt::format("{}ideal", builtin_prefix);
  if (fault == PackingFault::offset_ignored || fault == PackingFault::offset_wraps) {
    part.randomness = request.randomness.value_or(Randomness{Randomness::Kind::seed, 32, true});
    if (!part.randomness->has_offset) throw InputError(request.name + " needs --random seed+offset");
  }
  std::unique_ptr<Kernel> plain = open_plain(part);
  Signature signature = plain->signature();
  if (shape.lanes > signature.shape.lanes && signature.randomness.has_words()) {
    // A rule's own bit count is that of one lane.
    const bool is_rule = !request.randomness && signature.randomness.bits != 32;
    signature.randomness.bits *= is_rule ? shape.lanes : 1;
    if (signature.randomness.bits > 64 || signature.randomness.bits < shape.lanes)
      throw InputError(fmt::format("a word of {} bits cannot serve {} lanes: give --random bits:N",
                                   signature.randomness.bits, shape.lanes));
    part.randomness = {Randomness::Kind::bits, signature.randomness.bits / shape.lanes};
    plain = open_plain(part);
  }
  shape.lanes = std::max(shape.lanes, signature.shape.lanes);
  signature.shape = shape;
  if (fault == PackingFault::none && shape.packing == Packing::none && shape.lanes == plain->signature().shape.lanes)
    return plain;
  return std::make_unique<PackedKernel>(request.name, signature, std::move(plain), fault);
}

}  // namespace sraudit
