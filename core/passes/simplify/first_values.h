#pragma once

#include "core/analysis/stable_names.h"
#include "core/graph/graph_edit.h"
#include "core/ops/control_flow.h"

namespace switchyard {

/// A loop's variables are named after their first values, and must keep those names if the edit puts twins in their
/// place. It does nothing for any other node.
inline void keepNamesOfVariables(const Node &node, GraphEdit &edit)
{
    const LoopForm form = loopForm(node);
    for (int i = 0; i < form.carriedCount; ++i) {
        if (edit.resolve(form.first(i)) != form.first(i))
            keepStableName(node, i);
    }
}

} // namespace switchyard
