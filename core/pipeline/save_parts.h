#pragma once

#include "core/graph/feeds.h"
#include "core/pipeline/input_guard.h"

namespace switchyard {

struct SplitOptions {
    /// The loop's name, or "" for the only one.
    std::string loop;
    /// Each is a set of inputs to check the parts with. Those that it leaves out are made up.
    std::vector<Feeds> trials;
};

/// Every file that saveParts() may write.
Paths partFilesIn(const std::filesystem::path &folder);

/// Splits a model, and writes its three parts with a Python module that drives them. They are read back and checked
/// against the model first, and never mixed with the parts of an earlier split. Returns warnings. Throws Error, leaving
/// any old files as they were.
Diagnostics saveParts(const Conversion &conversion, const std::filesystem::path &folder,
                      const SplitOptions &options = {});

} // namespace switchyard
