#include <sraudit/audit/jobs.hpp>

#include <fmt/format.h>
#include <numeric>
#include <sraudit/adapters/arrays.hpp>
#include <sraudit/adapters/device/device.hpp>
#include <sraudit/adapters/environment.hpp>
#include <sraudit/adapters/pipe/process.hpp>
#include <sraudit/adapters/views.hpp>
#include <sraudit/audit/supply.hpp>
#include <sraudit/audit/views.hpp>
#include <sraudit/properties/arithmetic/arithmetic.hpp>
#include <sraudit/properties/calls/packing.hpp>
#include <sraudit/properties/cast/cast_stages.hpp>
#include <sraudit/properties/cast/matching.hpp>
#include <sraudit/properties/checks/judge.hpp>
#include <sraudit/properties/contract/vendors.hpp>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/dependence/shared_bits.hpp>
#include <sraudit/properties/estimator/elementwise.hpp>
#include <sraudit/properties/quantiser/quantisers.hpp>
#include <sraudit/properties/run/budgets.hpp>
#include <sraudit/properties/run/lengths.hpp>
#include <sraudit/request/request.hpp>
#include <utility>

namespace sraudit {
namespace {

/// The operands of `--at`, which may be only the nearest to those that were typed.
Fact input_fact(const Options& options, const Signature& signature) {
  std::vector codes{*options.at};
  std::ranges::copy(options.at_operands, std::back_inserter(codes));
  return {"input", operands_text(signature, codes), signature.from.hex(*options.at)};
}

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

void audit_by_kind(Kernel& kernel, Workspace& workspace, const Options& options, const std::set<Area>& avoided,
                   int slot, const Publish& publish) {
  const Views views(kernel, options, slot);
  Options own = paced(options, *views.whole, views.lanes);
  // Two results share a byte.
  if (views.packing != Packing::none && kernel.signature().shape.op != Op::block)
    own.multiple_of = std::lcm(own.multiple_of.value_or(1), 2);
  const Op op = kernel.signature().shape.op;
  const auto labelled = [&](Part part) {
    part.signature = kernel.signature();
    part.slots = views.lanes;
    if (options.at) part.result.facts.insert(part.result.facts.begin(), input_fact(options, kernel.signature()));
    if (own.effort != options.effort)
      part.result.notes.emplace_back(
          "Every call has that one shape, so the effort was quick. For more, give a --budget.");
    publish(part);
  };
  if (options.contract.is_mean_only)
    return audit_mean(*views.one, workspace, slot_share(own, views.lanes), avoided, labelled);
  if (op >= Op::quantise) return audit_quantiser(*views.whole, workspace, own, labelled);
  if (op != Op::cast || options.contract.intermediate)
    return audit_operation(*views.whole, workspace, own, avoided, labelled);
  audit_cast(views, workspace, own, avoided, slot, labelled);
}

void require_shape_of(const Kernel& kernel, const Options& options) {
  const Tensors& tensors = kernel.signature().shape.tensors;
  require(tensors.kind != Tensors::Kind::any || kernel.is_interpreted(),
          "--shape any is for Python kernels: use matrix");
  require(!kernel.name().starts_with(process_prefix) || (!tensors.has_rows() && tensors.kind != Tensors::Kind::any),
          "a pipe carries no shape: give --shape one extent, or leave it out");
  require(DeviceKernel::of(kernel) == nullptr || (tensors == Tensors{} && !options.in_place && !options.multiple_of),
          "a device function takes one element: leave out --shape, --in-place and --multiple-of");
}

/// A kernel that is given those tensors. A view would hide a device's own loop, so it has one only if they are new.
class Reshaped {
 public:
  Reshaped(Kernel& kernel, const Tensors& tensors) : kernel_(kernel) {
    Signature seen = kernel.signature();
    if (std::exchange(seen.shape.tensors, tensors) != tensors) view_ = redeclared(kernel, seen);
  }

  Kernel& operator*() const { return view_ ? *view_ : kernel_; }

 private:
  Kernel& kernel_;
  std::unique_ptr<Kernel> view_;
};

/// Runs work on the kernel in those tensors. One that turns out to compile for each shape is given few.
void run_in(Tensors tensors, Kernel& kernel, Workspace& workspace, const Options& options,
            const std::function<void(Kernel&)>& work) {
  const auto run = [&] {
    if (tensors.are_chosen) tensors = few_tensors(kernel.signature(), options, !tensors.has_rows());
    workspace.progress().compiles = tensors.are_chosen;
    work(*Reshaped(kernel, tensors));
  };
  try {
    run();
  } catch (const WouldCompile&) {
    Runner(kernel, workspace, 0).forget_call();
    workspace.thread_state(0).evaluations = 0;
    if (tensors.kind != Tensors::Kind::fixed)
      tensors = few_tensors(kernel.signature(), options, tensors.kind == Tensors::Kind::flat);
    run();
  }
}

}  // namespace

Host::Job slot_job(const Options& options, const std::set<Area>& avoided, int slot, std::optional<Tensors> tensors) {
  return [&, slot, tensors = std::move(tensors)](Kernel& kernel, Workspace& workspace, const Publish& publish) {
    note_loaded_modes();
    require_applicable(options, kernel.signature().shape);
    validate(options, kernel.signature());
    require_shape_of(kernel, options);
    run_in(tensors.value_or(kernel.signature().shape.tensors), kernel, workspace, options, [&](Kernel& shaped) {
      const auto audit = [&](Kernel& one, const Options& own, const Publish& pass_on) {
        audit_by_kind(*Reshaped(one, shaped.signature().shape.tensors), workspace, own, avoided, slot, pass_on);
      };
      audit_supplying_draws(shaped, workspace, options, audit, publish);
    });
  };
}

Host::Job on_slot(Host::Job job, const Options& options, int slot, const Tensors& tensors) {
  return [&options, slot, tensors, job = std::move(job)](Kernel& kernel, Workspace& workspace, const Publish& publish) {
    run_in(tensors, kernel, workspace, options, [&](Kernel& shaped) {
      job(*in_whole_blocks(*Views(shaped, options, slot).one, options), workspace, publish);
    });
  };
}

Host::Job between_slots_job(const Options& options, const Tensors& tensors) {
  return [&](Kernel& kernel, Workspace& workspace, const Publish& publish) {
    publish({});
    // A kernel that makes its own draws has slots only because its vendor declares that they share them.
    if (!kernel.signature().randomness.has_words()) return;
    run_in(tensors, kernel, workspace, options, [&](Kernel& shaped) {
      const Views views(shaped, options, 0);
      Options own = comparison_share(paced(options, shaped, views.lanes), views.lanes);
      own.contract = views.contracts.front();
      publish(judge_shared_bits(*views.whole, workspace, own));
    });
  };
}

}  // namespace sraudit
