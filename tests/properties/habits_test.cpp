// Kernels that ask something of their calls or inputs, and the options that say so.
#include <cmath>
#include <sraudit/adapters/formula.hpp>
#include <sraudit/adapters/view.hpp>
#include <sraudit/oracle/block_formats.hpp>
#include <sraudit/request/values.hpp>
#include "tensor_harness.hpp"

namespace sraudit {
namespace {

using namespace harness;
using testing::ElementsAre;
using testing::IsEmpty;

/// A built-in kernel with something done before each call.
class Preceded final : public View {
 public:
  using Step = std::function<void(Call&)>;

  Preceded(std::unique_ptr<Kernel> kernel, Step step)
      : View(*kernel, kernel->signature()), owned_(std::move(kernel)), step_(std::move(step)) {}

  void run(const Call& call) override {
    Call changed = call;
    step_(changed);
    kernel_.run(changed);
  }

 private:
  std::unique_ptr<Kernel> owned_;
  Step step_;
};

std::unique_ptr<Kernel> ideal(Op op, const char* random, const char* from = "binary32", const char* to = "bfloat16") {
  Shape shape{op};
  for (std::size_t i = 1; i < arity(op); ++i)
    shape.operands.push_back({std::string(operand_names.at(i)), parse_format(from)});
  return open_builtin({.name = "builtin:ideal",
                       .from = parse_format(from),
                       .to = parse_format(to),
                       .randomness = Randomness::parse(random),
                       .shape = shape});
}

Result audit_preceded(Op op, const char* random, const Preceded::Step& step, Options options = quick()) {
  Preceded kernel(ideal(op, random), step);
  options.threads = 1;
  return audit(kernel, options);
}

float value_at(const Call& call, std::size_t operand, std::size_t i) {
  return call.operands.at(operand).as<float>()[i];
}

TEST(Habits, AKernelThatRoundsInPlacePassesOnceThatIsDeclared) {
  const auto in_place = [](const Element& at) {
    at.call.x().set(at.index, 0);
    return add_noise(at.x, at.word);
  };
  const Result result = audit_elements("bits:16", in_place);
  EXPECT_THAT(ids(result), ElementsAre("batch"));
  EXPECT_EQ(finding(result, "batch").accept, "--in-place");
  EXPECT_EQ(audit_elements("bits:16", in_place, {.effort = Effort::quick, .in_place = true}).verdict, Verdict::pass);

  const auto one_too_far = [&](const Element& at) {
    if (at.index + 1 == at.call.size) at.call.x().set(at.call.size, 0);
    return in_place(at);
  };
  const Result outside = audit_elements("bits:16", one_too_far, {.effort = Effort::quick, .in_place = true});
  EXPECT_EQ(finding(outside, "batch").message, "the kernel writes past the end of x");
}

TEST(Habits, AKernelOfWholeVectorsIsToldItsMultiple) {
  for (const std::size_t multiple : {2, 8, 256}) {
    const auto refuses = [=](const Call& call) { check_status(call.size % multiple == 0 ? 0 : 1); };
    const Result result = audit_preceded(Op::cast, "seed", refuses);
    EXPECT_THAT(ids(result), ElementsAre("execution"));
    EXPECT_THAT(ids(result, Verdict::inconclusive), IsEmpty());
    EXPECT_EQ(finding(result, "execution").accept, "--multiple-of " + std::to_string(multiple));
  }
  const auto skips_the_rest = [](Call& call) { call.size -= call.size % 4; };
  EXPECT_EQ(finding(audit_preceded(Op::add, "bits:32", skips_the_rest), "batch").accept, "--multiple-of 4");
}

TEST(Habits, AScalarOperandIsNamedAndThenJudged) {
  std::vector<float> same;
  const auto one_decay = [&](Call& call) {
    same.assign(call.size + 1, call.size == 0 ? 0 : value_at(call, 0, 0));
    call.operands[0].data = reinterpret_cast<std::byte*>(same.data());
  };
  const Options declared{.effort = Effort::quick, .scalar_operands = 1};
  for (const char* random : {"bits:32", "seed+offset", "hidden"}) {
    EXPECT_EQ(finding(audit_preceded(Op::axpy, random, one_decay), "batch").accept, "--per-call x") << random;
    EXPECT_EQ(audit_preceded(Op::axpy, random, one_decay, declared).verdict, Verdict::pass) << random;
  }
  const auto frozen = [&](Call& call) { one_decay(call), call.seed = 1; };
  EXPECT_THAT(ids(audit_preceded(Op::axpy, "seed", frozen, declared)), testing::Contains("streams"));
}

TEST(Habits, AnOffsetThatCountsGroupsIsNamed) {
  const auto of_eights = [](Call& call) { call.offset *= 8; };
  const Result result = audit_preceded(Op::cast, "seed+offset", of_eights);
  EXPECT_EQ(finding(result, "batch").accept, "--offset-unit 8");
  EXPECT_EQ(audit_preceded(Op::cast, "seed+offset", of_eights, {.effort = Effort::quick, .offset_unit = 8}).verdict,
            Verdict::pass);
  EXPECT_EQ(audit_preceded(Op::cast, "seed+offset", of_eights, {.effort = Effort::quick, .offset_unit = 4}).verdict,
            Verdict::fail);
}

TEST(Ranges, NothingOutsideIsRunAndARightKernelPasses) {
  for (const auto& [from, to] :
       {std::pair("binary32", "bfloat16"), {"binary32", "e4m3"}, {"binary16", "e2m1"}, {"binary32", "int8"}}) {
    for (const char* text : {"0:", ":100", "0.3:5.3", "2^-3:", "1.01:3.7", "1e-3:1.6"}) {
      for (const char* random : {"bits:32", "seed"}) {
        const MagnitudeRange range = parse_range(text);
        const Format format = parse_format(from);
        const double low = range.low.to_double();
        const double high = range.high ? range.high->to_double() : 0x1p200;
        std::size_t outside = 0;
        Preceded kernel(ideal(Op::cast, random, from, to), [&](const Call& call) {
          for (std::size_t i = 0; i < call.size; i += 1 + i / 256) {
            const auto magnitude = std::abs(quantiser::real_of(format, call.x().get(i)));
            outside += magnitude >= low && magnitude <= high ? 0 : 1;
          }
        });
        const Result result = audit(kernel, {.contract = {.range = range}, .effort = Effort::quick, .threads = 1});
        EXPECT_THAT(ids(result), IsEmpty()) << to << " " << text << " " << random;
        EXPECT_THAT(ids(result, Verdict::inconclusive), IsEmpty()) << to << " " << text << " " << random;
        EXPECT_EQ(outside, 0U) << to << " " << text << " " << random;
      }
    }
  }
}

TEST(Ranges, AFaultAtTheVeryEndOfARangeIsFound) {
  for (const float end : {0.3125F + 0x1p-20F, 5.3125F + 0x1p-20F}) {
    const auto wrong = [=](const Element& at) {
      return at.x == std::bit_cast<std::uint32_t>(end) ? 0 : add_noise(at.x, at.word);
    };
    const Rational beyond = Rational::power_of_two(-20);
    const Result result =
        audit_elements("bits:16", wrong, quick({.range = {{Rational(5, 16) + beyond, Rational(85, 16) + beyond}}}));
    EXPECT_THAT(ids(result), testing::Contains("neighbors"));
  }
}

TEST(Ranges, AnOperationKeepsToThoseOfItsOperandsAndResults) {
  for (const char* random : {"bits:32", "seed"}) {
    std::size_t outside = 0;
    const auto watch = [&](const Call& call) {
      for (std::size_t i = 0; i < call.size; ++i) {
        const double x = std::abs(value_at(call, 0, i));
        const double x2 = std::abs(value_at(call, 1, i));
        outside += x >= 0.5 && x <= 100 && x2 <= 3 && x * x2 >= 0x1p-20 && x * x2 <= 200 ? 0 : 1;
      }
    };
    const Result result = audit_preceded(
        Op::mul, random, watch,
        quick(
            {.range = parse_range("0.5:100"), .range2 = parse_range(":3"), .result_range = parse_range("2^-20:200")}));
    EXPECT_EQ(result.verdict, Verdict::pass);
    EXPECT_EQ(outside, 0U);
    EXPECT_EQ(result.range, "0.5 <= |x| <= 100, |x2| <= 3, 2^-20 <= |result| <= 200");
  }
}

TEST(Ranges, WrongResultsOnExtremeInputsNameTheRangeWithoutThem) {
  const auto nan_when_huge = [](const Element& at) {
    return (at.x >> 23 & 0xff) >= 127 + 40 ? 0x7fc0 : add_noise(at.x, at.word);
  };
  const Result result = audit_elements("bits:16", nan_when_huge);
  EXPECT_EQ(finding(result, "neighbors").accept, "--range :2^39");
  EXPECT_EQ(audit_elements("bits:16", nan_when_huge, quick({.range = parse_range(":2^39")})).verdict, Verdict::pass);
}

TEST(Ranges, AnErrorOnManyBinadesDoesNotEndTheAudit) {
  for (const Op op : {Op::cast, Op::add}) {
    const auto few_bits_and_no_huge = [](const Call& call) {
      for (std::size_t i = 0; i < call.size; ++i) {
        check_status(std::abs(value_at(call, 0, i)) <= 65536 ? 0 : 1);
        call.words.set(i, call.words.get(i) & 0xe0000000);
      }
    };
    const Result result =
        audit_preceded(op, "bits:32", few_bits_and_no_huge, {.effort = Effort::quick, .in_place = true});
    EXPECT_THAT(ids(result), testing::IsSupersetOf({"execution", "probability"}));
    EXPECT_EQ(finding(result, "execution").accept, "--range :2^16");
  }
}

/// A hidden kernel that offers its draws, as a Python one does.
class Supplying final : public TensorKernel {
 public:
  using Noise = std::function<std::uint64_t(const Entry&, std::uint64_t word)>;

