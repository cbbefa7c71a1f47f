#include <sraudit/properties/optimizer.hpp>

#include <fmt/format.h>
#include <algorithm>
#include <sraudit/oracle/format_names.hpp>
#include <sraudit/properties/findings/provenance.hpp>
#include <sraudit/properties/optimizer/draws.hpp>
#include <sraudit/properties/optimizer/processes.hpp>
#include <sraudit/properties/optimizer/trajectories.hpp>
#include <sraudit/properties/optimizer/updates.hpp>

namespace sraudit {

Result audit_optimizer(Optimizer& optimizer, const OptimizerOptions& options) {
  using namespace training;
  require_alpha(options.alpha);
  require(options.steps >= 256 && options.steps <= 1 << 24, "--steps must be from 256 to 2^24");
  require(options.tolerance > 0 && options.tolerance < 1,
          "--tolerance is a share of a step, between 0 and 1, such as 0.1");
  Bench bench(optimizer, options);
  Result& result = bench.result;
  result = {.kernel = optimizer.name,
            .from = "binary32",
            .to = parse_format(optimizer.dtype).name,
            .random = "hidden",
            .contract =
                fmt::format("the steps of {} in binary32, to {:g}%",
                            optimizer.has_reference ? "the reference" : "the same optimiser", 100 * options.tolerance),
            .provenance = optimizer.provenance,
            .operation = "optimizer",
            .covered = {.untested = "other hyperparameters, schedules and gradients; a small bias of its cast, which "
                                    "sraudit.audit finds"}};

  StorageSurvey survey;
  UpdateErrors errors;
  DrawRecord draws;
  take_steps(bench, [&](const Step& step) { survey.observe(step), errors.observe(step), draws.observe(step); });
  const std::vector<Storage> storages = survey.conclude();
  require(!storages.empty(), "the optimiser's state has other tensors after every step, so it cannot be audited");
  state_storage(storages, result);
  result.checks = {errors.conclude(bench, storages), draws.conclude(bench, storages)};

  const bool has_fault = std::ranges::count(result.checks, Verdict::fail, &Check::verdict) > 0;
  std::ranges::move(judge_trajectories(bench, storages, has_fault), std::back_inserter(result.checks));
  std::ranges::move(judge_processes(bench), std::back_inserter(result.checks));
  for (Check& check : result.checks) {
    for (Finding& finding : check.findings) finding.replay = options.command;
  }
  result.settle();
  result.provenance["seed"] = fmt::format("{:#x}", options.seed);
  add_audit_provenance(result, {.alpha = options.alpha, .command = options.command});
  return std::move(result);
}

}  // namespace sraudit
