#pragma once

#include "core/pipeline/conversion.h"

namespace switchyard {

enum class OutputFormat { Binary, Text, Json, Onnx };

/// Called with a readable copy of what was written, before anything is replaced. Nothing is if it throws.
using BeforeCommit = std::function<void(const std::filesystem::path &)>;

/// Something that a model can be written as.
struct Target {
    OutputFormat format;
    /// What --to takes, and how such a file's name ends.
    std::string_view name;
    std::string_view title;
    /// It writes this stage, which must be of this dialect.
    Stage stage;
    const Dialect &dialect;
    /// What a second file, for the weights of a large model, adds to the name. Empty if there never is one.
    std::string_view weightsEnding;
    /// Writes atomically, and returns warnings.
    Diagnostics (*write)(const Conversion &, const Target &, const std::filesystem::path &, const BeforeCommit &);
};

const Target &targetOf(OutputFormat format);
/// Those that a graph can be written as, its own dialect's first.
std::vector<const Target *> targetsFor(const Graph &graph);

inline std::string_view formatName(OutputFormat format)
{
    return targetOf(format).name;
}

std::optional<OutputFormat> formatFromName(std::string_view name);
std::optional<OutputFormat> formatFromPath(const std::filesystem::path &path);

} // namespace switchyard