  /// `real` is the word that its own generator gives an element.
  Supplying(const Noise& noise, std::function<std::uint64_t(const Entry&)> real)
      : TensorKernel(
            {},
            [=, real = std::move(real)](const Entry& at) { return add_noise(at.x(), noise(at, real(at) & 0xffff)); },
            "hidden"),
        noise_(noise) {}

  std::unique_ptr<DrawWatcher> watch_draws() override { return std::make_unique<Watcher>(*this); }

 private:
  class Watcher final : public DrawWatcher {
   public:
    explicit Watcher(Supplying& watched) : DrawWatcher("test", watched.signature()), watched_(watched) {}
    void run(const Call& call) override { watched_.run(call); }
    Supply supply() override {
      const auto round = [noise = watched_.noise_](const Entry& at) {
        return add_noise(at.x(), noise(at, at.call.words.get(at.place)));
      };
      return {std::make_unique<TensorKernel>(Tensors{}, round, "bits:16"), "the sampler"};
    }

   private:
    Supplying& watched_;
  };

  Noise noise_;
};

bool has_fact(const Result& result, const char* id) { return std::ranges::count(result.facts, id, &Fact::id) == 1; }

TEST(SuppliedDraws, CountWhatSamplingWouldMissAndStillTestTheGenerator) {
  std::uint64_t count = 0;
  const auto fresh = [&](const Entry&) { return mix(++count); };
  const auto as_it_is = [](const Entry&, std::uint64_t word) { return word; };
  Supplying right(as_it_is, fresh);
  const Result passed = audit(right, quick());
  EXPECT_EQ(passed.verdict, Verdict::pass);
  EXPECT_EQ(passed.random, "hidden");
  EXPECT_EQ(passed.check("probability").evidence, Evidence::probed);
  EXPECT_TRUE(has_fact(passed, "supplied"));

  Supplying biased([](const Entry&, std::uint64_t word) { return word - (word * (65536 - word) >> 27); }, fresh);
  EXPECT_THAT(ids(audit(biased, quick())), testing::Contains("probability"));
  EXPECT_EQ(audit(biased, {.effort = Effort::quick, .supplies_draws = false}).verdict, Verdict::pass);

  Supplying paired(as_it_is, [&](const Entry& at) { return mix(at.place % 2 == 0 ? ++count : count); });
  EXPECT_THAT(ids(audit(paired, quick())), ElementsAre("lanes"));
}

TEST(SuppliedDraws, AreGivenUpWhereAResultNeedsMoreThanItsOwn) {
  std::uint64_t count = 0;
  Supplying kernel([](const Entry& at, std::uint64_t word) { return word ^ at.place; },
                   [&](const Entry&) { return mix(++count); });
  const Result result = audit(kernel, quick());
  EXPECT_EQ(result.verdict, Verdict::pass);
  EXPECT_EQ(result.check("probability").evidence, Evidence::sampled);
  EXPECT_TRUE(has_fact(result, "sampled"));
}

}  // namespace
}  // namespace sraudit
