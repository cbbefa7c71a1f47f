// Checkpoints, interruptions and ranks, through the built command.
#include <sraudit/properties/exhaustive/pass_book.hpp>

#include "proofs.hpp"

namespace sraudit {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

TEST(UnitSet, KnowsWhatIsMissingAndRefusesAUnitTwice) {
  UnitSet units;
  units.add({4, 6});
  EXPECT_EQ(units.first_missing(9).end, 4);
  units.add({0, 2});
  EXPECT_EQ(units.first_missing(9).first, 2);
  for (const UnitRange twice : {UnitRange{1, 3}, {3, 5}, {4, 5}, {5, 7}, {2, 9}})
    EXPECT_THROW(units.add(twice), std::logic_error);
  units.add({2, 4});
  EXPECT_EQ(units.ranges.size(), 1);
  EXPECT_EQ(units.first_missing(6).size(), 0);
  EXPECT_EQ(units.first_missing(7).size(), 1);
}

TEST_F(Proofs, AGapThatSpansUnitsHasItsExactMean) {
  const Result result = run("",
                            "./k.so:long_gaps --random bits:12 --from float:e=2,m=14,signed=no --to "
                            "float:e=2,m=1,signed=no --effort complete")
                            .result();
  EXPECT_EQ(result.bias.mean, Quantity("-1/16384"));
  EXPECT_EQ(result.check("mean-bias").verdict, Verdict::fail);
}

TEST_F(Proofs, TenKillsAndTwoThreadCountsGiveOneReport) {
  const std::string longer = proof + " --random bits:13";
  const Ran whole = run("FAULT=wrong", longer + " --threads 1");
  ASSERT_EQ(whole.status, 1);
  EXPECT_EQ(whole.result().check("neighbors").verdict, Verdict::fail);
  EXPECT_EQ(whole.result().check("probability").verdict, Verdict::fail);
  EXPECT_THAT(whole.json, HasSubstr("none of them twice, and they hold all its 536,870,912 cases"));
  EXPECT_EQ(run("FAULT=wrong", longer + " --threads 2").report(), whole.report());
  for (int kill = 0; kill < 10; ++kill) {
    const int threads = 1 + kill % 2;
    const Ran killed = signal_after_saving(fmt::format("FAULT=wrong PACE={}", 25'000'000 / threads),
                                           fmt::format("{} --threads {}", longer, threads), SIGKILL, 13 * kill);
    ASSERT_EQ(killed.status, -1) << kill;
  }
  const Ran resumed = run("FAULT=wrong", longer + " --checkpoint saved");
  EXPECT_THAT(resumed.errors, AllOf(HasSubstr("'saved' holds"), Not(HasSubstr("(100.0%)"))));
  EXPECT_EQ(resumed.report(), whole.report());
}

TEST_F(Proofs, SweepsAndDevicesResume) {
  for (const std::string& audit : {swept, device_proof}) {
    fs::remove(folder / "saved");
    const Ran whole = run("FAULT=wrong", audit);
    ASSERT_EQ(whole.status, 1) << audit;
    ASSERT_EQ(signal_after_saving("FAULT=wrong PACE=2e7", audit, SIGKILL).status, -1);
    const Ran resumed = run("FAULT=wrong", audit + " --threads 1 --checkpoint saved");
    EXPECT_THAT(resumed.errors, AllOf(HasSubstr("'saved' holds"), Not(HasSubstr("(100.0%)"))));
    EXPECT_EQ(resumed.report(), whole.report());
  }
}

TEST_F(Proofs, WhatThreadsSpoiltDoesNotFailAKernelThatResumesOnOne) {
  ASSERT_EQ(signal_after_saving("FAULT=race PACE=2e7", proof + " --threads 2", SIGKILL).status, -1);
  const Ran resumed = run("FAULT=race", proof + " --threads 1 --checkpoint saved");
  EXPECT_EQ(resumed.status, 0) << resumed.json;
  EXPECT_GE(resumed.result().evaluations, std::uint64_t{1} << 28);
}

TEST_F(Proofs, ACheckpointOfAnythingElseIsRefusedAndLeftAlone) {
  const std::string small = proof + " --random bits:8";
  ASSERT_EQ(run("", small + " --checkpoint saved").status, 0);
  // The kernel would crash if the units were run again.
  EXPECT_EQ(run("FAULT=crash", small + " --from float16 --seed 1 --timeout 99 --checkpoint saved").status, 0);
  expect_refusal("", small + " --seed 2", "was made with --seed 1, not 2");
  expect_refusal("", small + " --overflow inf", "was made with no --overflow");
  expect_refusal("", proof, "--random bits:8, not bits:12");
  expect_refusal("", device_proof + " --random bits:8", "the kernel halves, not on_device");
  expect_refusal("FAULT=biased", small, "a kernel that gave other results");
  std::ofstream(folder / "k.so", std::ios::app) << '\n';
  expect_refusal("", small, "other contents of the kernel's file");

  const std::string sound = contents(folder / "saved");
  const auto changed = [&](std::size_t place) {
    return std::string(sound).replace(place, 1, 1, sound[place] == '7' ? '8' : '7');
  };
  for (const auto& [text, cause] : {std::pair(changed(sound.size() / 2), "is damaged"),
                                    {sound.substr(0, sound.size() - 1), "is damaged"},
                                    {sound.substr(0, 25), "is damaged"},
                                    {changed(sound.find('\n') - 1), "another version"},
                                    {"x,y\n", "is no checkpoint"}}) {
    std::ofstream(folder / "saved", std::ios::binary) << text;
    expect_refusal("", small, cause);
  }
  EXPECT_THAT(run("", small + " --checkpoint missing/saved").errors, HasSubstr("cannot write the checkpoint"));
}

TEST_F(Proofs, AKernelThatIsRebuiltMeanwhileKeepsTheHashThatItWasLoadedWith) {
  const std::string hash = run("", proof + " --at 1").result().provenance.at("kernel_sha256");
  const pid_t process =
      start("", "./k.so:halves --from binary16 --to e5m2 --random bits:22 --effort complete --checkpoint saved");
  EXPECT_TRUE(eventually([&] { return has_saved_work(); }));
  std::ofstream(folder / "new.so") << "rebuilt";
  fs::rename(folder / "new.so", folder / "k.so");
  kill(process, SIGINT);
  EXPECT_EQ(finish(process).result().provenance.at("kernel_sha256"), hash);
}

TEST_F(Proofs, AnInterruptedAuditIsInconclusiveAndResumes) {
  const Ran cut = signal_after_saving("PACE=2e7", proof, SIGINT);
  ASSERT_EQ(cut.status, 3) << cut.errors;
  const Result result = cut.result();
  EXPECT_THAT(result.coverage, AllOf(HasSubstr("interrupted"), HasSubstr("of the 268,435,456 cases")));
  EXPECT_THAT(cut.json, Not(HasSubstr(R"("verdict": "pass")")));
  EXPECT_THAT(cut.json, Not(HasSubstr(R"("evidence": "complete")")));
  EXPECT_FALSE(result.identified);
  const Ran resumed = run("", proof + " --checkpoint saved");
  EXPECT_EQ(resumed.status, 0);
  EXPECT_EQ(resumed.report(), run("", proof).report());
}

TEST_F(Proofs, AFailureThatWasFoundOutlastsAnInterruption) {
  for (const std::string& audit : {proof, swept}) {
    fs::remove(folder / "saved");
    const Ran cut = signal_after_saving("FAULT=wrong PACE=2e7", audit, SIGTERM);
    ASSERT_EQ(cut.status, 1) << cut.errors;
    EXPECT_THAT(cut.result().coverage, HasSubstr("interrupted"));
    EXPECT_EQ(cut.result().check("neighbors").verdict, Verdict::fail);
  }
}

TEST_F(Proofs, RanksThatCannotBeJoinedAreRefused) {
  fs::copy_file(COMMAND, folder / "sraudit");
  const std::string without_mpi = "/bin/sh -c 'PATH=/ ./sraudit \"$@\"'";
  for (const std::string launcher : {"OMPI_COMM_WORLD_SIZE=4 ", "PMI_SIZE=4 ", "SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=0 ",
                                     "SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=1 SLURM_PTY_PORT=1 PMIX_RANK=1 setsid -w "}) {
    const Ran ran = run(launcher + without_mpi, proof);
    EXPECT_EQ(ran.status, 2);
    EXPECT_THAT(ran.errors, HasSubstr("4 ranks were started, but this sraudit has no MPI"));
  }
  EXPECT_EQ(run("SLURM_NTASKS=4", proof + " --random bits:8").status, 0);
  EXPECT_EQ(run("PMI_SIZE=4 SRAUDIT_MPI=off", proof + " --random bits:8").status, 0);
}

TEST_F(Proofs, TheShellOfASlurmStepRunsCommandsAlone) {
  for (const std::string step : {"", "SLURM_PROCID=0 SLURM_TASK_PID=1 SLURM_PTY_PORT=40405"}) {
    const std::string shell = "SLURM_STEP_NUM_TASKS=4 " + step;
    EXPECT_EQ(finish(start_shell(fmt::format("{} '{}' list formats >out", shell, command))).status, 0) << step;
    EXPECT_EQ(run(shell, proof + " --at 1").status, 0) << step;
  }
  const Ran task = finish(start_shell(fmt::format(
      "exec env SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=0 SLURM_TASK_PID=$$ SLURM_PTY_PORT=1 '{}' list formats 2>err",
      command)));
  EXPECT_THAT(task.errors, HasSubstr("was started on 4 ranks"));
}

class OnRanks : public Proofs {
 protected:
  void SetUp() override {
    if (std::string_view(MPIRUN).empty()) GTEST_SKIP() << "MPI is not installed";
  }

