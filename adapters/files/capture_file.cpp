#include <sraudit/adapters/files/capture_file.hpp>

#include <fmt/format.h>
#include <algorithm>
#include <cctype>
#include <future>
#include <regex>
#include <sraudit/adapters/files/capture_cells.hpp>
#include <sraudit/adapters/files/capture_field.hpp>
#include <sraudit/adapters/files/capture_spool.hpp>
#include <sraudit/adapters/files/text_lines.hpp>
#include <sraudit/oracle/format_names.hpp>
#include <sraudit/oracle/input_error.hpp>

namespace sraudit {
namespace {

constexpr std::uint64_t most_title_lines = 1000;
constexpr std::uint64_t most_lines_of_row = 100;
constexpr std::array<std::string_view, 7> column_names{"x", "y", "bits", "seed", "offset", "call", "index"};

std::string lowered(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return lower;
}

/// What a column of that name shows the rows to have that a plain cast has not. Empty if it is harmless.
std::string_view foreign_part(std::string name) {
  std::erase_if(name, [](unsigned char letter) { return std::isalnum(letter) == 0; });
  static const std::regex operand("x[1-9]|operand[1-9bc]?|addend|multiplier|divisor");
  static const std::regex scale(
      "(x|y|block|tensor|global|group|row|channel|shared|inv|quant)?(scales?(inv|factor|code)?|amax|absmax)|sharedexp("
      "onent)?");
  static const std::regex zero_point("(x|y)?(zeropoints?|zp)");
  return std::regex_match(name, operand)      ? "a further operand, as an operation has"
         : std::regex_match(name, scale)      ? "a scale, as a quantiser has"
         : std::regex_match(name, zero_point) ? "a zero point, as a quantiser has"
                                              : "";
}

/// The bases by column. Those that the text names one by one are also added to `named`.
std::map<std::string, Digits> parse_digits(const std::string& text, std::vector<std::string>& named) {
  std::map<std::string, Digits> declared;
  std::vector<std::string_view> parts;
  const std::string lower = lowered(text);
  split_cells(lower, ',', parts);
  for (const std::string_view part : parts) {
    const std::size_t equals = part.find('=');
    constexpr std::array<std::string_view, 5> bases{"value", "exact", "decimal", "hex", "binary"};
    const auto* base = std::ranges::find(bases, part.substr(equals + 1));
    if (base == bases.end() ||
        (equals != std::string_view::npos && std::ranges::count(column_names, part.substr(0, equals)) == 0)) {
      throw InputError(
          fmt::format("--digits takes hex, binary, decimal, value or exact, or a list such as "
                      "x=hex,bits=decimal, not {}",
                      quoted_text(part)));
    }
    const auto digits = static_cast<Digits>(base - bases.begin() + 1);
    if (equals != std::string_view::npos) {
      declared[named.emplace_back(part.substr(0, equals))] = digits;
    } else {
      for (const char* name : {"x", "y", "bits", "seed"}) declared.emplace(name, digits);
    }
  }
  return declared;
}

class CaptureFile final : public RowSource {
 public:
  CaptureFile(CaptureRequest request, Signature signature)
      : request_(std::move(request)), signature_(std::move(signature)), digits_(parse_digits(request_.digits, named_)) {
    naming_the_place([&] {
      lines_.emplace(request_.path);
      find_header();
    });
  }

  RowColumns columns() const override {
    return {place_of("call") != std::string_view::npos, place_of("index") != std::string_view::npos};
  }

  /// The rows after these are read on another thread while these are judged.
  std::span<const Row> next() override {
    stop_if_interrupted();
    ahead_.valid() ? ahead_.get() : make_batch();
    std::swap(given_, rows_);
    std::swap(given_blurs_, blurs_);
    if (!has_ended_ || replayed_ < spooled_) ahead_ = std::async(std::launch::async, [this] { make_batch(); });
    return given_;
  }

  std::span<const Blur> blurs() const override { return given_blurs_; }

  std::string trusted_columns() const override {
    std::string names;
    for (const Used& used : std::span(used_).first(2)) {
      if (used.field.may_lack_digits()) names += (names.empty() ? "" : " or ") + used.field.name();
    }
    return names;
  }

