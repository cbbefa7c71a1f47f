#include <fmt/format.h>
#include <fmt/ranges.h>
#include <charconv>
#include <iostream>
#include <sraudit/cli/answer.hpp>
#include <sraudit/cli/commands.hpp>
#include <sraudit/properties/capture/plan.hpp>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/request/request.hpp>

namespace sraudit::cli {
namespace {

struct PlanColumn {
  const char* name;
  std::uint64_t Row::* member;
  /// In hexadecimal, or 0 for a decimal counter.
  int digits;
};

std::vector<PlanColumn> columns_of(const Signature& signature) {
  const Randomness& randomness = signature.randomness;
  std::vector<PlanColumn> columns{{"x", &Row::x, 2 * signature.from.bytes()}};
  if (randomness.has_words()) columns.push_back({"bits", &Row::word, (randomness.bits + 3) / 4});
  if (randomness.has_seed()) columns.push_back({"seed", &Row::seed, randomness.bits / 4});
  if (randomness.has_offset) columns.push_back({"offset", &Row::offset, 1});
  if (plan_columns(signature).call) columns.push_back({"call", &Row::call, 0});
  if (plan_columns(signature).index) columns.push_back({"index", &Row::index, 0});
  return columns;
}

/// The cells of a row, with commas between them, and `quote` around the hexadecimal ones.
void append_cells(std::string& text, const Row& row, std::span<const PlanColumn> columns, std::string_view quote) {
  for (const PlanColumn& column : columns) {
    if (&column != columns.data()) text += ',';
    std::array<char, 20> digits{};
    const std::uint64_t cell = row.*column.member;
    const char* end = std::to_chars(digits.begin(), digits.end(), cell, column.digits == 0 ? 10 : 16).ptr;
    const auto size = static_cast<int>(end - digits.data());
    if (column.digits > 0) text.append(quote).append("0x").append(std::max(column.digits - size, 0), '0');
    text.append(digits.data(), size).append(column.digits > 0 ? quote : "");
  }
}

int run_vectors(const Arguments& arguments, const Output& output) {
  const auto [request, options] = audit_request(arguments, false);
  const Signature signature = request.signature();
  const std::vector<PlanColumn> columns = columns_of(signature);
  std::vector<std::string_view> names(columns.size());
  std::ranges::transform(columns, names.begin(), &PlanColumn::name);

  // Where JSON takes standard output, the rows go into it.
  const bool is_csv = output.wants_text();
  std::string text = is_csv ? fmt::format("{}\n", fmt::join(names, ",")) : "";
  std::uint64_t count = 0;
  make_plan(signature, options, [&](std::span<const Row> rows) {
    for (const Row& row : rows) {
      if (!is_csv) text += count == 0 ? "\n    [" : ",\n    [";
      append_cells(text, row, columns, is_csv ? "" : "\"");
      text += is_csv ? '\n' : ']';
      ++count;
    }
    if (is_csv) write_file("-", text, {}), text.clear();
  });

  const std::string shortfall = shortfall_of_plan(signature, options);
  const std::string command = fmt::format("sraudit verify CAPTURE.csv{} --rows {}",
                                          arguments.command.substr(std::string_view("sraudit vectors").size()), count);
  std::string json = Json{{"columns", names},
                          {"rows", count},
                          {"verify", command},
                          {"shortfall", shortfall.empty() ? Json() : Json(shortfall)}}
                         .dump(2);
  if (!is_csv) json.insert(json.rfind('\n'), fmt::format(",\n  \"vectors\": [{}\n  ]", text));
  output.write("", json + "\n");
  if (!shortfall.empty()) std::cerr << "sraudit: " << shortfall << '\n';
  if (is_csv) {
    std::cerr << fmt::format("sraudit: {} rows. Run them {}, add the results as a column y, and then:\n  {}\n",
                             count_text(count),
                             signature.randomness.has_words() ? "in order" : "in order, each call as one", command);
  }
  return 0;
}

}  // namespace

Command vectors_command() {
  // clang-format off
  const std::vector<Option> size{
    {"--budget", "N", "The most rows to write (2^20; half as many again without words; 2^16 with a layout or a vendor; times --lanes)", Option::Use::incidental},
    {"--seed", "S", "Chooses the rows (1)", Option::Use::incidental},
  };
  return {{"vectors", "Write inputs to run elsewhere, as CSV",
     joined({capture_options(), size}),
     "  sraudit vectors --from binary32 --to bfloat16 --random bits:16 > plan.csv\n"
     "  sraudit vectors --from binary32 --to e4m3 --random bits:32 --expect amd-rdna4 --budget 10000 > plan.csv\n"
     "  sraudit vectors --from binary32 --to e5m2 --random seed > plan.csv\n\n"
     "Add the kernel's results as a column y, and give the file to 'sraudit verify'."}, run_vectors};
  // clang-format on
}

}  // namespace sraudit::cli
