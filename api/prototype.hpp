#pragma once

#include <functional>
#include <sraudit/adapters/arrays.hpp>
#include <vector>

/// What a callable's parameter types say about it, and how a call's columns become its arguments.
namespace sraudit::detail {

/// What the type of an input or a result says about it.
struct Element {
  std::size_t bytes;
  bool is_integer;
  /// The format of a floating-point type that the language has, and null for any other type.
  const char* format;

  template <class T>
  static constexpr Element of() {
    static_assert(std::is_trivially_copyable_v<T>, "sraudit: an element must be a plain code or value");
    const char* name = std::is_same_v<T, float> ? "binary32" : std::is_same_v<T, double> ? "binary64" : nullptr;
#ifdef __FLT16_MAX__
    if (std::is_same_v<T, _Float16>) name = "binary16";
#endif
    return {sizeof(T), std::is_integral_v<T> || std::is_enum_v<T>, name};
  }
};

struct Parameter {
  enum class Form { value, input, output };

  Form form;
  Element element;
  /// Its elements have the type of x's.
  bool is_like_x;
};

struct Prototype {
  /// A function of one element. Its parameters are listed as inputs, and what it returns as an output after them.
  bool is_scalar;
  /// Without the counts that come before pointers.
  std::vector<Parameter> parameters;
  /// There are two of those.
  bool has_rows = false;
};

/// An array, or else the seed or the offset.
struct Argument {
  std::byte* data = nullptr;
  std::size_t length = 0;
  std::uint64_t integer = 0;
};

/// Matches a prototype's parameters with a signature's arrays.
class Binding {
 public:
  /// Throws InputError when they do not fit.
  Binding(Prototype prototype, Signature declared);

  /// The declared one, with the form of output that the types imply.
  const Signature& signature() const { return signature_; }

  /// Calls `invoke` with one argument for each parameter.
  void run(const Call& call, const std::function<void(const Argument*)>& invoke) const;

 private:
  Prototype prototype_;
  Signature signature_;
  std::vector<Array> inputs_;
  std::vector<Array> outputs_;
};

}  // namespace sraudit::detail