  std::vector<std::string> notes() const override {
    std::vector<std::string> notes;
    for (const Used& used : used_) {
      if (used.member == &Row::word && used.field.is_bare()) notes.emplace_back("the words were read as decimal");
      if (used.field.lacks_digits()) {
        notes.push_back(fmt::format(
            "{} has too few digits to tell neighboring values apart, so a row counts against the kernel only if no "
            "value that prints alike explains it: write codes or more digits, or add --digits {}=exact if none were "
            "lost",
            used.field.name(), used.field.name()));
      }
    }
    if (commented_rows_ > 0) {
      notes.push_back(fmt::format("{} comment{} like a row, and {} not judged: the first is line {}", commented_rows_,
                                  commented_rows_ == 1 ? " looks" : "s look", commented_rows_ == 1 ? "was" : "were",
                                  first_commented_row_));
    }
    if (may_be_cut_) notes.emplace_back("the last line has no line end, and was taken to be whole");
    return notes;
  }

 private:
  struct Used {
    std::size_t place;
    std::uint64_t Row::* member;
    CaptureField field;
  };

  /// A column that names a format, and the last cell that named the right one.
  struct Label {
    std::size_t place;
    const Format* format;
    std::optional<std::string> agreed;
  };

  template <class Work>
  void naming_the_place(Work work) {
    try {
      work();
    } catch (const InputError& error) {
      const std::string line = lines_ && !has_ended_ ? fmt::format(", line {}", lines_->number()) : "";
      throw InputError(
          fmt::format("{}{}: {}", request_.path == "-" ? "standard input" : request_.path, line, error.what()));
    }
  }

  void stop_if_interrupted() const {
    if (request_.is_interrupted && request_.is_interrupted()) throw InputError("interrupted");
  }

  /// The columns x and y.
  std::span<Used> values() { return std::span(used_).first(2); }

  void make_batch() {
    naming_the_place([&] {
      if (replayed_ == spooled_) {
        read_rows();
        if (!used_[0].field.decimals.empty() || !used_[1].field.decimals.empty()) read_to_the_end();
      }
      if (replayed_ < spooled_) replay_rows();
    });
    blurs_.clear();
    if (lacks_digits()) enter_blurs();
  }

  void read_rows() {
    rows_.clear();
    for (Used& used : values()) used.field.start_batch();
    while (!has_ended_ && rows_.size() < 8 * batch) read_line();
    if (has_ended_) check_whole_file();
  }

  /// Only its whole column tells what a decimal stands for, so no row from the first one on is given out before that.
  void read_to_the_end() {
    if (!has_ended_) spool_.emplace("its decimals", "add --digits exact if no digits were lost");
    while (spool_ && !rows_.empty()) {
      spool_rows();
      stop_if_interrupted();
      read_rows();
    }
    used_[0].field.settle_precision(used_[1].field);
    used_[1].field.settle_precision(used_[0].field);
    if (!spool_) return enter_blurs();
    // The first batch is to show whether any has blurs.
    for (spool_->rewind(); replayed_ < spooled_ && !lacks_digits(); enter_blurs()) replay_rows();
    spool_->rewind();
    replayed_ = 0;
  }

  void spool_rows() {
    numbers_.clear();
    for (const Row& row : rows_) {
      numbers_.push_back(row.line);
      for (const Used& used : used_) numbers_.push_back(row.*used.member);
    }
    spool_->put(numbers_);
    for (const Used& used : values()) spool_->put(used.field.decimals);
    ++spooled_;
  }

  void replay_rows() {
    spool_->get(numbers_);
    rows_.clear();
    for (auto number = numbers_.begin(); number != numbers_.end();) {
      Row& row = rows_.emplace_back(Row{.line = *number++});
      for (const Used& used : used_) row.*used.member = *number++;
    }
    for (Used& used : values()) spool_->get(used.field.decimals);
    ++replayed_;
  }

  bool lacks_digits() const { return used_[0].field.lacks_digits() || used_[1].field.lacks_digits(); }

  void enter_blurs() {
    blurs_.assign(rows_.size(), {});
    for (Used& used : values()) used.field.enter_blurs(blurs_);
  }

