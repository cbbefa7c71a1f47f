#include <sraudit/adapters/files/whole_files.hpp>

#include <fmt/format.h>
#include <unistd.h>
#include <array>
#include <charconv>
#include <cstdio>
#include <fstream>
#include <random>
#include <sraudit/oracle/input_error.hpp>
#include <vector>

namespace sraudit {
namespace {

namespace fs = std::filesystem;

std::error_code last_error() { return {errno, std::generic_category()}; }

/// The path, and each that its links lead to in turn. Their folders are canonical where they exist.
std::vector<fs::path> links_from(const fs::path& path) {
  constexpr std::size_t most_links = 40;
  std::error_code error;
  std::vector<fs::path> steps;
  for (fs::path step = fs::absolute(path, error);; step = step.parent_path() / fs::read_symlink(step, error)) {
    const fs::path folder = fs::canonical(step.parent_path(), error);
    steps.push_back(error ? step : folder / step.filename());
    if (steps.size() > most_links || !fs::is_symlink(step, error)) return steps;
  }
}

/// Not named after the process: containers that share a folder may well have the same process ids.
fs::path draft_beside(const fs::path& target) {
  return target.parent_path() / fmt::format(".sraudit.{:08x}.tmp", std::random_device()());
}

}  // namespace

std::string read_text(const std::string& path, std::size_t most_mebibytes, std::string_view kind) {
  const auto limit = [&](std::uintmax_t size) {
    if (size <= most_mebibytes << 20) return;
    throw InputError(fmt::format("'{}' is larger than {} MiB, the most that {} may be", path, most_mebibytes, kind));
  };
  std::error_code error;
  if (const std::uintmax_t size = fs::file_size(path, error); !error) limit(size);
  std::ifstream file(path == "-" ? "/dev/stdin" : path, std::ios::binary);
  std::string text;
  for (std::array<char, 1 << 16> block{}; file.read(block.data(), block.size()).gcount() > 0;) {
    limit(text.size() + file.gcount());
    text.append(block.data(), file.gcount());
  }
  if (!file.eof())
    throw InputError(fmt::format("cannot read '{}' ({}): give the path of {}", path, last_error().message(), kind));
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
    throw InputError(fmt::format("'{}' is saved as UTF-16: save it as UTF-8", path));
  return text;
}

std::error_code replace_file(const fs::path& path, std::string_view contents) {
  const fs::path target = target_of(path);
  const fs::path draft = draft_beside(target);
  std::FILE* file = std::fopen(draft.c_str(), "wxe");
  if (file == nullptr) return last_error();
  std::error_code ignored;
  if (fs::exists(target, ignored)) fs::permissions(draft, fs::status(target, ignored).permissions(), ignored);
  std::error_code error;
  // Without the sync, a machine that loses power could keep the new name and not the new contents.
  if (std::fwrite(contents.data(), 1, contents.size(), file) != contents.size() || std::fflush(file) != 0 ||
      fsync(fileno(file)) != 0)
    error = last_error();
  if (std::fclose(file) != 0 && !error) error = last_error();
  if (!error) fs::rename(draft, target, error);
  if (error) fs::remove(draft, ignored);
  return error;
}

std::error_code obstacle_to_replacing(const fs::path& path) {
  const fs::path draft = draft_beside(target_of(path));
  if (!std::ofstream(draft)) return last_error();
  std::error_code error;
  fs::remove(draft, error);
  return error;
}

fs::path target_of(const fs::path& path) { return links_from(path).back(); }

std::optional<int> descriptor_named_by(const fs::path& path) {
  std::error_code error;
  const fs::path descriptors = fs::canonical("/dev/fd", error);
  for (const fs::path& step : links_from(path)) {
    const std::string name = step.filename();
    int descriptor = 0;
    if (step.parent_path() == descriptors &&
        std::from_chars(name.data(), name.data() + name.size(), descriptor).ec == std::errc())
      return descriptor;
  }
  return std::nullopt;
}

bool is_same_file(const fs::path& one, const fs::path& other) {
  std::error_code error;
  return target_of(one) == target_of(other) || fs::equivalent(one, other, error);
}

}  // namespace sraudit
