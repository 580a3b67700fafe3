#include "core/passes/simplify/assume_bounds.h"

#include "core/analysis/node_analysis.h"
#include "core/ops/node_factory.h"
#include "core/passes/flatten/assumption_guards.h"
#include "core/passes/simplify/simplify.h"
#include "core/tensor/cast.h"

#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include <set>

namespace switchyard {
namespace {

class BoundsCheck {
public:
    explicit BoundsCheck(Graph &graph) : m_graph(graph) {}

    void require(const GraphInput &input, int axis, const DimensionRange &range)
    {
        m_origin = input.node->id;
        const Value shape = add(Meaning::ShapeOf, {input.node->output()});
        const auto number = [&](int64_t value) {
            const Tensor tensor = math::cast(Tensor::scalar(value), shape.type().dtype);
            return append(makeConstant(m_graph, nextName(), tensor));
        };
        const Value size = add(Meaning::Gather, {shape, number(axis)});
        requireThat(add(Meaning::Less, {number(std::min<int64_t>(range.lowest - 1, INT32_MAX)), size}));
        if (range.highest < INT32_MAX)
            requireThat(add(Meaning::Less, {size, number(range.highest + 1)}));
    }

    Value holds() const { return m_holds; }

    /// Returns the nodes of the check.
    std::vector<NodeId> giveAsOutput()
    {
        std::ranges::copy(addAssumption(m_graph, m_holds), std::back_inserter(m_added));
        return std::move(m_added);
    }

private:
    void requireThat(Value truth) { m_holds = m_holds ? add(Meaning::And, {m_holds, truth}) : truth; }

    std::string nextName() const { return fmt::format("assumptions/check_{}", m_added.size()); }

    Value add(Meaning meaning, const Values &inputs) { return append(makeNode(m_graph, meaning, nextName(), inputs)); }

    Value append(Node &node)
    {
        node.origins = {m_origin};
        m_graph.root().append(node);
        m_added.push_back(node.id);
        m_facts.resize(m_graph.idLimit());
        analyzeNode(node, m_facts, Evaluation::ForShapes);
        return node.output();
    }

    Graph &m_graph;
    NodeId m_origin = 0;
    Value m_holds;
    std::vector<NodeId> m_added;
    std::vector<NodeFacts> m_facts;
};

} // namespace

std::vector<NodeId> addAssumption(Graph &graph, Value holds)
{
    std::vector<std::string> &names = graph.outputNames;
    Region &root = graph.root();
    const size_t index = std::ranges::find(names, assumptionsOutput) - names.begin();
    if (index == names.size()) {
        names.emplace_back(assumptionsOutput);
        root.results.push_back(holds);
        return {};
    }
    Node &both = makeNode(graph, Meaning::And, "assumptions/all", {root.results[index], holds});
    both.origins = holds.node->origins;
    both.outputs = {holds.type()};
    root.append(both);
    root.results[index] = both.output();
    return {both.id};
}

bool mayRestOnAssumptions(const Graph &graph)
{
    return !graph.dimensionBounds.empty() || std::ranges::count(graph.outputNames, assumptionsOutput) > 0;
}

Value checkDimensionBounds(Graph &graph, PassReport &report)
{
    BoundsCheck check(graph);
    std::set<std::string> texts;
    for (const GraphInput &input : graph.inputs) {
        const Shape &shape = input.node->outputs[0].shape;
        // Nothing is assumed of an input with a default, and a feed may break a bound on one input alone.
        for (int axis = 0; axis < shape.rank() && input.node->inputs.empty(); ++axis) {
            if (const auto bound = graph.dimensionBounds.find(dimensionName(input, axis));
                bound != graph.dimensionBounds.end()) {
                check.require(input, axis, bound->second);
                texts.insert(bound->first + " in " + rangeText(bound->second));
            }
        }
    }
    if (!texts.empty())
        report.add({.kind = RewriteKind::AddedCheck,
                    .subject = std::string(assumptionsOutput),
                    .summary = absl::StrJoin(texts, ", "),
                    .reason = "Rewrites relied on these bounds, so this output tells whether a run keeps them.",
                    .added = check.giveAsOutput()});
    return check.holds();
}

bool assumeBounds(Graph &graph, PassContext &context)
{
    if (graph.dimensionBounds.empty())
        return false;
    const AssumptionGuards guards(graph);
    context.assumesBounds = true;
    const bool hasFolded = foldConstants(graph, context);
    context.assumesBounds = false;
    if (!hasFolded)
        return false;

    if (const Value holds = checkDimensionBounds(graph, context.report))
        guards.add(graph, holds, context.report);
    return simplify(graph, context);
}

} // namespace switchyard