  std::size_t place_of(std::string_view name) const {
    const auto found = std::ranges::find(header_, name);
    return found == header_.end() ? std::string_view::npos : found - header_.begin();
  }

  void find_header() {
    std::optional<std::uint64_t> first_row;
    std::string lacking = "a header that names the columns x and y";
    for (std::optional<std::string_view> line; lines_->number() < most_title_lines && (line = lines_->next());) {
      // NumPy writes the header as a comment.
      const std::string text = lowered(line->substr(std::min(line->find_first_not_of("#/ "), line->size())));
      for (const char separator : {',', ';', '\t', '|', ' '}) {
        if (!split_cells(text, separator, cells_) || std::ranges::count(cells_, "x") == 0) continue;
        // A title such as "x and y" has words that are no columns.
        const auto is_known = [](std::string_view cell) { return std::ranges::count(column_names, cell) > 0; };
        if (separator == ' ' &&
            std::ranges::count_if(cells_, is_known) < std::min<std::ptrdiff_t>(std::ssize(cells_), 3))
          continue;
        if (std::ranges::count(cells_, "y") == 0) {
          lacking = fmt::format("a column y beside x on line {}: add the kernel's results", lines_->number());
          continue;
        }
        if (first_row) throw InputError(fmt::format("the header comes after a row, on line {}", *first_row));
        separator_ = separator;
        header_line_ = lines_->number();
        header_.assign(cells_.begin(), cells_.end());
        choose_columns();
        return;
      }
      if (!first_row && trimmed_cell(*line).starts_with("0x")) first_row = lines_->number();
    }
    has_ended_ = true;
    throw InputError("it lacks " + lacking);
  }

  void choose_columns() {
    for (const std::string_view name : column_names) {
      if (std::ranges::count(header_, name) > 1) throw InputError(fmt::format("two columns are named {}", name));
    }
    for (const std::string& name : header_) {
      if (const std::string_view part = foreign_part(name); !part.empty()) {
        throw InputError(fmt::format(
            "the column {} is {}, and a capture holds a plain cast: audit that kernel, if need be as exec:COMMAND, or "
            "rename the column if y is the cast of x alone",
            quoted_text(name), part));
      }
    }
    const Randomness& random = signature_.randomness;
    const auto use = [&](const char* name, std::uint64_t Row::* member, int bits, bool is_random) {
      used_.push_back({place_of(name), member, CaptureField::numbers(name, bits, is_random, digits_[name])});
    };
    const auto use_if = [&](bool is_needed, const char* name, std::uint64_t Row::* member, int bits) {
      if (is_needed && place_of(name) == std::string_view::npos)
        throw InputError(fmt::format("--random {} needs a column named {}", random.name(), name));
      // Rows that share a word or a seed would be taken for independent draws.
      if (!is_needed && !random.has_words() && place_of(name) != std::string_view::npos) {
        throw InputError(fmt::format("a kernel with --random {} has no {}: change --random, or rename that column",
                                     random.name(), name));
      }
      if (is_needed) use(name, member, bits, member != &Row::offset);
    };
    used_.push_back({place_of("x"), &Row::x, CaptureField::inputs(signature_.from, digits_["x"])});
    used_.push_back({place_of("y"), &Row::y, CaptureField::results(signature_.result_format(), digits_["y"])});
    use_if(random.has_words(), "bits", &Row::word, random.bits);
    use_if(random.has_seed(), "seed", &Row::seed, 64);
    use_if(random.has_offset, "offset", &Row::offset, 64);
    if (columns().call) use("call", &Row::call, 64, false);
    if (columns().index) use("index", &Row::index, 64, false);
    for (const std::string& name : named_) {
      if (std::ranges::count(used_, place_of(name), &Used::place) == 0)
        throw InputError(fmt::format("--digits names the column {}, and no such column is read: leave it out", name));
    }
    op_place_ = std::min(place_of("op"), place_of("operation"));
    if (place_of("from") != std::string_view::npos) labels_.push_back({place_of("from"), &signature_.from});
    if (place_of("to") != std::string_view::npos) labels_.push_back({place_of("to"), &signature_.to});
    for (const Used& used : used_) least_cells_ = std::max(least_cells_, used.place + 1);
    for (const Label& label : labels_) least_cells_ = std::max(least_cells_, label.place + 1);
  }

