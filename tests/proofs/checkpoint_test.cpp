// What a checkpoint belongs to: its plan and its kernel, and one audit at a time.
#include <sraudit/adapters/open.hpp>
#include <sraudit/oracle/format_names.hpp>
#include <sraudit/properties/contract/vendors.hpp>
#include <sraudit/properties/exhaustive/pass_meaning.hpp>
#include <sraudit/sharing/checkpoint.hpp>

#include "proofs.hpp"

namespace sraudit {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

const std::string small_proof = proof + " --random bits:8";

class Checkpoints : public Proofs {
 protected:
  void copy_released(const std::string& name) const {
    std::ofstream(folder / "saved", std::ios::binary) << contents(fs::path(RELEASED) / name);
  }

  /// Resumes from `saved`, and expects the report of an unbroken run. Returns what it said.
  std::string resume(std::string audit, const std::string& settings = "") const {
    // Long calls are no part of a checkpoint, and would take most of the time.
    if (audit.find("--longest") == std::string::npos) audit += " --longest 2^21";
    const Ran resumed = run(settings, audit + " --checkpoint saved");
    EXPECT_EQ(resumed.report(), run(settings, audit).report());
    return resumed.errors;
  }
};

TEST_F(Checkpoints, AnotherBuildResumes) {
  ASSERT_EQ(run("FAULT=wrong", swept + " --checkpoint saved").status, 1);
  command = folder / "rebuilt";
  fs::copy_file(COMMAND, command);
  std::ofstream(command, std::ios::app) << '\n';
  EXPECT_THAT(resume(swept, "FAULT=wrong"), AllOf(HasSubstr("of the sweep (100.0%)"), Not(HasSubstr("run again"))));
}

TEST_F(Checkpoints, OnlyAPassWhosePlanHasChangedIsRunAgain) {
  const std::string audit = "builtin:ideal --from binary16 --to e5m2 --random bits:32 --effort sweep --budget 2^24";
  ASSERT_EQ(run("", audit + " --checkpoint saved").status, 0);
  Checkpoint checkpoint(folder / "saved");
  Books books = checkpoint.read().value();
  auto other = books.passes.extract(books.passes.lower_bound({"job 0, sweep 0", 0}));
  other.mapped().plan.meaning = ++other.key().second;
  books.passes.insert(std::move(other));
  checkpoint.write(books);

  EXPECT_THAT(resume(audit), AllOf(HasSubstr("the sweep is run again"), HasSubstr("of the sweep of words (100.0%)")));
  EXPECT_EQ(checkpoint.read().value().passes.size(), books.passes.size() + 1);
}

TEST_F(Checkpoints, OptionsMayBeSpeltOtherwise) {
  ASSERT_EQ(run("", small_proof + " --budget 2^30 --alpha 0.001 --checkpoint saved").status, 0);
  const std::string same = small_proof +
                           " --budget 1073741824 --alpha 1e-3 --to float8_e5m2 --expect ideal --output code "
                           "--tolerance 2^-16 --lanes 1";
  EXPECT_THAT(run("", same + " --checkpoint saved").errors, HasSubstr("(100.0%)"));
  expect_refusal("", same + " --tolerance 2^-8", "was made with no --tolerance");
}

TEST_F(Checkpoints, AScriptThatOnlyTheShellCanFindBelongsToTheKernel) {
  const std::string script = R"($| = 1; print "sraudit text\n";
while (<STDIN>) { chomp; my $count = hex; my $row; $row = <STDIN> for 1 .. $count; print "2\n" x $count, "end\n" })";
  const std::string audit = "'exec:perl $SRAUDIT_TO.pl' --from e4m3 --to e2m1 --random bits:2 --effort complete";
  std::ofstream(folder / "e2m1.pl") << script;
  ASSERT_EQ(run("", audit + " --checkpoint saved").status, 1);
  EXPECT_THAT(run("", audit + " --checkpoint saved").errors, HasSubstr("(100.0%)"));
  std::ofstream(folder / "e2m1.pl") << script << "\n# changed";
  expect_refusal("", audit, "e2m1.pl");
}

