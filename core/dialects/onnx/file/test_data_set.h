#pragma once

#include "core/graph/node.h"

#include <filesystem>

// ONNX's test data: a folder such as test_data_set_0, whose files input_N.pb and output_N.pb hold one value each.

namespace switchyard {

/// The N of a file named `kind`_N.pb, where `kind` is "input" or "output".
std::optional<size_t> testDataNumber(const std::filesystem::path &file, std::string_view kind);

/// Those files of a folder, in the order of their numbers.
std::vector<std::filesystem::path> testDataFiles(const std::filesystem::path &folder, std::string_view kind);

/// The same, but a file stands for itself. Throws Error if a folder has none.
std::vector<std::filesystem::path> testDataAt(const std::filesystem::path &path, std::string_view kind);

/// For a file whose own name the model does not know: the one of `names` that its number means, else its own.
/// Throws Error if it has neither, unless there is no choice.
std::string nameByPosition(const std::filesystem::path &file, std::string_view kind, const std::string &ownName,
                           std::span<const std::string> names);
[[noreturn]] void failAsSecondFile(const std::filesystem::path &file, const std::string &name);

/// The name inside the bytes of such a file; "" if there is none.
std::string testDataName(std::string_view bytes);

bool isEmptyOptional(std::string_view bytes);

/// A tensor, perhaps out of an optional, or a list if `wanted` is one. Throws Error, naming the file.
Tensor readTestData(const std::filesystem::path &file, const ValueType &wanted);

} // namespace switchyard
