#include <sraudit/properties/jobs/jobs.hpp>

#include <fmt/format.h>
#include <sraudit/adapters/views.hpp>
#include <sraudit/properties/arithmetic/arithmetic.hpp>
#include <sraudit/properties/calls/packing.hpp>
#include <sraudit/properties/cast/matching.hpp>
#include <sraudit/properties/cast/stages.hpp>
#include <sraudit/properties/checks/summary.hpp>
#include <sraudit/properties/contract/vendors.hpp>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/dependence/shared_bits.hpp>
#include <sraudit/properties/findings/below_range.hpp>
#include <sraudit/properties/findings/provenance.hpp>
#include <sraudit/properties/quantiser/quantisers.hpp>
#include <sraudit/properties/run/budgets.hpp>

namespace sraudit {
namespace {

/// The slots of a vendor's first reading, whichever one the kernel turned out to follow.
int grouping(const Signature& signature, Contract contract) {
  contract.reading.clear();
  return slots_of(readings(contract, signature).front());
}

/// The operands of `--at`, which may be only the nearest to those that were typed.
Fact input_fact(const Options& options, const Signature& signature) {
  std::string text = "x = " + input_text(signature.from, *options.at);
  for (std::size_t i = 0; i < std::min(options.at_operands.size(), signature.shape.operands.size()); ++i) {
    const Port& port = signature.shape.operands[i];
    text += fmt::format(", {} = {}", port.name, input_text(port.format, options.at_operands[i]));
  }
  return {"input", text, signature.from.hex(*options.at)};
}

/// A kernel's results unpacked, and then one of its slots.
class Views {
 public:
  Views(Kernel& kernel, const Contract& contract, int slot)
      : contracts(readings(contract, kernel.signature())),
        lanes(std::max(kernel.signature().shape.lanes, grouping(kernel.signature(), contract))),
        packing(kernel.signature().shape.packing),
        whole(&kernel) {
    if (packing != Packing::none) whole = (unpacked_ = unpacked(kernel)).get();
    const std::uint64_t reserved = contracts.front().reserved_bits & low_mask(kernel.signature().randomness.bits);
    one = lanes > 1 || reserved != 0 ? (slot_ = slot_of(*whole, lanes, slot, reserved)).get() : whole;
  }

  std::vector<Contract> contracts;
  int lanes;
  Packing packing;
  Kernel* whole;
  Kernel* one;

 private:
  std::unique_ptr<Kernel> unpacked_;
  std::unique_ptr<Kernel> slot_;
};

void audit_cast(const Views& views, Workspace& workspace, const Options& options, const std::set<Area>& avoided,
                int slot, const Host::Publish& publish) {
  Options own = slot_share(options, views.lanes);
  const auto start = [&](const Contract& reading) {
    own.contract = in_slot(reading, slot);
    auto session = std::make_unique<Session>(*views.one, workspace, own, avoided);
    if (own.threads != options.threads) session->notes.emplace_back(thread_note);
    if (!reading.reading.empty()) session->facts.push_back({"reading", reading.reading, reading.reading});
    return session;
  };

  std::size_t chosen = 0;
  if (views.contracts.size() > 1) {
    const auto session = start(views.contracts.front());
    session->facts.clear();
    publish(summarize(*session));
    if (session->remaining() >= 1 << 18) chosen = closest_reading(*session, views.contracts, slot);
  }
  for (;; own.threads = 1) {
    const auto session = start(views.contracts[chosen]);
    try {
      run_stages(*session, [&] { publish(summarize(*session)); });
      if (explain_packing(*session, views.packing)) publish(summarize(*session));
    } catch (const NotThreadSafe&) {
      workspace.reset();
      continue;
    }
    find_matches(*session, known_contracts(views.whole->signature()), slot);
    const auto convention = undeclared_convention(*session);
    if (convention) {
      const std::string name(below_range_names.at(static_cast<std::size_t>(*convention)));
      session->facts.push_back({std::string(convention_fact), name, name});
    }
    if (convention || !session->matches.empty()) publish(summarize(*session));
    return;
  }
}

}  // namespace

Host::Job slot_job(const Options& options, const std::set<Area>& avoided, int slot) {
  return [&, slot](Kernel& kernel, Workspace& workspace, const Host::Publish& publish) {
    note_loaded_modes();
    validate(options, kernel.signature());
    const Views views(kernel, options.contract, slot);
    const Options own = paced(options, kernel, views.lanes);
    const Op op = kernel.signature().shape.op;
    const auto labelled = [&](Result result) {
      if (views.lanes > 1) result.provenance["lanes"] = std::to_string(views.lanes);
      if (options.at) result.facts.insert(result.facts.begin(), input_fact(options, kernel.signature()));
      publish(result);
    };
    if (op >= Op::quantise) return audit_quantiser(*views.whole, workspace, own, labelled);
    if (op != Op::cast || options.contract.intermediate)
      return audit_operation(*views.whole, workspace, own, avoided, labelled);
    audit_cast(views, workspace, own, avoided, slot, labelled);
  };
}

int slot_count(const Result& result) {
  return result.provenance.contains("lanes") ? std::stoi(result.provenance.at("lanes")) : 1;
}

std::optional<std::string> chosen_reading(const Result& result) {
  const auto fact = std::ranges::find(result.facts, "reading", &Fact::id);
  return fact == result.facts.end() ? std::nullopt : std::optional(fact->text);
}

Host::Job on_slot(Host::Job job, const Contract& contract, int slot) {
  return [&contract, slot, job = std::move(job)](Kernel& kernel, Workspace& workspace, const Host::Publish& publish) {
    job(*in_whole_blocks(*Views(kernel, contract, slot).one), workspace, publish);
  };
}

Host::Job between_slots_job(const Options& options) {
  return [&](Kernel& kernel, Workspace& workspace, const Host::Publish& publish) {
    publish({});
    // A kernel that makes its own draws has slots only because its vendor declares that they share them.
    if (!kernel.signature().randomness.has_words()) return;
    const Views views(kernel, options.contract, 0);
    Options own = comparison_share(paced(options, kernel, views.lanes), views.lanes);
    own.contract = views.contracts.front();
    publish(judge_shared_bits(*views.whole, workspace, own));
  };
}

}  // namespace sraudit
