// A demand for a rank travels backwards from an op to the inputs, through the values whose rank is not known:
//
//     x --> Mul(2) --> If --> ExpandDims --> Conv2D
//     3 <-- 3 <------- 3 <--- 4 <----------- demands 4
//
// A broadcast has the highest rank among its operands, so there a demand is only an upper bound on each. It still
// settles an input if nothing else can supply the rank, as in x * sigmoid(x), but not in x * y.

#include "core/dialects/tensorflow/lowering/input_ranks.h"

#include "core/analysis/infer_types.h"
#include "core/dialects/model_file.h"
#include "core/graph/walk.h"
#include "core/ops/control_flow.h"
#include "core/support/ranges.h"

#include <fmt/format.h>

#include <map>
#include <set>

namespace switchyard::lowering {
namespace {

/// A loop that adds an axis in each trip would raise a demand for ever.
constexpr int highestDemand = 16;

bool hasRank(Value value)
{
    return value.type().shape.hasRank();
}

/// Follows demands to the inputs of a graph.
class Demands {
public:
    struct Finding {
        int rank;
        const Node *user;
    };

    explicit Demands(const Graph &graph)
    {
        std::set<const Region *> rankDependent;
        for (const Region *region : regionsWithin(graph.root())) {
            if (region->owner && (rankDependent.contains(region->enclosing()) || choosesByRank(*region->owner))) {
                rankDependent.insert(region);
                continue;
            }
            for (const Node *node : region->nodes) {
                for (const RankDemand &demand : demandsOf(*node))
                    follow(demand, *node);
            }
        }
    }

    /// Null unless exactly one rank is demanded.
    const Finding *of(const Node &input) const
    {
        const auto found = m_findings.find(input.id);
        return found == m_findings.end() || m_disputed.contains(input.id) ? nullptr : &found->second;
    }

    /// Whether some user may need it to be more than a scalar.
    bool doubtsScalar(const Node &input) const { return m_doubted.contains(input.id) || m_disputed.contains(input.id); }

private:
    void follow(RankDemand first, const Node &user)
    {
        for (std::vector<RankDemand> pending = {first}; !pending.empty();) {
            const auto [value, rank, isLeast] = takeLast(pending);
            if (hasRank(value) || rank < (isLeast ? 1 : 0) || rank > highestDemand
                || !m_followed.emplace(keyOf(value), rank, isLeast).second)
                continue;
            if (roleOf(*value.node) == Role::Input) {
                if (isLeast)
                    m_doubted.insert(value.node->id);
                else
                    note(value.node->id, rank, user);
            }
            const RankLinks links = linksOf(value);
            if (links.isMetByKnownOperand(rank))
                continue;
            const auto isUnknown = [](const RankLink &link) { return !hasRank(link.source); };
            if (links.broadcasts && rank > 0 && std::ranges::count_if(links.all, isUnknown) > 1) {
                followBound({value, rank, isLeast}, user);
                continue;
            }
            for (const RankLink &link : links.all)
                pending.push_back({link.source, rank + link.extraAxes, isLeast});
        }
    }

    /// For a demand on a broadcast that more than one operand could meet.
    void followBound(RankDemand demand, const Node &user)
    {
        std::map<NodeId, int> bounds;
        std::set<std::pair<uint64_t, int>> seen;
        bool hasOtherSupplier = false;
        for (std::vector<RankDemand> pending = {demand}; !pending.empty();) {
            const auto [value, rank, isLeast] = takeLast(pending);
            if (hasRank(value) || rank < 0 || rank > highestDemand || !seen.emplace(keyOf(value), rank).second)
                continue;
            if (roleOf(*value.node) == Role::Input) {
                int &bound = bounds.try_emplace(value.node->id, rank).first->second;
                bound = std::min(bound, rank);
                continue;
            }
            const RankLinks links = linksOf(value);
            hasOtherSupplier = hasOtherSupplier || links.all.empty() || links.isMetByKnownOperand(rank);
            for (const RankLink &link : links.all)
                pending.push_back({link.source, rank + link.extraAxes});
        }
        for (const auto &[input, bound] : bounds) {
            if (bounds.size() == 1 && !hasOtherSupplier && !demand.isLeast)
                note(input, bound, user);
            else if (bound > 0)
                m_doubted.insert(input);
        }
    }