  /// A cell in quotes may hold line ends, but not what looks like a further row. Returns the lines as one.
  std::string_view split_over_lines(std::string_view first) {
    const std::uint64_t start = lines_->number();
    joined_ = first;
    for (bool is_closed = false; !is_closed;) {
      const auto line = lines_->next();
      if (!line || lines_->number() - start >= most_lines_of_row || joined_.size() > TextLines::longest_line ||
          looks_like_row(line->substr(0, line->find('"'))))
        throw InputError(fmt::format("a quote that opens on line {} is not closed", start));
      joined_.append("\n").append(*line);
      is_closed = line->find('"') != std::string_view::npos && split_cells(joined_, separator_, cells_);
    }
    return joined_;
  }

  bool looks_like_row(std::string_view text) const {
    return std::ranges::count(text, separator_) + 1 >= static_cast<std::ptrdiff_t>(least_cells_) &&
           std::ranges::count_if(text, [](unsigned char letter) { return std::isdigit(letter) != 0; }) >= 2 &&
           text.find_first_of("ghijklmoqrstuvw") == std::string_view::npos;
  }

  void read_line() {
    auto line = lines_->next();
    has_ended_ = !line;
    if (has_ended_ || line->empty()) return;
    const std::uint64_t number = lines_->number();
    if (line->front() < '0' && is_comment(*line, separator_)) {
      if (looks_like_row(*line) && commented_rows_++ == 0) first_commented_row_ = number;
      return;
    }
    if (!split_cells(*line, separator_, cells_)) line = split_over_lines(*line);
    if (cells_.empty()) return;
    const std::size_t x = used_.front().place;
    if (cells_.size() == header_.size() && cells_[x].size() == 1 && std::ranges::equal(cells_, header_, {}, lowered))
      return;
    // The rule under the header of a printed table.
    if (count_ == 0 && line->find("--") != std::string_view::npos &&
        line->find_first_not_of("-+|:,; \t") == std::string_view::npos)
      return;
    if (cells_.size() < least_cells_ || cells_.size() > header_.size()) {
      throw InputError(fmt::format("{} has {} cell{}, and the header has {}: {}", quoted_text(*line), cells_.size(),
                                   cells_.size() == 1 ? "" : "s", header_.size(),
                                   cells_.size() > header_.size() ? "quote a cell that holds the separator"
                                   : lines_->is_unended()         ? "the file is cut short"
                                                                  : "complete the row, or put # before a remark"));
    }
    for (Label& label : labels_) check_label(label, cells_[label.place]);
    if (op_place_ < cells_.size()) check_op(cells_[op_place_]);
    Row& row = rows_.emplace_back();
    row.line = number;
    for (Used& used : used_) row.*used.member = used.field.read(cells_[used.place]);
    if (lines_->is_unended()) check_last_cell(row);
    // Codes that were read as values give results nowhere near their inputs.
    if (++count_ <= 4096 && signature_.result_format().decode(row.y).rank != 0 &&
        signature_.from.decode(row.x).kind == Class::finite)
      ++(is_far(row) ? far_ : near_);
  }

  void check_label(Label& label, std::string_view cell) const {
    if (label.agreed == cell) return;
    const auto shape = [](const Format& of) {
      return std::tuple(of.bits, of.fraction_bits, of.quantum, of.sign, of.nan, of.has_infinity, of.symmetric);
    };
    std::optional<Format> named;
    try {
      named = parse_format(cell);
    } catch (const InputError&) {
      named.reset();
    }
    if (!named || shape(*named) != shape(*label.format)) {
      throw InputError(
          fmt::format("the column {0} says {1}, and --{0} is {2}: keep only the rows of one cast, or "
                      "rename the column",
                      header_[label.place], quoted_text(cell), label.format->name));
    }
    label.agreed = cell;
  }

  void check_op(std::string_view cell) const {
    if (std::ranges::count(std::span(op_names).subspan(1), lowered(cell)) == 0) return;
    throw InputError(fmt::format("the column {} says {}, and a capture holds a plain cast: keep only the rows of one",
                                 header_[op_place_], quoted_text(cell)));
  }

