// The libFuzzer target for the parsers that this project wrote. SRAUDIT_PARSER names the one to run.
// Each may refuse its input in its documented way. Anything else, and any result that breaks its contract, is a fault.

#include <sys/mman.h>
#include <unistd.h>
#include <algorithm>
#include <cstdlib>
#include <map>
#include <sraudit/adapters/files/capture_file.hpp>
#include <sraudit/adapters/formula.hpp>
#include <sraudit/adapters/pipe/forms.hpp>
#include <sraudit/oracle/format_names.hpp>
#include <sraudit/oracle/input_error.hpp>
#include <sraudit/properties/contract/layout.hpp>
#include <sraudit/sharing/checkpoint.hpp>

namespace sraudit {
namespace {

void require(bool holds) {
  if (!holds) std::abort();
}

void read_number(std::string_view text) {
  const Rational number = Rational::parse(text);
  if (const std::string fraction = number.fraction(); fraction.size() < 1000)
    require(Rational::parse(fraction) == number);
}

void read_format(std::string_view text) {
  const Format format = parse_format(text);
  const Code top = format.encode(false, format.largest_rank());
  require(format.decode(top).kind == Class::finite && format.decode(top).rank == format.largest_rank());
  require(parse_format(format.name).name == format.name);
}

/// The first byte chooses the option whose value the rest is.
void read_option(std::string_view text) {
  if (text.empty()) return;
  std::string value(text.substr(1));
  if (const int which = text.front() & 3; which == 0) {
    const std::string name = Randomness::parse(value).name();
    require(Randomness::parse(name).name() == name);
  } else if (which == 1) {
    const FiniteRule rule = parse_finite_rule(value);
    require(parse_finite_rule(rule.name()) == rule);
  } else if (which == 2) {
    const Layout layout = Layout::parse(value, 32, 16);
    require(layout.integer(layout.word(0x1234, ~std::uint64_t{0})) == 0x1234 && !layout.describe(16).empty());
  } else {
    const std::string words = FirstRounding::take_words(value);
    const FirstRounding first = FirstRounding::parse(parse_format(value), words, Op::fma);
    require(first.steps == 0 || !first.describe(Op::fma).empty());
  }
}

/// Takes the first byte of the input to choose one.
const Signature& signature_for(std::string_view& text) {
  const auto cast = [](const char* from, const char* to, const char* random, Output output = Output::code,
                       Shape shape = {}) {
    return Signature{parse_format(from), parse_format(to), Randomness::parse(random), output, {}, std::move(shape)};
  };
  static const std::array all{
      cast("binary32", "e4m3", "bits:32"), cast("binary16", "int8", "hidden"),
      cast("binary64", "bfloat16", "seed:64+offset", Output::value),
      cast("binary32", "e2m1", "bits:32", Output::code, {.lanes = 4, .packing = Packing::low_first})};
  const Signature& chosen = all.at(text.empty() ? 0 : text.front() & 3);
  text.remove_prefix(text.empty() ? 0 : 1);
  return chosen;
}

void read_capture(std::string_view text) {
  const Signature& signature = signature_for(text);
  static const int file = memfd_create("capture", 0);
  require(ftruncate(file, 0) == 0 && pwrite(file, text.data(), text.size(), 0) == std::ssize(text));
  const auto capture = open_capture({"/proc/self/fd/" + std::to_string(file)}, signature);
  for (auto rows = capture->next(); !rows.empty(); rows = capture->next()) {
    for (const Row& row : rows) {
      require(signature.from.decode(row.x).kind != Class::invalid && row.line > 0);
      require(row.word <= low_mask(signature.randomness.has_words() ? signature.randomness.bits : 0));
    }
  }
}

void read_answer(std::string_view text) {
  constexpr std::size_t size = 8;
  const bool is_binary = !text.empty() && (text.front() & 4) != 0;
  const Signature& signature = signature_for(text);
  std::vector<std::byte> x(size * signature.from.bytes());
  std::vector<std::byte> words(signature.shape.word_count(size) * signature.randomness.word_bytes());
  std::vector<std::byte> y(signature.shape.result_count(size) * signature.result_format().bytes());
  const Call call{size,
                  {Column{x.data(), signature.from.bytes()}},
                  {Column{y.data(), signature.result_format().bytes()}},
                  {words.data(), signature.randomness.word_bytes()}};

  const auto form = (is_binary ? binary_form : text_form)(signature);
  form->start(call);
  std::string received;
  try {
    // A pipe cuts an answer anywhere.
    for (std::size_t first = 0; first < text.size(); first += 5) {
      if (form->take(received.append(text.substr(first, 5)))) return;
    }
  } catch (const KernelError& error) {
    throw InputError(error.what());
  }
}

void read_checkpoint(std::string_view bytes) {
  const Checkpoint checkpoint("checkpoint");
  // Chance never finds a right checksum, so an input is given one: of format 2 after a +, and of today's before a {.
  const auto books = checkpoint.parse(bytes.starts_with('+')   ? Checkpoint::with_heading(bytes.substr(1), 2)
                                      : bytes.starts_with('{') ? Checkpoint::with_heading(bytes)
                                                               : std::string(bytes));
  // JSON has no NaN, which the bytes of format 2 can spell.
  if (!books || bytes.starts_with('+')) return;
  const std::string again = encode(*books);
  require(encode(decode_books(again)) == again);
}

}  // namespace
}  // namespace sraudit

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace sraudit;
  static const auto read =
      std::map<std::string_view, void (*)(std::string_view)>{{"numbers", read_number}, {"formats", read_format},
                                                             {"options", read_option}, {"captures", read_capture},
                                                             {"pipe", read_answer},    {"checkpoints", read_checkpoint}}
          .at(std::getenv("SRAUDIT_PARSER"));
  try {
    read({data, size});
  } catch (const InputError&) {
    return 0;
  }
  return 0;
}
