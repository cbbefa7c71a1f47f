#include <fmt/format.h>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/dependence/reuse/run_index.hpp>
#include <sraudit/properties/dependence/reuse/schedule.hpp>
#include <sraudit/properties/dependence/weight.hpp>
#include <sraudit/properties/findings/findings.hpp>
#include <sraudit/properties/tensor/suspects.hpp>

namespace sraudit {
namespace {

/// Elements of one call, and those of a later one that may have their draws.
struct CallReuse {
  /// How many calls later that is, or by how much its seed is greater. Seeds are unrelated where it is 0.
  std::uint64_t apart = 0;
  std::size_t earlier_first = 0;
  std::size_t later_first = 0;
  std::size_t count = 0;

  stats::PairCounts table(const Outcomes& earlier, const Outcomes& later) const {
    return pair_up(earlier.slice(earlier_first, count), later.slice(later_first, count), 0);
  }
};

std::uint64_t modest_seed(Prober& prober) {
  return Schedule::modest_seed(prober.signature.randomness.bits, prober.random);
}

Suspect reuse_suspect(Prober& prober, const Probe& input, const Tensor& tensor, const CallReuse& reuse) {
  const bool is_of_seeds = prober.signature.randomness.has_seed() && reuse.apart != 0;
  const auto fresh = [=, &prober] {
    // A run is short, so it takes several pairs of calls.
    stats::PairCounts all{};
    for (int pair = 0; pair < 8 && all.pairs < 512; ++pair) {
      std::vector<std::uint64_t> seeds;
      if (is_of_seeds) seeds = {modest_seed(prober)}, seeds.push_back(seeds[0] + reuse.apart);
      const TensorSample sample(prober, tensor, input, is_of_seeds ? 2 : std::max<std::size_t>(reuse.apart, 1) + 1,
                                seeds);
      all += reuse.table(sample.calls.front(), sample.calls.back());
    }
    return all;
  };
  // It makes positions look unfair, so it is tried before those.
  return {2 * exact_copy - static_cast<double>(reuse.apart), [=](bool) { return stats::log_p_dependent(fresh()); },
          [=, &prober] {
            const stats::PairCounts table = fresh();
            const std::string calls = is_of_seeds       ? fmt::format("the seeds s and s + {}", reuse.apart)
                                      : reuse.apart > 1 ? fmt::format("calls that are {} apart", reuse.apart)
                                                        : "consecutive calls";
            Finding finding = streams_finding(
                prober, input, {}, 0, is_of_seeds ? Cause("seeds-share-draws") : Cause("calls-share-draws"),
                fmt::format("on {}, {} share draws", tensor.name(), calls),
                fmt::format("for the elements from {} on of the one and from {} on of the other, {}",
                            tensor.name_index(reuse.earlier_first), tensor.name_index(reuse.later_first),
                            describe_table(table)));
            finding.fix = "give each call new draws in every shape, and hash the seed with a row's or a tile's number";
            place_in(finding, tensor, reuse.later_first);
            if (is_of_seeds || reuse.earlier_first != reuse.later_first) {
              weigh_pair(finding, correlation(table), "only calls so related have it");
            } else {
              weigh_steps(finding, correlation(table));
            }
            return finding;
          }};
}

}  // namespace

std::vector<Suspect> search_repeated_tensor(Prober& prober, const Probe& input, const TensorSample& sample) {
  const CallReuse whole{.count = std::min<std::size_t>(sample.tensor.size(), 1 << 16)};
  if (sample.calls.size() < 2 || whole.count < 128 || correlation(whole.table(sample.calls[0], sample.calls[1])) < 0.9)
    return {};
  return {reuse_suspect(prober, input, sample.tensor, whole)};
}

std::vector<Suspect> search_between_tensors(Prober& prober, const Probe& input, const Tensor& tensor) {
  const bool has_seed = prober.signature.randomness.has_seed();
  const std::uint64_t steps =
      std::min<std::uint64_t>(has_seed ? 64 : 8, prober.scaled(1 << 22, 1 << 20) / tensor.size() / 2);
  if (steps < 2 || 2 * steps * tensor.size() > prober.remaining() / 8) return {};
  // Baby steps and giant steps.
  std::vector<std::uint64_t> seeds(2 * steps);
  const std::uint64_t first = has_seed ? modest_seed(prober) : 0;
  for (std::uint64_t i = 0; i < seeds.size(); ++i)
    seeds[i] = first + (i < steps || !has_seed ? i : (i - steps + 1) * steps);
  const TensorSample sample(prober, tensor, input, seeds.size(), std::span(seeds).first(has_seed ? seeds.size() : 0));
  RunIndex index(seeds.size() * tensor.size());
  for (std::uint32_t call = 0; call < seeds.size(); ++call) index.add(call, sample.calls[call]);

  std::vector<Suspect> suspects;
  std::set<std::uint64_t> distances;
  for (const RunIndex::Lead& lead : index.leads()) {
    const CallReuse reuse{seeds[lead.later] - seeds[lead.earlier], lead.first - lead.shift, lead.first, lead.size()};
    if (!lead.is_within_call() && distances.insert(reuse.apart).second)
      suspects.push_back(reuse_suspect(prober, input, tensor, reuse));
  }
  return suspects;
}

}  // namespace sraudit
