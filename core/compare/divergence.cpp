#include "core/compare/divergence.h"

#include "core/exec/frame_plan.h"
#include "core/ops/values/dataset.h"
#include "core/ops/values/random_bits.h"
#include "core/ops/values/tensor_list.h"
#include "core/support/context.h"
#include "core/tensor/cast.h"
#include "core/tensor/tensor_text.h"

#include <fmt/core.h>

#include <cmath>
#include <deque>

namespace switchyard {
namespace {

bool areClose(double a, double b, double tolerance)
{
    if (!std::isfinite(a) || !std::isfinite(b))
        return a == b || (std::isnan(a) && std::isnan(b));
    return std::abs(a - b) <= tolerance * (1 + std::abs(a));
}

/// The two have one dtype and one shape.
std::optional<int64_t> firstDifferingElement(const Tensor &a, const Tensor &b, double tolerance)
{
    if (a == b)
        return std::nullopt;
    if (isComplex(a.dtype())) {
        const DType part = a.dtype() == DType::Complex64 ? DType::Float32 : DType::Float64;
        const auto index = firstDifferingElement(math::bitcast(a, part), math::bitcast(b, part), tolerance);
        return index ? std::optional(*index / 2) : std::nullopt;
    }
    const size_t width = elementSize(a.dtype());
    tolerance = std::max(tolerance, minToleranceOf(a.dtype()));
    for (int64_t index = 0; index < a.size(); ++index) {
        const bool agrees = isFloat(a.dtype()) ? areClose(a.toDouble(index), b.toDouble(index), tolerance)
                            : width == 0
                                ? a.values<std::string>()[index] == b.values<std::string>()[index]
                                : a.bytes().substr(index * width, width) == b.bytes().substr(index * width, width);
        if (!agrees)
            return index;
    }
    return std::nullopt;
}

Dims coordinatesOf(int64_t index, Dims dims)
{
    for (auto dim = dims.rbegin(); dim != dims.rend(); ++dim) {
        const int64_t size = *dim;
        *dim = index % size;
        index /= size;
    }
    return dims;
}

const TensorSlots *slotsOf(const Tensor &tensor)
{
    if (const auto *drawn = tensor.handleAs<DrawnDataset>())
        return &drawn->elements;
    const auto *list = tensor.handleAs<TensorList>();
    return list ? &list->items : nullptr;
}

bool isComparable(const Node &a, const Node &b)
{
    const bool areVariables = (a.isParameter() || isLoopMerge(a)) && (b.isParameter() || isLoopMerge(b));
    // ONNX's random ops have other names than TensorFlow's, and must still draw alike.
    const bool areRandom = opOf(a).isRandom && opOf(b).isRandom;
    // Passes drop the outputs of control flow that nothing uses, and so renumber them.
    return areVariables
           || ((areRandom || a.op.name() == b.op.name()) && a.regions.empty() && a.outputCount() == b.outputCount());
}

/// By a hash of the name; null where several share one. `withOwners` puts the names of the enclosing nodes in front,
/// as inlining does, and so tells two calls of one function apart.
std::map<uint64_t, const Node *> byUniqueName(const Graph &graph, bool withOwners)
{
    std::map<uint64_t, const Node *> nodes;
    std::vector<uint64_t> hashes(graph.idLimit());
    for (const Node *node : nodesAndParametersWithin(graph.root())) {
        uint64_t &hash = hashes[node->id];
        if (const Node *owner = node->parent->owner; owner && withOwners)
            hash = mixKey(hashes[owner->id], '/');
        for (const char character : node->name)
            hash = mixKey(hash, character);
        if (node->isParameter() && node->parent->kind == RegionKind::Condition)
            continue;
        if (const auto [entry, isNew] = nodes.emplace(hash, node); !isNew)
            entry->second = nullptr;
    }
    return nodes;
}

/// Steps a machine, and tells of each value that it computes.
class Observer {
public:
    explicit Observer(std::shared_ptr<const Program> program) : m_machine(std::move(program), false) {}

    const Machine &machine() const { return m_machine; }

    /// Calls `see(Node)`. False once the run has ended or failed.
    template <class See>
    bool step(See see)
    {
        throwIfStopped();
        try {
            m_hasEnded = m_hasEnded || !m_machine.step();
        } catch (const Error &) {
            m_hasEnded = true;
        }
        if (m_hasEnded)
            return false;
        const Event &event = m_machine.event();
        if (event.kind == Event::Kind::Evaluated && !isLoopMerge(*event.node))
            see(*event.node);
        if (event.isOfLoop()) {
            for (const Value &variable : m_machine.loopVariables())
                see(*variable.node);
        }
        return true;
    }

