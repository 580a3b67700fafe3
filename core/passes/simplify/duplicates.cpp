#include "core/analysis/effects.h"
#include "core/graph/graph_edit.h"
#include "core/graph/prefetch.h"
#include "core/ops/op.h"
#include "core/ops/values/random_bits.h"
#include "core/passes/simplify/first_values.h"
#include "core/passes/simplify/simplify.h"
#include "core/support/overloaded.h"
#include "core/support/text.h"

#include <absl/container/flat_hash_map.h>

#include <bit>
#include <map>

namespace switchyard {
namespace {

/// A constant up to this size stays in its own region. A runtime's shape inference cannot see the axes or the shape
/// that a branch takes from outside, and a TensorFlow function would get it as an argument.
constexpr size_t smallConstantBytes = 1024;
/// Most weights differ within their first bytes, so the rest can stay in the mapped file.
constexpr size_t sampledBytes = 256;

uint64_t hashOf(std::string_view bytes)
{
    return std::hash<std::string_view>()(bytes);
}

uint64_t hashOf(const Tensor &tensor, size_t maxBytes = SIZE_MAX)
{
    uint64_t hash = static_cast<uint64_t>(tensor.dtype());
    for (const int64_t dim : tensor.dims())
        hash = mixKey(hash, dim);
    if (const Tensor *head = tensor.repeatedHead())
        return mixKey(hash, hashOf(*head));
    if (tensor.dtype() != DType::String)
        return elementSize(tensor.dtype()) == 0 ? hash : mixKey(hash, hashOf(tensor.bytes().substr(0, maxBytes)));
    for (const std::string &text : tensor.values<std::string>())
        hash = mixKey(hash, hashOf(text));
    return hash;
}

/// It tells 0.0 from -0.0, which comparing attributes does not.
uint64_t hashOf(const Attribute &attribute)
{
    const auto ofItem = Overloaded{[](float number) -> uint64_t { return std::bit_cast<uint32_t>(number); },
                                   [](const std::string &text) { return hashOf(std::string_view(text)); },
                                   [](const Tensor &tensor) { return hashOf(tensor); },
                                   [](const Shape &shape) { return static_cast<uint64_t>(shape.rank()); },
                                   [](const OpaqueAttribute &opaque) { return hashOf(std::string_view(opaque.bytes)); },
                                   [](auto number) { return static_cast<uint64_t>(number); }};
    const auto ofList = [&]<class T>(const std::vector<T> &items) {
        uint64_t hash = 0;
        for (const auto &item : items)
            hash = mixKey(hash, ofItem(item));
        return hash;
    };
    return std::visit(Overloaded{ofList, [&](const auto &item) { return ofItem(item); }}, attribute);
}

/// Whether running it twice on the same inputs gives the same, and nothing hangs on there being two of it.
bool isRepeatable(const Node &node)
{
    const Op &op = opOf(node);
    const auto isState = [](Value input) { return input && (input.type().dtype == DType::Resource || isRef(input)); };
    const auto isHandleType = [](const ValueType &type) { return isHandle(type.dtype); };
    return op.role == Role::Plain && op.evaluate && !op.isRandom && node.regions.empty() && !isStateful(node)
           && std::ranges::none_of(node.inputs, isState) && std::ranges::none_of(node.outputs, isHandleType)
           && !(op.isLeftToRuntime && op.isLeftToRuntime(node, {}));
}

class DuplicateMerger {
public:
    explicit DuplicateMerger(Graph &graph)
        : m_graph(graph), m_nodes(nodesWithin(graph.root())), m_edit(graph), m_facts(graph.idLimit())
    {
        m_earlier.reserve(m_nodes.size());
        markFixedIn(graph.root());
        for (const Node *node : m_nodes) {
            const Region &region = *node->parent;
            Facts &facts = m_facts[node->id];
            facts.function = region.kind == RegionKind::Function ? &region
                             : region.owner                      ? m_facts[region.owner->id].function
                                                                 : nullptr;
            facts.isFixed |= !node->controlInputs.empty();
            for (const Node *source : node->controlInputs)
                m_facts[source->id].isFixed = true;
            if (roleOf(*node) == Role::Input && !node->inputs.empty())
                m_facts[node->inputs[0].node->id].isFixed = true;
            for (const Region *inner : node->regions)
                markFixedIn(*inner);
        }
    }

