#pragma once

#include <functional>
#include <sraudit/adapters/kernel.hpp>

namespace sraudit::python {

/// Moves `size` returned elements into a call's results. Throws KernelError on one that is no code.
using Reader = std::function<void(const std::byte* returned, std::size_t size, Column results)>;

/// The signature under which a Python kernel is audited. Its values come in any dtype, so binary64 holds them: rounding
/// them to the destination here could make a wrong one right. Throws InputError if binary64 is too narrow for that.
Signature with_holder(Signature signature);

/// The reader for arrays of a dtype, named as NumPy does. Throws KernelError if that dtype cannot hold the results.
Reader reader_for(const Signature& signature, const std::string& dtype);

/// The same for a further result, whose column holds codes. Integers are taken as its codes, and floats as its values.
/// A zero point may come in narrower integers.
Reader reader_for(const Port& port, const std::string& dtype);

}  // namespace sraudit::python
