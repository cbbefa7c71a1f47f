// Kernels with packed words, packed results or an offset.
#include <sraudit/adapters/builtin/packed.hpp>
#include <sraudit/adapters/mix.hpp>
#include <sraudit/properties/dependence/shared_bits.hpp>
#include <sraudit/properties/findings/merge.hpp>
#include "packed_harness.hpp"

namespace sraudit {
namespace {

using namespace harness;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;

TEST(SharedBits, CountsAgreeWithRunningEveryWord) {
  const Layout one = Layout::parse("7:6+3:0", 9, 6);
  const Layout other = Layout::parse("8:2-reversed-inverted", 9, 7);
  for (Wide first = 0; first <= 64; first += 4 - first % 3) {
    for (Wide second = 0; second <= 128; second += 1 + second % 5) {
      Wide both = 0;
      for (std::uint64_t word = 0; word < 512; ++word)
        both += one.goes_up(first, word) && other.goes_up(second, word) ? 1 : 0;
      ASSERT_TRUE(both_up(one, first, other, second) == fixed_share(both, 9));
    }
  }
}

TEST(SharedBits, ReversedHalvesGoUpTogether16TimesTooOftenAtOneIn1024) {
  EXPECT_TRUE(both_up(Layout::parse("15:0", 32, 16), 64, Layout::parse("15:0-reversed", 32, 16), 64) ==
              16 * fixed_share(1, 20));
}

Result audit_shaped(const std::string& name, const char* to, Shape shape, const Options& options = quick(),
                    const char* random = nullptr) {
  return audit(*open_builtin({.name = "builtin:" + name,
                              .from = parse_format("binary32"),
                              .to = parse_format(to),
                              .randomness = random == nullptr ? std::nullopt : std::optional(Randomness::parse(random)),
                              .shape = std::move(shape)}),
               options);
}

TEST(Packed, EachSlotsLayoutIsFound) {
  const Result result = audit_shaped("reversed-bits", "bfloat16", {.lanes = 2});
  EXPECT_EQ(result.verdict, Verdict::pass);
  EXPECT_EQ(result.check("lanes").evidence, Evidence::probed);
  ASSERT_GE(result.facts.size(), 2U);
  EXPECT_THAT(result.facts[1].text, HasSubstr("1 is ideal, on bits[31:16], reversed"));
}

TEST(Packed, AWrongLayoutIsBlamedOnItsSlot) {
  const Result result =
      audit_shaped("ideal", "bfloat16", {.lanes = 2}, small({.expect = {{Rule::fastest, 16}}, .layout = "low,low"}));
  EXPECT_THAT(finding(result, "probability").message, StartsWith("in slot 1, "));
}

TEST(Packed, DeclaredSharingIsReportedAndPasses) {
  const Result result = audit_shaped("lanes-share", "bfloat16", {}, quick({.shares_bits = true}));
  EXPECT_EQ(result.verdict, Verdict::pass);
  EXPECT_THAT(fact(result, "sharing"), HasSubstr("probability 1/4, and they do with probability 1/2"));
}

TEST(Packed, BothOrdersOfTwoResultsInAByteAndOffsetsPass) {
  EXPECT_EQ(audit_shaped("ideal", "e2m1", {.packing = Packing::low_first}).verdict, Verdict::pass);
  EXPECT_EQ(audit_shaped("ideal", "int4", {.packing = Packing::high_first}, quick(), "seed+offset").verdict,
            Verdict::pass);
}

TEST(Packed, EachFaultyControlIsCaughtByItsCheck) {
  for (const BuiltinInfo& info : packed_builtins()) {
    const Result result =
        audit_shaped(std::string(info.name), info.name == "byte-overwritten" ? "e2m1" : "bfloat16", {});
    EXPECT_THAT(result.check(info.caught_by).findings, Not(IsEmpty())) << info.name;
    if (info.caught_by != "batch") {
      EXPECT_THAT(ids(result), ElementsAre(info.caught_by)) << info.name;
    }
  }
}

/// A bfloat16 kernel with two lanes, given by what it does to a whole call.
class PairKernel final : public Kernel {
 public:
  explicit PairKernel(std::function<void(const Call&)> body)
      : Kernel("pairs", {parse_format("binary32"),
                         parse_format("bfloat16"),
                         Randomness::parse("bits:32"),
                         Output::code,
                         {},
                         {.lanes = 2}}),
        body_(std::move(body)) {}

  void run(const Call& call) override { body_(call); }

