#pragma once

#include "core/passes/boundary/find_tensor.h"
#include "core/pipeline/conversion.h"
#include "core/workspace/workspace_file.h"

namespace switchyard {

/// As feedsOf(), but it passes over a value for an input that a cut removed. Throws Error.
inline Feeds feedsAfterCuts(Workspace workspace, const Conversion &conversion)
{
    std::erase_if(workspace.feed, [&conversion](const auto &entry) {
        return !conversion.options.inputs.empty() && !inputMeant(conversion.before(), entry.first);
    });
    return feedsOf(workspace, conversion.before());
}

} // namespace switchyard
