#include <sraudit/audit/jobs.hpp>

#include <fmt/format.h>
#include <sraudit/adapters/device/device.hpp>
#include <sraudit/adapters/environment.hpp>
#include <sraudit/adapters/tiles.hpp>
#include <sraudit/adapters/views.hpp>
#include <sraudit/properties/arithmetic/arithmetic.hpp>
#include <sraudit/properties/calls/packing.hpp>
#include <sraudit/properties/cast/cast_stages.hpp>
#include <sraudit/properties/cast/matching.hpp>
#include <sraudit/properties/checks/judge.hpp>
#include <sraudit/properties/contract/vendors.hpp>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/dependence/shared_bits.hpp>
#include <sraudit/properties/quantiser/quantisers.hpp>
#include <sraudit/properties/run/budgets.hpp>
#include <sraudit/properties/run/lengths.hpp>
#include <sraudit/request/request.hpp>

namespace sraudit {
namespace {

/// The slots of a vendor's first reading, whichever one the kernel turned out to follow.
int grouping(const Signature& signature, Contract contract) {
  contract.reading.clear();
  return slots_of(readings(contract, signature).front());
}

/// The operands of `--at`, which may be only the nearest to those that were typed.
Fact input_fact(const Options& options, const Signature& signature) {
  std::vector codes{*options.at};
  std::ranges::copy(options.at_operands, std::back_inserter(codes));
  return {"input", operands_text(signature, codes), signature.from.hex(*options.at)};
}

/// A kernel's calls kept within `--longest`, its results unpacked, and then one of its slots.
class Views {
 public:
  Views(Kernel& kernel, const Options& options, int slot)
      : contracts(readings(options.contract, kernel.signature())),
        // A quantiser's slots are audited together.
        lanes(kernel.signature().shape.op == Op::block
                  ? 1
                  : std::max(kernel.signature().shape.lanes, grouping(kernel.signature(), options.contract))),
        packing(kernel.signature().shape.packing),
        whole(&kernel) {
    if (const Shape& shape = kernel.signature().shape;
        shape.op == Op::block && shape.tensors.kind >= Tensors::Kind::matrix)
      whole = (shaped_ = in_tiles(*whole, options.multiple_of.value_or(1))).get();
    // A device function takes one element, whatever the length.
    if (options.longest && DeviceKernel::of(kernel) == nullptr)
      whole = (pieces_ = in_pieces(*whole, *options.longest)).get();
    if (packing != Packing::none) whole = (unpacked_ = unpacked(*whole)).get();
    const std::uint64_t reserved = contracts.front().reserved_bits & low_mask(kernel.signature().randomness.bits);
    const std::size_t longest = options.longest.value_or(lanes > 1 ? longest_slow_call : usual_longest_call);
    one = lanes > 1 || reserved != 0 ? (slot_ = slot_of(*whole, lanes, slot, reserved, longest)).get() : whole;
  }

  std::vector<Contract> contracts;
  int lanes;
  Packing packing;
  Kernel* whole;
  Kernel* one;

 private:
  std::unique_ptr<Kernel> shaped_;
  std::unique_ptr<Kernel> pieces_;
  std::unique_ptr<Kernel> unpacked_;
  std::unique_ptr<Kernel> slot_;
};

void audit_cast(const Views& views, Workspace& workspace, const Options& options, const std::set<Area>& avoided,
                int slot, const Publish& publish) {
  Options own = slot_share(options, views.lanes);
  const auto start = [&](const Contract& reading) {
    own.contract = in_slot(reading, slot);
    auto session = std::make_unique<CastSession>(*views.one, workspace, own, avoided);
    if (own.threads != options.threads) session->card.notes.emplace_back(thread_note);
    if (!reading.reading.empty()) session->card.facts.push_back({"reading", reading.reading, reading.reading});
    return session;
  };

  std::size_t chosen = 0;
  std::unique_ptr<CastSession> session;
  const auto pass_on = [&] {
    Part part = summarize(*session, session.get());
    part.reading = session->card.facts.empty() ? "" : views.contracts[chosen].reading;
    publish(part);
  };
  if (views.contracts.size() > 1) {
    session = start(views.contracts.front());
    session->card.facts.clear();
    pass_on();
    if (session->remaining() >= 1 << 18) chosen = closest_reading(*session, views.contracts, slot);
  }
  for (;; own.threads = 1) {
    session = start(views.contracts[chosen]);
    try {
      run_cast(*session, pass_on);
      if (explain_packing(*session, views.packing)) pass_on();
    } catch (const NotThreadSafe&) {
      workspace.reset();
      continue;
    }
    find_matches(*session, known_contracts(views.whole->signature()), slot);
    if (!session->card.matches.empty()) pass_on();
    return;
  }
}

}  // namespace

Host::Job slot_job(const Options& options, const std::set<Area>& avoided, int slot) {
  return [&, slot](Kernel& kernel, Workspace& workspace, const Publish& publish) {
    note_loaded_modes();
    require_applicable(options, kernel.signature().shape);
    validate(options, kernel.signature());
    const Views views(kernel, options, slot);
    const Options own = paced(options, kernel, views.lanes);
    const Op op = kernel.signature().shape.op;
    const auto labelled = [&](Part part) {
      part.signature = kernel.signature();
      part.slots = views.lanes;
      if (options.at) part.result.facts.insert(part.result.facts.begin(), input_fact(options, kernel.signature()));
      publish(part);
    };
    if (op >= Op::quantise) return audit_quantiser(*views.whole, workspace, own, labelled);
    if (op != Op::cast || options.contract.intermediate)
      return audit_operation(*views.whole, workspace, own, avoided, labelled);
    audit_cast(views, workspace, own, avoided, slot, labelled);
  };
}

Host::Job on_slot(Host::Job job, const Options& options, int slot) {
  return [&options, slot, job = std::move(job)](Kernel& kernel, Workspace& workspace, const Publish& publish) {
    job(*in_whole_blocks(*Views(kernel, options, slot).one), workspace, publish);
  };
}

Host::Job between_slots_job(const Options& options) {
  return [&](Kernel& kernel, Workspace& workspace, const Publish& publish) {
    publish({});
    // A kernel that makes its own draws has slots only because its vendor declares that they share them.
    if (!kernel.signature().randomness.has_words()) return;
    const Views views(kernel, options, 0);
    Options own = comparison_share(paced(options, kernel, views.lanes), views.lanes);
    own.contract = views.contracts.front();
    publish(judge_shared_bits(*views.whole, workspace, own));
  };
}

}  // namespace sraudit