 private:
  std::function<void(const Call&)> body_;
};

void round_pairs(const Call& call, std::uint64_t (*noise)(std::uint64_t word, std::size_t slot)) {
  for (std::size_t i = 0; i < call.size; ++i)
    call.y().set(i, add_noise(call.x().as<std::uint32_t>()[i], noise(call.words.get(i / 2), i % 2)));
}

TEST(Packed, SlotsThatShareAHashOfTheWordAreCaughtByDraws) {
  PairKernel kernel(
      [](const Call& call) { round_pairs(call, [](std::uint64_t word, std::size_t) { return permute(word, 32); }); });
  const Result result = audit(kernel, quick());
  EXPECT_THAT(ids(result), ElementsAre("lanes"));
  EXPECT_EQ(result.check("lanes").evidence, Evidence::sampled);
}

TEST(Packed, OverlappingFieldsOfAHashAreCaughtByDraws) {
  PairKernel kernel([](const Call& call) {
    round_pairs(call, [](std::uint64_t word, std::size_t slot) { return mix(word) >> 8 * slot; });
  });
  EXPECT_THAT(ids(audit(kernel, quick())), ElementsAre("lanes"));
}

TEST(Packed, SlotsThatDifferInBiasAreNotTakenForDependent) {
  PairKernel kernel([](const Call& call) {
    round_pairs(call, [](std::uint64_t word, std::size_t slot) { return slot == 0 ? word : word >> 16 & 0xe000; });
  });
  const Result result = audit(kernel, quick());
  EXPECT_THAT(ids(result), ElementsAre("probability", "mean-bias"));
  EXPECT_EQ(result.check("lanes").verdict, Verdict::pass);
}

TEST(Packed, OneBitSharedInOneBinadeIsCounted) {
  PairKernel kernel([](const Call& call) {
    for (std::size_t i = 0; i < call.size; ++i) {
      const std::uint32_t x = call.x().as<std::uint32_t>()[i];
      call.y().set(i, add_noise(x, call.words.get(i / 2) >> i % 2 * ((x >> 23 & 0xff) == 200 ? 15 : 16)));
    }
  });
  EXPECT_THAT(ids(audit(kernel, quick())), ElementsAre("lanes"));
}

/// Packs the results of a built-in kernel, with the earlier of two in the low half.
class Packer final : public Kernel {
 public:
  Packer(Packing declared, bool clears)
      : Kernel("packer", {parse_format("binary32"),
                          parse_format("e2m1"),
                          Randomness::parse("bits:32"),
                          Output::code,
                          {},
                          {.packing = declared}}),
        clears_(clears) {}

  void run(const Call& call) override {
    std::vector<std::byte> codes(call.size);
    Call plain = call;
    plain.results[0] = {codes.data(), 1};
    inner_->run(plain);
    if (clears_) std::fill_n(call.y().data, (call.size + 1) / 2, std::byte{});
    for (std::size_t i = 0; i < call.size; ++i) call.y().data[i / 2] |= codes[i] << i % 2 * 4;
  }

 private:
  std::unique_ptr<Kernel> inner_ = builtin("ideal", "binary32", "e2m1", "bits:32");
  bool clears_;
};

TEST(Packed, TheWrongOrderAndAnUnclearedByteAreNamed) {
  Packer reversed(Packing::high_first, true);
  EXPECT_EQ(finding(audit(reversed, small()), "batch").accept, "--pack low-first");
  Packer uncleared(Packing::low_first, false);
  EXPECT_THAT(finding(audit(uncleared, small()), "batch").message, HasSubstr("held before the call"));
}

Result audit_counter(std::uint64_t (*draw)(std::uint64_t seed, std::uint64_t offset, std::size_t index)) {
  return audit_elements("seed+offset",
                        [=](const Element& it) { return add_noise(it.x, draw(it.seed, it.call.offset, it.index)); });
}

TEST(Offsets, AHighWordThatIsFoldedIntoTheCounterOrTheSeedFailsStreams) {
  const Result in_counter = audit_counter([](std::uint64_t seed, std::uint64_t offset, std::size_t index) {
    return mix(mix(seed) + static_cast<std::uint32_t>((offset + index) ^ (offset + index) >> 32));
  });
  EXPECT_THAT(finding(in_counter, "streams").message, StartsWith("offsets 2^3"));
  const Result in_seed = audit_counter([](std::uint64_t seed, std::uint64_t offset, std::size_t index) {
    return mix(mix(seed ^ (offset + index) >> 32) + static_cast<std::uint32_t>(offset + index));
  });
  EXPECT_THAT(finding(in_seed, "streams").message, StartsWith("the seed s at the offset"));
}

TEST(Offsets, AStreamThatChangesInALongCallFailsBatch) {
  const Result result = audit_counter([](std::uint64_t seed, std::uint64_t offset, std::size_t index) {
    return mix(mix(seed) + offset + index + (index >> 16 << 50));
  });
  EXPECT_THAT(ids(result), ElementsAre("batch"));
}

/// Rounds binary16 to e5m2 in groups that share a word of 64 bits, each slot with the 8 bits that `draw` gives it.
class GroupKernel final : public Kernel {
 public:
  using Draw = std::uint64_t (*)(std::uint64_t word, std::uint64_t slot);

  GroupKernel(int lanes, Draw draw)
      : Kernel("groups", {parse_format("binary16"),
                          parse_format("e5m2"),
                          Randomness::parse("bits:64"),
                          Output::code,
                          {},
                          {.lanes = lanes}}),
        draw_(draw) {}