  /// Open MPI's settings for one machine, whoever runs the tests. Other launchers ignore them.
  static std::string mpirun(int ranks, const std::string& settings = "") {
    return fmt::format(
        "{} OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1 "
        "OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader "
        "OMPI_MCA_oob_tcp_if_include=lo '{}' -n {}",
        settings, MPIRUN, ranks);
  }
};

TEST_F(OnRanks, OneTwoAndFourGiveTheReportOfOneProcess) {
  const Ran whole = run("FAULT=wrong", proof);
  for (const int ranks : {1, 2, 4}) {
    const Ran ran = run(mpirun(ranks, "FAULT=wrong PACE=1e8"), proof + " --threads 1");
    EXPECT_EQ(ran.status, 1) << ran.errors;
    EXPECT_EQ(ran.report(), whole.report()) << ranks;
    if (ranks > 1) {
      EXPECT_THAT(ran.errors, testing::ContainsRegex(fmt::format("ranks: ([1-9][0-9]*(, |\n)){{{}}}", ranks)));
    }
  }
  EXPECT_EQ(run(mpirun(2, "FAULT=wrong"), swept).report(), run("FAULT=wrong", swept).report());
}

TEST_F(OnRanks, AnInterruptedJobResumesOnOtherRanks) {
  const Ran cut = signal_after_saving(mpirun(2, "PACE=2e7"), proof + " --threads 1", SIGTERM);
  EXPECT_NE(cut.status, 0);
  const Ran resumed = run(mpirun(3), proof + " --checkpoint saved");
  EXPECT_EQ(resumed.status, 0) << resumed.errors;
  EXPECT_THAT(resumed.errors, AllOf(HasSubstr("'saved' holds"), Not(HasSubstr("(100.0%)"))));
  EXPECT_EQ(resumed.report(), run("", proof).report());
}

TEST_F(OnRanks, AKernelThatFailsToRunOnOneRankFailsTheAudit) {
  for (const std::string fault : {"crash", "hang"}) {
    const Ran ran = run(mpirun(2, "PACE=5e7 FAULTY_RANK=1 FAULT=" + fault), proof + " --threads 1 --timeout 2");
    ASSERT_EQ(ran.status, 1) << ran.errors;
    EXPECT_THAT(ran.errors, HasSubstr("on rank 1 the kernel " + fault));
    EXPECT_THAT(ran.result().check("execution").findings.at(0).message, HasSubstr(fault));
    EXPECT_EQ(ran.result().check("probability").verdict, Verdict::inconclusive);
  }
}

TEST_F(OnRanks, ARankThatIsKilledEndsTheJobWithoutAPass) {
  const Ran ran = run(mpirun(2, "PACE=5e7 FAULTY_RANK=1 FAULT=kill"), proof + " --threads 1");
  EXPECT_GT(ran.status, 0);
  EXPECT_THAT(ran.json, Not(HasSubstr("\"pass\"")));
}

TEST_F(OnRanks, ARankWithAnotherKernelIsRefused) {
  Ran ran = run(mpirun(2, "PACE=5e7 FAULTY_RANK=1 FAULT=biased"), proof);
  EXPECT_EQ(ran.status, 2);
  EXPECT_THAT(ran.errors, HasSubstr("the kernel gives other results on rank"));

  fs::create_directory(folder / "1");
  fs::create_directory_symlink(".", folder / "0");
  std::ofstream(folder / "1" / "k.so", std::ios::binary) << contents(KERNELS) << '\n';
  ran = run(mpirun(2) + R"( sh -c 'cd "$OMPI_COMM_WORLD_RANK" && exec "$0" "$@"')", proof);
  EXPECT_EQ(ran.status, 2);
  EXPECT_THAT(ran.errors, HasSubstr("rank 1 differs from rank 0, with other contents of the kernel's file"));
  EXPECT_EQ(ran.json, "");
}

}  // namespace
}  // namespace sraudit
