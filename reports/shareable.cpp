#include <sraudit/reports/shareable.hpp>

#include <pwd.h>
#include <unistd.h>
#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include <sraudit/reports/fields.hpp>

namespace sraudit {
namespace {

using namespace detail;

bool is_word_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || (letter & 0x80) != 0;
}
bool is_name_letter(char letter) { return is_word_letter(letter) || letter == '_' || letter == '-' || letter == '.'; }

std::string valid_utf8(std::string text) {
  if (std::ranges::all_of(text, [](unsigned char letter) { return letter < 0x80; })) return text;
  using Json = nlohmann::json;
  return Json::parse(Json(text).dump(-1, ' ', false, Json::error_handler_t::replace));
}

/// Takes the user out of the paths in a text.
class Anonymiser {
 public:
  Anonymiser() {
    const auto variable = [](const char* name) {
      const char* value = std::getenv(name);
      return std::string(value == nullptr ? "" : value);
    };
    add_folder(variable("HOME"), "$HOME");
    add_name(variable("USER"), "$USER");
    add_name(variable("LOGNAME"), "$LOGNAME");
    passwd entry{};
    passwd* account = nullptr;
    std::array<char, 4096> buffer{};
    if (getpwuid_r(geteuid(), &entry, buffer.data(), buffer.size(), &account) == 0 && account != nullptr) {
      add_folder(account->pw_dir, "$(getent passwd $(id -u) | cut -d: -f6)");
      add_name(account->pw_name, "$(id -un)");
    }
    // Work in someone else's home folder is found again from where it was run.
    std::error_code error;
    const std::string here = std::filesystem::current_path(error);
    if (here.starts_with("/home/")) folders_.push_back({here, ".", "$PWD"});
  }

  std::string operator()(std::string_view text, bool is_command) const {
    std::string result;
    char quote = 0;
    bool in_path = false;
    for (std::size_t at = 0; at < text.size();) {
      const char before = at == 0 ? ' ' : text[at - 1];
      if (const auto found = secret_at(text.substr(at), before, in_path)) {
        result += is_command ? expression(*found, before, quote, text.substr(at + found->text.size())) : found->prose;
        at += found->text.size();
        in_path = true;
        continue;
      }
      const char letter = text[at++];
      if (quote == 0 && before != '\\' && (letter == '\'' || letter == '"')) {
        quote = letter;
      } else if (letter == quote) {
        quote = 0;
      }
      in_path = letter == '/' || (in_path && is_name_letter(letter));
      result += letter;
    }
    return result;
  }

 private:
  struct Secret {
    std::string text;
    std::string prose;
    /// What a shell expands to the text.
    std::string shell;
  };

  void add_folder(std::string folder, const std::string& shell) {
    while (folder.ends_with('/')) folder.pop_back();
    if (!folder.starts_with('/')) return;
    folders_.push_back({folder, "~", shell});
    std::error_code error;
    const std::string real = std::filesystem::canonical(folder, error);
    if (real.size() > 1 && real != folder) folders_.push_back({real, "~", shell});
  }

  void add_name(const std::string& name, const std::string& shell) {
    // A number in a path is as likely to be a fraction's denominator.
    if (!name.empty() && std::isdigit(static_cast<unsigned char>(name.front())) == 0)
      names_.push_back({name, "$USER", shell});
  }

  std::optional<Secret> secret_at(std::string_view rest, char before, bool in_path) const {
    const auto after = [&](std::size_t size) { return rest.size() > size ? rest[size] : ' '; };
    if (rest.front() == '/' && !is_name_letter(before) && before != '~') {
      for (const Secret& folder : folders_) {
        if (rest.starts_with(folder.text) && !is_name_letter(after(folder.text.size()))) return folder;
      }
      for (const std::string homes : {"/home/", "/Users/"}) {
        if (!rest.starts_with(homes) || !is_name_letter(after(homes.size()))) continue;
        std::size_t size = homes.size();
        while (is_name_letter(after(size))) ++size;
        return Secret{std::string(rest.substr(0, size)), "$OWNER_HOME", "$OWNER_HOME"};
      }
    }
    if (is_word_letter(before)) return std::nullopt;
    for (const Secret& name : names_) {
      const char next = after(name.text.size());
      if (rest.starts_with(name.text) && (in_path ? !is_word_letter(next) : next == '/')) return name;
    }
    return std::nullopt;
  }

  static std::string expression(const Secret& secret, char before, char quote, std::string_view rest) {
    if (secret.shell == "$HOME" && before == ' ' && quote == 0 && rest.starts_with('/')) return "~";
    const std::string around = quote == 0 ? "" : std::string(1, quote);
    return around + '"' + secret.shell + '"' + around;
  }

  std::vector<Secret> folders_;
  std::vector<Secret> names_;
};

template <class T>
void clean(T& value, std::string_view key, const Anonymiser& anonymous) {
  if constexpr (HasFields<T>) {
    fields(value, [&](const char* name, auto& field, auto...) { clean(field, name, anonymous); });
  } else if constexpr (is_a<T, std::optional>) {
    if (value) clean(*value, key, anonymous);
  } else if constexpr (is_a<T, std::vector>) {
    for (auto& element : value) clean(element, key, anonymous);
  } else if constexpr (is_a<T, std::variant>) {
    std::visit([&](auto& held) { clean(held, key, anonymous); }, value);
  } else if constexpr (is_a<T, std::map>) {
    T cleaned;
    for (auto& [name, text] : value) clean(text, name, anonymous), cleaned[valid_utf8(name)] = std::move(text);
    value = std::move(cleaned);
  } else if constexpr (std::is_same_v<T, std::string>) {
    if (value.find('/') != std::string::npos) value = anonymous(value, key == "replay" || key == "command");
    value = valid_utf8(std::move(value));
  }
}

}  // namespace

Result shareable(Result result) {
  clean(result, {}, Anonymiser());
  return result;
}

SuiteResult shareable(SuiteResult suite) {
  clean(suite, {}, Anonymiser());
  return suite;
}

}  // namespace sraudit