  void run(const Call& call) override {
    const int shift = std::countr_zero(static_cast<unsigned>(signature().shape.lanes));
    for (std::size_t i = 0; i < call.size; ++i) {
      const Code x = call.x().as<std::uint16_t>()[i];
      const std::uint64_t noise = draw_(call.words.as<std::uint64_t>()[i >> shift], i & low_mask(shift)) & 0xff;
      call.y().as<std::uint8_t>()[i] = static_cast<std::uint8_t>(((x & 0x7fff) > 0x7c00 ? x | 0x200 : x + noise) >> 8);
    }
  }

 private:
  Draw draw_;
};

Result audit_groups(int lanes, GroupKernel::Draw draw) {
  GroupKernel kernel(lanes, draw);
  return audit(kernel, {.budget = 1 << 24});
}

TEST(Packed, EightSlotsWithAByteEachPassAndOneSharedBitFails) {
  EXPECT_EQ(audit_groups(8, [](std::uint64_t word, std::uint64_t slot) { return word >> 8 * slot; }).verdict,
            Verdict::pass);
  const Result result =
      audit_groups(8, [](std::uint64_t word, std::uint64_t slot) { return word >> (slot == 7 ? 55 : 8 * slot); });
  ASSERT_THAT(ids(result), ElementsAre("lanes"));
  EXPECT_THAT(finding(result, "lanes").message, StartsWith("slots 6 and 7 "));
}

Check compare_32_slots(GroupKernel::Draw draw) {
  GroupKernel kernel(32, draw);
  Workspace workspace;
  return judge_shared_bits(kernel, workspace, {.budget = 1 << 21}).result.checks.at(0);
}

TEST(Packed, OnePairAmong32HashedSlotsIsFoundToShareBits) {
  EXPECT_EQ(compare_32_slots([](std::uint64_t word, std::uint64_t slot) { return mix(word + slot); }).verdict,
            Verdict::pass);
  const Check overlapping = compare_32_slots(
      [](std::uint64_t word, std::uint64_t slot) { return slot == 29 ? mix(word + 11) >> 4 : mix(word + slot); });
  EXPECT_THAT(overlapping.findings.at(0).message, StartsWith("slots 11 and 29 "));
}

TEST(Packed, EachOf16SlotsIsAudited) {
  GroupKernel kernel(16,
                     [](std::uint64_t word, std::uint64_t slot) { return word >> 4 * slot << (slot == 13 ? 5 : 4); });
  const Result result = audit(kernel, {.contract = {.expect = {{Rule::fastest, 4}}}, .budget = 1 << 24});
  EXPECT_THAT(finding(result, "probability").message, StartsWith("in slot 13, "));
  EXPECT_EQ(result.check("lanes").verdict, Verdict::pass);
}

TEST(Packed, TheReportSpeaksForEverySlot) {
  const auto slot = [](Evidence evidence, const char* coverage, double spent, std::vector<RuledOut> bounds) {
    Part part{.result = {.coverage = coverage, .ruled_out = std::move(bounds)}, .budget = 100, .alpha_spent = spent};
    for (const Term& check : all_checks) part.result.checks.push_back({std::string(check.id), Verdict::pass, evidence});
    return part;
  };
  const Result merged = result_of(merge_slots({slot(Evidence::probed, "probed", 0, {}),
                                               slot(Evidence::sampled, "sampled", 1e-7, {{"one gap", 0.01, 900}}),
                                               slot(Evidence::sampled, "sampled", 2e-7, {{"one gap", 0.02, 800}})}));
  EXPECT_EQ(merged.provenance.at("alpha_spent"), "3e-07");
  EXPECT_EQ(merged.provenance.at("budget"), "300");
  EXPECT_THAT(merged.coverage, StartsWith("sampled"));
  ASSERT_EQ(merged.ruled_out.size(), 1U);
  EXPECT_EQ(merged.ruled_out.front().bias, 0.02);
  EXPECT_EQ(merged.ruled_out.front().draws, 800U);
}

TEST(Packed, TheComparisonOfSlotsCountsInWhatWasSpent) {
  const Result result = audit_groups(2, [](std::uint64_t word, std::uint64_t) { return mix(word); });
  ASSERT_THAT(ids(result), ElementsAre("lanes"));
  const Result right = audit_groups(2, [](std::uint64_t word, std::uint64_t slot) { return word >> 8 * slot; });
  EXPECT_GE(std::stod(result.provenance.at("alpha_spent")), 1e-6 / 3 / 2);
  EXPECT_LE(std::stod(result.provenance.at("alpha_spent")), 1e-6);
  EXPECT_EQ(right.provenance.at("budget"), std::to_string((1 << 24) / 3 * 3));
}

TEST(Packed, AWritePastTheLastGroupFailsBatch) {
  PairKernel kernel([](const Call& call) {
    round_pairs(call, [](std::uint64_t word, std::size_t slot) { return word >> 16 * slot; });
    if (call.size % 4 != 0) call.y().set(call.size, 0);
  });
  EXPECT_THAT(finding(audit(kernel, small()), "batch").message, HasSubstr("past the end"));
}

}  // namespace
}  // namespace sraudit
