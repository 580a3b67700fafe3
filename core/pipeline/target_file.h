#pragma once

#include "core/passes/flatten/fit_options.h"

#include <filesystem>

namespace switchyard {

/// The file that describes the target; empty if the target is a name, which has neither a dot nor a slash.
inline std::filesystem::path targetFileOf(const FitOptions &options)
{
    return options.target.find_first_of("./") == std::string::npos ? std::string() : options.target;
}

} // namespace switchyard
