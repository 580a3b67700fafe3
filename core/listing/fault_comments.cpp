#include "core/listing/fault_comments.h"

#include "core/graph/walk.h"
#include "core/listing/line_index.h"
#include "core/support/text.h"

#include <fmt/format.h>

namespace switchyard::listing {

void commentOnFaults(std::vector<Line> &lines, const Graph &graph, const Region *region, const Faults &faults)
{
    if (faults.empty() || lines.empty())
        return;
    const LineIndex index(lines, graph);
    const RegionTree tree(graph.root());
    for (const auto &[id, diagnostic] : faults) {
        const Node *node = graph.find(id);
        if (!node || (region && !index.lists(id) && !tree.encloses(*region, *node->parent)))
            continue;
        std::string &comment = lines[index.lineOf(id).value_or(0)].comment;
        comment += printable(
            fmt::format("{}{} '{}': {}", comment.empty() ? "" : "  ", faultMark, diagnostic.node, diagnostic.cause));
    }
}

} // namespace switchyard::listing