TEST_F(Checkpoints, ASecondAuditIsRefusedUntilTheFirstIsGone) {
  const pid_t first = start_shell(
      fmt::format("PALS_RANKID=0 PACE=1e7 exec '{}' audit {} --threads 1 --checkpoint saved >first", command, proof));
  ASSERT_TRUE(eventually([&] { return has_saved_work(); }));
  fs::create_symlink("saved", folder / "link");
  for (const char* name : {"saved", "link"}) {
    const Ran second = run("PALS_RANKID=1", proof + " --checkpoint " + name);
    EXPECT_EQ(second.status, 2);
    EXPECT_THAT(second.errors, HasSubstr("is in use by another audit"));
  }
  kill(first, SIGKILL);
  finish(first);
  EXPECT_EQ(run("", proof + " --checkpoint saved").status, 0);
  EXPECT_FALSE(fs::exists(folder / ".saved.lock"));
}

TEST(Books, KeepEveryValueAndAnyPath) {
  Books books{{{"the kernel", "exec:./caf\xe9 \xc3\xa9"}}};
  Observations& observed = books.passes[{"pass", ~std::uint64_t{0}}].done.observed;
  observed.records[7].worst = Measurement{.error = -certain - 1};
  observed.gap_sums[{1, 2}].ups = ~Wide{0};
  const Books read = decode_books(encode(books));
  EXPECT_EQ(read.identity, books.identity);
  const Observations& again = read.passes.at({"pass", ~std::uint64_t{0}}).done.observed;
  EXPECT_TRUE(again.records.at(7).worst.value().error == -certain - 1);
  EXPECT_FALSE(again.records.at(7).fitting);
  EXPECT_TRUE(again.gap_sums.at({1, 2}).ups == ~Wide{0});
}

TEST(Identity, AnUpgradeMayChangeSrauditsOwnModulesAndWhatItImports) {
  const Identity before{{"contents of the module numpy", "1"},
                        {"contents of the module numpy.ma", "2"},
                        {"contents of the module sraudit._caller", "3"},
                        {"python", "3.11"}};
  Identity after{{"contents of the module numpy", "1"},
                 {"contents of the module sraudit._caller", "4"},
                 {"contents of the module sraudit._seeds", "5"},
                 {"python", "3.11"},
                 {"compiler", "none"}};
  EXPECT_EQ(difference(upgraded(before, after), after), std::nullopt);
  for (const char* name : {"contents of the module numpy", "contents of the module numpy.ma",
                           "contents of the module sraudit_kernels", "python", "--seed"}) {
    Identity changed = after;
    changed[name] = "other";
    EXPECT_NE(difference(upgraded(before, changed), changed), std::nullopt) << name;
  }
}

using Format2 = Checkpoints;

TEST_F(Format2, APartDoneProofEndsAsAnUnbrokenOneDoes) {
  copy_released("proof.ckpt");
  EXPECT_THAT(resume("builtin:fastest:12 --from bfloat16 --to e5m2 --random bits:14 --effort complete"),
              HasSubstr("holds 67,108,864 of the 1,073,741,824 cases"));
}

TEST_F(Format2, EverySlotAndASweepCount) {
  copy_released("lanes.ckpt");
  EXPECT_THAT(resume("builtin:fastest:3 --from e5m2 --to e2m1 --random bits:12 --lanes 2 --effort complete"),
              testing::MatchesRegex("(sraudit: 'saved' holds [^\n]*100.0%.\n){2}"));
  copy_released("seeded.ckpt");
  EXPECT_THAT(resume("builtin:ideal --from binary16 --to e5m2 --random seed --effort sweep --budget 2^25"),
              HasSubstr("of the sweep (100.0%)"));
}

TEST_F(Format2, UnitsThatLetAnyResultPassBelowTheRangeAreRunAgain) {
  copy_released("unsigned.ckpt");
  EXPECT_THAT(resume("builtin:ideal --from e5m2 --to uint8 --random bits:8 --effort complete"),
              AllOf(HasSubstr("the enumeration is run again"), Not(HasSubstr("holds"))));
}