    bool run(PassReport &report)
    {
        for (size_t index = 0; Node * node : m_nodes) {
            prefetchAfter(m_nodes, index++);
            keepNamesOfVariables(*node, m_edit);
            if (const Tensor *value = constantOf(*node))
                visitConstant(*node, *value);
            else if (!m_facts[node->id].isFixed && isRepeatable(*node))
                visit(*node);
        }
        report.addSweep(RewriteKind::MergedDuplicates, "An equal constant is used instead.", m_mergedConstants);
        for (auto &[id, duplicates] : m_duplicates)
            report.add({.kind = RewriteKind::MergedDuplicates,
                        .subject = m_graph.find(id)->name,
                        .summary = counted(std::ssize(duplicates), "node") + " fewer",
                        .reason = "The same op on the same inputs is computed only once.",
                        .removed = std::move(duplicates),
                        .added = {id}});
        return m_edit.commit();
    }

private:
    struct Facts {
        /// For a constant, the first one of the graph that is equal, whether or not it can be used here.
        const Node *firstEqual = nullptr;
        /// The nearest function around it. No value enters one from outside.
        const Region *function = nullptr;
        /// It has a part of its own besides giving its value, so it neither goes nor stands in for another.
        bool isFixed = false;
    };

    void markFixedIn(const Region &region)
    {
        for (const Node *node : region.controlResults)
            m_facts[node->id].isFixed = true;
        for (const Value &result : region.results)
            m_facts[result.node->id].isFixed |= roleOf(*result.node) == Role::Constant;
    }

    /// Equal for two values that are known to be equal.
    uint64_t numberOf(Value value)
    {
        if (!(value = m_edit.resolve(value)))
            return UINT64_MAX;
        const Node *equal = m_facts[value.node->id].firstEqual;
        return keyOf(equal ? equal->output() : value);
    }

    const Node &findFirstEqual(const Node &node, const Tensor &value)
    {
        for (const size_t maxBytes : {sampledBytes, SIZE_MAX}) {
            const Node &first = *m_constants.try_emplace(hashOf(value, maxBytes), &node).first->second;
            if (&first == &node || *constantOf(first) == value)
                return first;
        }
        return node;
    }

    void visitConstant(Node &node, const Tensor &value)
    {
        if (!node.controlInputs.empty() || isHandle(value.dtype()))
            return;
        Facts &facts = m_facts[node.id];
        facts.firstEqual = &findFirstEqual(node, value);
        if (facts.isFixed)
            return;
        const Region *scope = value.byteSize() <= smallConstantBytes ? node.parent : facts.function;
        if (mergeWithEarlier(node, mixKey(facts.firstEqual->id, std::bit_cast<uintptr_t>(scope))))
            m_mergedConstants.push_back(node.id);
    }

    void visit(Node &node)
    {
        uint64_t hash = mixKey(std::bit_cast<uintptr_t>(&opOf(node)), node.outputCount());
        hash = mixKey(hash, std::bit_cast<uintptr_t>(m_facts[node.id].function));
        for (const Value &input : node.inputs)
            hash = mixKey(hash, numberOf(input));
        for (const auto &[name, attribute] : node.attributes)
            hash = mixKey(hash, hashOf(attribute));
        if (const Node *earlier = mergeWithEarlier(node, hash))
            m_duplicates[earlier->id].push_back(node.id);
    }

    bool computeAlike(const Node &a, const Node &b)
    {
        const auto number = [this](Value input) { return numberOf(input); };
        return a.op == b.op && a.outputCount() == b.outputCount() && a.device == b.device
               && m_facts[a.id].function == m_facts[b.id].function && a.attributes == b.attributes
               && std::ranges::equal(a.inputs, b.inputs, {}, number, number);
    }

    bool canStandIn(const Node &earlier, const Node &node)
    {
        if (earlier.parent != node.parent
            && !(m_tree ? *m_tree : m_tree.emplace(m_graph.root())).encloses(*earlier.parent, *node.parent))
            return false;
        return computeAlike(earlier, node)
               && (constantOf(node) || !(m_effects ? *m_effects : m_effects.emplace(m_graph)).isUnstructured(node));
    }

    /// One entry for each hash is enough: an earlier node that is out of sight lies in a region that the walk has left.
    const Node *mergeWithEarlier(Node &node, uint64_t hash)
    {
        Node *&earlier = m_earlier[hash];
        if (!earlier || !canStandIn(*earlier, node)) {
            earlier = &node;
            return nullptr;
        }
        for (int i = 0; i < node.outputCount(); ++i)
            m_edit.replace(node.output(i), earlier->output(i));
        earlier->origins.insert(earlier->origins.end(), node.origins.begin(), node.origins.end());
        m_edit.remove(node);
        return earlier;
    }

    Graph &m_graph;
    const std::vector<Node *> m_nodes;
    GraphEdit m_edit;
    std::vector<Facts> m_facts;
    absl::flat_hash_map<uint64_t, const Node *, std::hash<uint64_t>> m_constants;
    absl::flat_hash_map<uint64_t, Node *, std::hash<uint64_t>> m_earlier;
    /// Most graphs need neither.
    std::optional<RegionTree> m_tree;
    std::optional<Effects> m_effects;
    std::vector<NodeId> m_mergedConstants;
    std::map<NodeId, std::vector<NodeId>> m_duplicates;
};

} // namespace

bool mergeDuplicates(Graph &graph, PassContext &context)
{
    return context.fold && DuplicateMerger(graph).run(context.report);
}

} // namespace switchyard
