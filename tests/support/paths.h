#pragma once

#include <filesystem>

namespace switchyard::test {

/// A path inside the checkout, such as "samples/collatz.pbtxt".
std::filesystem::path sourcePath(const std::filesystem::path &relative);

/// The folder of a conformance case, such as "cond/simple".
std::filesystem::path casePath(const std::filesystem::path &name);

/// A built program, such as "switchyard".
std::filesystem::path programPath(const std::filesystem::path &name);

} // namespace switchyard::test