TEST_F(Format2, UnitsThatMayHaveLetANanGiveNoValueAreRunAgain) {
  copy_released("no-nan.ckpt");
  EXPECT_THAT(resume("builtin:ideal --from e5m2 --to e2m1 --random seed --effort sweep --budget 2^25"),
              HasSubstr("the sweep is run again"));

  // The second slot's first record is made to have seen an invalid result. Its classes lie this far past the name.
  constexpr std::size_t to_classes = 95;
  std::string books = contents(fs::path(RELEASED) / "lanes.ckpt").substr(Checkpoint::with_heading("").size());
  books.at(books.rfind("enumeration") + to_classes) = 1 << static_cast<int>(Class::invalid);
  std::ofstream(folder / "saved", std::ios::binary) << Checkpoint::with_heading(books, 2);
  EXPECT_THAT(resume("builtin:fastest:3 --from e5m2 --to e2m1 --random bits:12 --lanes 2 --effort complete"),
              AllOf(HasSubstr("(100.0%)"), HasSubstr("the enumeration is run again")));
}

/// Of every reading of a contract.
std::uint64_t meaning(const char* from, const char* to, const Contract& contract, Output output = Output::code) {
  static Workspace workspace;
  const auto kernel =
      open_kernel({"builtin:ideal", parse_format(from), parse_format(to), Randomness::parse("bits:32"), output});
  Digest digest;
  for (const Contract& reading : readings(contract, kernel->signature())) {
    CastSession session(*kernel, workspace, {.contract = reading}, {});
    session.adopt(reading.flush);
    add_judgement(digest, session);
    add_behaviours(digest, session);
    add_units(digest, InputUnits(session, 1024, true));
  }
  return digest.value();
}

TEST(Meaning, ChangesWithEachPartOfTheContract) {
  const FiniteRule rule{Rule::fastest, 8};
  std::set<std::uint64_t> seen;
  for (const Contract& contract : std::vector<Contract>{{},
                                                        {.expect = rule},
                                                        {.expect = rule, .layout = "low"},
                                                        {.expect = rule, .layout = "low-reversed"},
                                                        {.tolerance = Rational::power_of_two(-8)},
                                                        {.overflow = Overflow::saturate},
                                                        {.flush = Flush::before},
                                                        {.zero_sign = ZeroSign::keep},
                                                        {.nan_gives = {{Special::Kind::signed_nan}}},
                                                        {.infinity_gives = {{Special::Kind::infinity}}},
                                                        {.top_gap = TopGap::overflows},
                                                        {.skips_subnormal = true}})
    EXPECT_TRUE(seen.insert(meaning("binary16", "e5m2", contract)).second) << seen.size();
  EXPECT_NE(meaning("binary16", "e8m0", {.below_range = BelowRange::saturate}),
            meaning("binary16", "e8m0", {.below_range = BelowRange::nan}));
}

// These are the digests of the judge that wrote format 2. If one changes, make `plan_in_format_2` or
// `decode_books_of_format_2` turn down the units that it bears on, and take its row out.
TEST_F(Format2, AllElseIsJudgedAsItWas) {
  EXPECT_EQ(meaning("binary32", "bfloat16", {}), 0x22d88c6707a3a25aU);
  EXPECT_EQ(meaning("binary32", "e4m3", {.overflow = Overflow::nan}, Output::value), 0x9f71447a3b1d6c90U);
  EXPECT_EQ(meaning("bfloat16", "e2m1", {.flush = Flush::after, .nan_gives = {{Special::Kind::zero}}}),
            0xf5ec18e54f987b67U);
  EXPECT_EQ(meaning("binary16", "int8", {.expect = FiniteRule{Rule::even, 4}, .layout = "high"}), 0x4bcd0f3f6c9e4d24U);
  EXPECT_EQ(meaning("binary32", "bfloat16", {.vendor = "nvidia-cvt-rs"}), 0x74fe6408067deba5U);
  EXPECT_EQ(meaning("binary32", "e4m3", {.vendor = "amd-rdna4"}), 0xdbb18ab8b28e3648U);
  EXPECT_EQ(meaning("binary32", "e5m2fnuz", {.vendor = "amd-cdna3"}), 0x6e6a5bcdb6c62cf7U);
  EXPECT_EQ(meaning("binary16", "e4m3", {.vendor = "amd-hip"}), 0x9d1360bcd5e2f65dU);
  EXPECT_EQ(meaning("binary16", "e5m2", {.vendor = "intel-srnd"}), 0x9355aeb46947f6caU);
  EXPECT_EQ(meaning("binary32", "int8", {.vendor = "xla"}), 0x43ba74151fd81170U);
  EXPECT_EQ(meaning("binary32", "tf32", {.vendor = "tenstorrent"}), 0xa50ea63e1ac7e64eU);
}

}  // namespace
}  // namespace sraudit