  void check_last_cell(const Row& row) {
    const auto last = std::ranges::find(used_, cells_.size() - 1, &Used::place);
    if (last == used_.end()) return;
    if (last->field.ended_short() || (last->field.ended_shorter() && is_far(row))) {
      throw InputError(
          fmt::format("the file looks cut short: {} is {}, shorter than in other rows. If it is whole, end the line",
                      last->field.name(), quoted_text(cells_.back())));
    }
    may_be_cut_ = true;
  }

  /// Whether a finite result lies outside the gap of a finite input, or of the largest value that it passes.
  bool is_far(const Row& row) const {
    const Decoded x = signature_.from.decode(row.x);
    const Decoded y = signature_.result_format().decode(row.y);
    if (x.kind != Class::finite || y.kind != Class::finite) return false;
    const Format& to = signature_.to;
    const Wide due = std::min<Wide>(to.locate(signature_.from.dyadic(x.rank)).floor, to.largest_rank(x.negative));
    const Wide got = to.locate(signature_.result_format().dyadic(y.rank)).floor;
    return got != due && got != due + 1;
  }

  void check_whole_file() const {
    if (count_ == 0 && commented_rows_ > 0) {
      throw InputError(fmt::format("every row is a comment, from line {} on: take away the # or // that starts each",
                                   first_commented_row_));
    }
    if (count_ == 0) throw InputError("there are no rows under the header");
    if (request_.rows && count_ != *request_.rows) {
      throw InputError(fmt::format("there are {} rows, and --rows is {}: some are {}", count_, *request_.rows,
                                   count_ < *request_.rows ? "missing" : "there twice, or of another plan"));
    }
    for (const Used& used : used_) used.field.check_whole_column();
    const CaptureField& x = used_[0].field;
    const CaptureField& y = used_[1].field;
    for (const CaptureField* field : {&y, &x}) {
      if (!field->is_bare() || far_ <= near_) continue;
      throw InputError(
          fmt::format("{} has only bare digits, and read as values the results are far from their inputs, "
                      "from line {} on: {}",
                      field->name(), header_line_ + 1, field->how_to_declare()));
    }
    const bool has_commas = x.marks.comma || y.marks.comma;
    const bool may_have_commas = x.marks.comma_or_thousands || y.marks.comma_or_thousands;
    if ((has_commas || may_have_commas) && (x.marks.point || y.marks.point))
      throw InputError("some values have a point and some a comma, so one may group thousands: write them all alike");
    if (may_have_commas && !has_commas && separator_ != ';')
      throw InputError("a comma as in 1,125 could be a decimal mark or group thousands: write a point, or no comma");
  }

  CaptureRequest request_;
  Signature signature_;
  std::vector<std::string> named_;
  std::map<std::string, Digits> digits_;
  std::optional<TextLines> lines_;

  char separator_ = ',';
  std::vector<std::string> header_;
  std::uint64_t header_line_ = 0;
  std::vector<Used> used_;
  std::vector<Label> labels_;
  std::size_t op_place_ = std::string_view::npos;
  std::size_t least_cells_ = 0;

  std::vector<std::string_view> cells_;
  std::string joined_;
  std::vector<Row> rows_;
  std::vector<Row> given_;
  std::vector<Blur> blurs_;
  std::vector<Blur> given_blurs_;
  bool has_ended_ = false;

  std::optional<Spool> spool_;
  /// A batch as the spool has it: the line and the used columns of each row.
  std::vector<std::uint64_t> numbers_;
  std::uint64_t spooled_ = 0;
  std::uint64_t replayed_ = 0;

  std::uint64_t count_ = 0;
  std::uint64_t near_ = 0;
  std::uint64_t far_ = 0;
  std::uint64_t commented_rows_ = 0;
  std::uint64_t first_commented_row_ = 0;
  bool may_be_cut_ = false;
  /// Last, so that it is waited for before anything that it uses is destroyed.
  std::future<void> ahead_;
};

}  // namespace

std::unique_ptr<RowSource> open_capture(const CaptureRequest& request, const Signature& signature) {
  return std::make_unique<CaptureFile>(request, signature);
}

}  // namespace sraudit