    /// After the last iteration, a loop's variables count as those of one more.
    Iterations iterations() const
    {
        Iterations found = m_machine.iterations();
        if (m_machine.event().kind == Event::Kind::LoopEnd)
            found.push_back(m_machine.event().index);
        return found;
    }

private:
    Machine m_machine;
    bool m_hasEnded = false;
};

/// One run of both programs, which compares some of the nodes and may leave others for later.
class ComparisonPass {
public:
    ComparisonPass(Observer first, Observer second, const NodeMatches &matches, double tolerance, size_t budget)
        : m_first(std::move(first)), m_second(std::move(second)), m_matches(matches), m_tolerance(tolerance),
          m_budget(budget)
    {
        for (const Node *match : matches) {
            if (match)
                m_queues[match->id];
        }
    }

    /// Looks no further than `lastStep`, which it lowers to the step of what it finds.
    std::optional<Divergence> run(int64_t &lastStep)
    {
        while (!m_found && m_second.machine().stepCount() < lastStep
               && m_second.step([this](const Node &node) { compare(node); })) {
        }
        if (m_found)
            lastStep = m_second.machine().stepCount() - 1;
        return m_found;
    }

    NodeMatches deferredMatches() const
    {
        NodeMatches deferred = m_matches;
        std::ranges::replace_if(
            deferred, [this](const Node *match) { return match && m_queues.contains(match->id); }, nullptr);
        return deferred;
    }

private:
    struct Evaluation {
        Iterations within;
        Tensors outputs;
        size_t bytes = 0;
    };

    struct Queue {
        std::deque<Evaluation> waiting;
        size_t bytes = 0;
    };

    void keep(const Node &node, NodeId awaited)
    {
        const auto found = m_queues.find(node.id);
        if (found == m_queues.end())
            return;
        Evaluation evaluation = {.within = m_first.iterations(), .bytes = 2 * sizeof(Evaluation)};
        for (int i = 0; i < node.outputCount(); ++i) {
            const Tensor &output = m_first.machine().value(node.output(i));
            evaluation.outputs.push_back(output.handle() ? Tensor() : output);
            evaluation.bytes += sizeof(Tensor) + output.byteSize();
        }
        found->second.bytes += evaluation.bytes;
        m_bytes += evaluation.bytes;
        found->second.waiting.push_back(std::move(evaluation));
        if (m_bytes > m_budget)
            deferLargestQueue(awaited);
    }

    void deferLargestQueue(NodeId awaited)
    {
        const auto sizeOf = [awaited](const auto &entry) { return entry.first == awaited ? 0 : entry.second.bytes; };
        const auto largest = std::ranges::max_element(m_queues, {}, sizeOf);
        if (sizeOf(*largest) == 0)
            return;
        m_bytes -= largest->second.bytes;
        m_queues.erase(largest);
    }

    /// Runs the first program until it has evaluated the node in these iterations, or has gone past them.
    std::optional<Evaluation> await(NodeId node, const Iterations &within)
    {
        Queue &queue = m_queues.at(node);
        while (!queue.waiting.empty() || m_first.step([&](const Node &seen) { keep(seen, node); })) {
            if (queue.waiting.empty())
                continue;
            if (queue.waiting.front().within > within || queue.waiting.front().within.size() != within.size())
                break;
            Evaluation evaluation = std::move(queue.waiting.front());
            queue.waiting.pop_front();
            queue.bytes -= evaluation.bytes;
            m_bytes -= evaluation.bytes;
            if (evaluation.within == within)
                return evaluation;
        }
        return std::nullopt;
    }

    void compare(const Node &node)
    {
        const Node *match = m_matches[node.id];
        if (m_found || !match || !m_queues.contains(match->id))
            return;
        const Iterations within = m_second.iterations();
        const std::optional<Evaluation> expected = await(match->id, within);
        for (int i = 0; expected && !m_found && i < std::min(node.outputCount(), match->outputCount()); ++i) {
            const Tensor &actual = m_second.machine().value(node.output(i));
            if (!expected->outputs[i] || !actual
                || !differenceBetween(expected->outputs[i], actual, m_tolerance, "", ""))
                continue;
            m_found = {node.output(i), within, m_second.machine().stack(), expected->outputs[i], actual};
            if (const Event &event = m_second.machine().event(); event.kind == Event::Kind::LoopEnd)
                m_found->stack.push_back({.node = event.node, .iteration = event.index});
        }
    }

