#pragma once

#include <nlohmann/json.hpp>

#include <filesystem>

namespace switchyard::test {

/// The path is from the top of the checkout.
std::vector<nlohmann::json> jsonLinesOf(const std::string &path);

/// The rows that tests/generators/pytorch_rows.py recorded.
const std::vector<nlohmann::json> &pyTorchRows();

/// A program of the row's one node, whose inputs are "x0" and so on. With `isOpen`, the sizes above 1 of its first
/// input and of its outputs are symbolic.
nlohmann::json programOf(const nlohmann::json &row, bool isOpen = false);

using Entries = std::vector<std::pair<std::string, std::string>>;

/// A .pt2 file of the program, and of other entries by their paths inside its folder.
std::string archiveOf(const nlohmann::json &program, Entries others = {});

} // namespace switchyard::test
