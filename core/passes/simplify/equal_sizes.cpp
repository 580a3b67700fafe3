#include "core/graph/graph_edit.h"
#include "core/graph/walk.h"
#include "core/ops/op.h"
#include "core/ops/sizes/value_sizes.h"
#include "core/passes/simplify/first_values.h"
#include "core/passes/simplify/simplify.h"
#include "core/tensor/tensor_text.h"

namespace switchyard {
namespace {

/// Equal for two values that hold the same sizes in every run, and "" if that cannot be told.
std::string keyOfSizes(Value value)
{
    const Sizes elements = sizesOf(value).elements;
    if (elements.empty() || !std::ranges::all_of(elements, &Size::isKnown))
        return {};
    std::string key = typeText(value.type().dtype, value.type().shape);
    for (const Size &element : elements)
        key += '\0' + element.key();
    return key;
}

/// No value enters a function from outside.
bool crossesFunction(const Region &outer, const Region *inner)
{
    while (inner != &outer && inner->kind != RegionKind::Function)
        inner = inner->enclosing();
    return inner != &outer;
}

} // namespace

bool mergeEqualSizes(Graph &graph, PassContext &context)
{
    if (!context.fold)
        return false;
    const RegionTree tree(graph.root());
    GraphEdit edit(graph);
    // One entry for each key is enough: an earlier node that is out of sight lies in a region that the walk has left.
    std::unordered_map<std::string, Node *> holders;
    for (Node *node : nodesWithin(graph.root())) {
        keepNamesOfVariables(*node, edit);
        const bool isArithmetic = node->sizes && roleOf(*node) == Role::Plain && node->outputCount() == 1
                                  && hasSymbolicElements(node->outputs[0]) && node->regions.empty()
                                  && node->controlInputs.empty() && !isStateful(*node);
        const std::string key = isArithmetic ? keyOfSizes(node->output()) : "";
        if (key.empty())
            continue;
        Node *&earlier = holders[key];
        if (!earlier || !tree.encloses(*earlier->parent, *node->parent)
            || crossesFunction(*earlier->parent, node->parent)) {
            earlier = node;
            continue;
        }
        context.report.add({.kind = RewriteKind::MergedDuplicates,
                            .subject = earlier->name,
                            .summary = "1 node fewer",
                            .reason = "It holds the same sizes in every run.",
                            .removed = {node->id},
                            .added = {earlier->id}});
        earlier->origins.insert(earlier->origins.end(), node->origins.begin(), node->origins.end());
        edit.replace(node->output(), earlier->output());
        edit.remove(*node);
    }
    return edit.commit();
}

} // namespace switchyard