    Observer m_first;
    Observer m_second;
    const NodeMatches &m_matches;
    double m_tolerance;
    size_t m_budget;
    /// By the id of a node of the first graph. One that is missing is not compared in this pass.
    std::map<NodeId, Queue> m_queues;
    size_t m_bytes = 0;
    std::optional<Divergence> m_found;
};

} // namespace

std::optional<std::string> differenceBetween(const Tensor &a, const Tensor &b, double tolerance,
                                             std::string_view nameOfA, std::string_view nameOfB)
{
    const auto contrast = [&](const std::string &subject, const std::string &inA, const std::string &inB) {
        return fmt::format("{} is {} in {} but {} in {}", subject, inA, nameOfA, inB, nameOfB);
    };
    const TensorSlots *slotsOfA = slotsOf(a);
    const TensorSlots *slotsOfB = slotsOf(b);
    if (slotsOfA && slotsOfB) {
        if (slotsOfA->size() != slotsOfB->size())
            return contrast("its length", std::to_string(slotsOfA->size()), std::to_string(slotsOfB->size()));
        for (int64_t i = 0; i < slotsOfA->size(); ++i) {
            if (const auto found = differenceBetween((*slotsOfA)[i], (*slotsOfB)[i], tolerance, nameOfA, nameOfB))
                return fmt::format("in item {}, {}", i, *found);
        }
    }
    if (a.handle() && b.handle())
        return std::nullopt;
    if (a.dtype() != b.dtype() || a.dims() != b.dims())
        return contrast("its type", typeText(a.dtype(), a.dims()), typeText(b.dtype(), b.dims()));
    const std::optional<int64_t> index = firstDifferingElement(a, b, tolerance);
    if (!index)
        return std::nullopt;
    return contrast(a.rank() == 0 ? "it" : "element " + toString(coordinatesOf(*index, a.dims())),
                    elementText(a, *index), elementText(b, *index));
}

double minToleranceOf(DType dtype)
{
    return dtype == DType::Float16 ? 0x1p-10 : dtype == DType::BFloat16 ? 0x1p-7 : 0;
}

bool holdsValues(const Tensor &tensor)
{
    if (tensor.handle())
        return slotsOf(tensor) && slotsOf(tensor)->size() > 0;
    for (int64_t index = 0; index < tensor.size(); ++index) {
        if (!isFloat(tensor.dtype()) || std::isfinite(tensor.toDouble(index)))
            return true;
    }
    return false;
}

NodeMatches matchByOrigin(const Graph &first, const Graph &second)
{
    NodeMatches matches(second.idLimit());
    for (const Node *node : nodesAndParametersWithin(second.root())) {
        const Node *match = first.find(node->id);
        if (!match && !node->origins.empty() && (node->isParameter() || opOf(*node).isRandom))
            match = first.find(node->origins.front());
        if (match && isComparable(*match, *node))
            matches[node->id] = match;
    }
    return matches;
}

NodeMatches matchByName(const Graph &first, const Graph &second)
{
    NodeMatches matches(second.idLimit());
    for (const bool withOwners : {false, true}) {
        const auto inFirst = byUniqueName(first, withOwners);
        for (const auto &[name, node] : byUniqueName(second, withOwners)) {
            const auto found = inFirst.find(name);
            if (node && found != inFirst.end() && found->second && isComparable(*found->second, *node))
                matches[node->id] = found->second;
        }
    }
    return matches;
}

std::optional<Divergence> findFirstDivergence(const std::shared_ptr<const Program> &first,
                                              const std::shared_ptr<const Program> &second, const NodeMatches &matches,
                                              double tolerance, size_t memoryBudget)
{
    std::optional<Divergence> earliest;
    int64_t lastStep = INT64_MAX;
    for (NodeMatches left = matches; std::ranges::count(left, nullptr) < std::ssize(left);) {
        ComparisonPass pass(Observer(first), Observer(second), left, tolerance, memoryBudget);
        if (std::optional<Divergence> found = pass.run(lastStep))
            earliest = std::move(found);
        left = pass.deferredMatches();
    }
    return earliest;
}

} // namespace switchyard