    void note(NodeId input, int rank, const Node &user)
    {
        if (m_findings.try_emplace(input, Finding{rank, &user}).first->second.rank != rank)
            m_disputed.insert(input);
    }

    std::set<std::tuple<uint64_t, int, bool>> m_followed;
    std::map<NodeId, Finding> m_findings;
    std::set<NodeId> m_disputed;
    std::set<NodeId> m_doubted;
};

/// The nodes of unknown rank that a predicate is computed from, element by element. TensorFlow 2 takes a predicate of
/// any rank, so this is no demand.
std::set<NodeId> sourcesOfPredicates(const Graph &graph)
{
    Values pending;
    for (const Node *node : nodesWithin(graph.root())) {
        if (isConditional(roleOf(*node)))
            pending.push_back(node->inputs[0]);
        else if (const Region *condition = loopForm(*node).condition)
            pending.push_back(condition->results[0]);
    }
    std::set<uint64_t> seen;
    std::set<NodeId> sources;
    while (!pending.empty()) {
        const Value value = takeLast(pending);
        if (hasRank(value) || !seen.insert(keyOf(value)).second)
            continue;
        sources.insert(value.node->id);
        for (const RankLink &link : linksOf(value).all) {
            if (link.extraAxes == 0)
                pending.push_back(link.source);
        }
    }
    return sources;
}

/// Makes the declarations of the best kind that any input has. Those may settle others, once types are inferred again.
bool declareSurest(Graph &graph, Diagnostics &warnings)
{
    const auto open = filtered(graph.inputs, [](const GraphInput &input) { return !hasRank(input.node->output()); });
    if (open.empty())
        return false;
    const size_t warningCount = warnings.size();
    const auto hasDeclared = [&] { return warnings.size() > warningCount; };
    const auto declare = [&warnings](const GraphInput &input, int rank, const std::string &reason) {
        input.node->outputs[0].shape = Shape::ofRank(rank);
        input.node->attributes.set("shape", Shape::ofRank(rank));
        warnings.push_back({.node = input.name,
                            .cause = fmt::format("This input has no rank, which ONNX needs, so it is declared {}{}.",
                                                 rank == 0 ? "a scalar" : fmt::format("with rank {}", rank), reason),
                            .remedy = Remedy("To say otherwise or more, give its shape, as in {}",
                                             {Setting::Shape, {input.name}, "?,3"})
                                      + Remedy(", or an example of it with {}.", Setting::Feed)});
    };

    const Demands demands(graph);
    for (const GraphInput &input : open) {
        if (const Demands::Finding *finding = demands.of(*input.node))
            declare(input, finding->rank, fmt::format(", as '{}' demands", finding->user->name));
    }
    if (hasDeclared())
        return true;
    const std::set<NodeId> deciding = sourcesOfPredicates(graph);
    for (const GraphInput &input : open) {
        const Node &node = *input.node;
        if (!node.inputs.empty() && hasRank(node.inputs[0]))
            declare(input, node.inputs[0].type().shape.rank(), ", like its default");
        else if (deciding.contains(node.id))
            declare(input, 0, ", as it decides a branch or a loop");
    }
    if (hasDeclared())
        return true;
    for (const GraphInput &input : open) {
        if (input.node->attributeOr(legacyScalarAttribute, false) && !demands.doubtsScalar(*input.node))
            declare(input, 0, ", which old TensorFlow wrote so");
    }
    return hasDeclared();
}

} // namespace

void declareInputRanks(Graph &graph, Diagnostics &warnings)
{
    while (declareSurest(graph, warnings))
        inferTypes(graph);
}

} // namespace switchyard::lowering
