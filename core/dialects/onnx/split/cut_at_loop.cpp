// The loop is first opened within the one graph: its body moves to the root and reads new inputs, as do the users of
// its outputs. Each part is then a copy of that graph, pruned to its own outputs.

#include "core/dialects/onnx/split/cut_at_loop.h"

#include "core/analysis/liveness.h"
#include "core/analysis/order.h"
#include "core/dialects/onnx/building/terms.h"
#include "core/dialects/onnx/file/file_details.h"
#include "core/dialects/onnx/split/fixed_nodes.h"
#include "core/dialects/onnx/split/hoist_loop.h"
#include "core/graph/carried_names.h"
#include "core/graph/graph_edit.h"
#include "core/graph/interface_names.h"
#include "core/ops/control_flow.h"
#include "core/ops/node_factory.h"
#include "core/ops/scan_rows.h"
#include "core/passes/simplify/prune.h"
#include "core/support/ranges.h"
#include "core/tensor/rearrange.h"

#include <fmt/format.h>

#include <ranges>

namespace switchyard {
namespace {

using namespace lowering;

struct NamedValue {
    std::string name;
    Value value;
};

/// What a part gives, and what it must run besides.
struct PartEnds {
    std::vector<NamedValue> outputs;
    std::vector<Node *> effects;
};

/// A host could take "x:0" for "x".
std::string plainName(Value value)
{
    std::string name = value.name();
    if (name.ends_with(":0"))
        name.resize(name.size() - 2);
    std::ranges::replace(name, ':', '_');
    return name.empty() ? "value" : name;
}

/// Null stands for true.
Term both(Term a, Term b)
{
    const auto isTrue = [](Term term) { return !term || (term.constant() && term.constant()->toInt() != 0); };
    return isTrue(a) ? b : isTrue(b) ? a : a & b;
}

Shape moved(const Shape &shape, int64_t from, int64_t to)
{
    if (!shape.hasRank())
        return shape;
    const int rank = shape.rank();
    const Dims order = math::movingAxis(rank, math::normalizeAxis(from, rank), math::normalizeAxis(to, rank));
    Dims dims;
    for (const int64_t axis : order)
        dims.push_back(shape.dims()[axis]);
    return dims;
}

class LoopCutter {
public:
    LoopCutter(Graph &graph, Node &loop)
        : m_graph(graph), m_root(graph.root()), m_loop(loop), m_names(graph), m_edit(graph),
          m_builder(graph, m_warnings)
    {
        m_builder.setSource(&loop);
        m_names.fresh(continueName, {nextEnding});
    }

    LoopParts run()
    {
        const Value reached = hoistOutOfBranches(m_graph, m_loop);
        m_form = loopForm(m_loop);
        keepDetailsForParts();
        std::erase(m_root.controlResults, &m_loop);
        openStart(term(reached));
        const NodeSet stepNodes = openStep();
        openFinish();
        m_edit.remove(m_loop);
        m_edit.commit();
        sortRegions(m_graph);
        for (size_t i = 0; i < m_root.results.size(); ++i)
            m_finish.outputs.push_back({m_graph.outputNames[i], m_root.results[i]});
        handOverFromStart(stepNodes);
        return {extract(m_start), extract(m_step), extract(m_finish)};
    }

private:
    Term term(Value value) { return {m_builder, value}; }
    Term scalar(Value value) { return value ? asScalar(term(value)) : Term(); }
    Term orTrue(Term truth) { return truth ? truth : m_builder.constant(Tensor::scalar(true)); }

    /// Null if nothing but its condition ends the loop. Exporters say that with the largest number.
    Term tripLimit()
    {
        if (m_form.scannedCount > 0)
            return dimOf(term(m_form.first(m_form.carriedCount)), scannedAxis(0));
        const Tensor *limit = m_form.tripLimit ? constantOf(*m_form.tripLimit.node) : nullptr;
        return limit && limit->size() == 1 && limit->toInt() == INT64_MAX ? Term() : scalar(m_form.tripLimit);
    }

    int64_t scannedAxis(int index) const
    {
        const Shape &shape = m_form.first(m_form.carriedCount + index).type().shape;
        const int64_t axis = m_form.axisOfScanned(index).axis;
        return shape.hasRank() ? math::normalizeAxis(axis, shape.rank()) : axis;
    }

    Value addInput(const std::string &name, const ValueType &type)
    {
        if (type.dtype == DType::Unknown || (type.dtype == DType::Variant && type.elementDType == DType::Unknown))
            throw Error(
                {.node = m_loop.name,
                 .cause = fmt::format("The type of '{}' is not known, so no part can take it as an input.", name),
                 .remedy = "Declare its type in the model's value_info."});
        Node &input = makeInput(m_graph, name, type);
        m_root.append(input);
        m_graph.inputs.push_back({name, &input});
        return input.output();
    }

    /// A value that start gives first, and each step again.
    Value addState(const std::string &wanted, const ValueType &type, Value first)
    {
        const std::string name = m_names.fresh(wanted, {nextEnding});
        m_start.outputs.push_back({name, first});
        return addInput(name, type);
    }

    /// Returns the input that takes all of the rows.
    Value addRows(const std::string &wanted, const ValueType &stacked, Dims emptyDims)
    {
        const Value rows = addInput(m_names.fresh(wanted, {rowEnding, rowsEnding}) + rowsEnding, stacked);
        std::ranges::replace(emptyDims, unknownDim, 0);
        emptyDims.insert(emptyDims.begin(), 0);
        m_start.outputs.push_back(
            {rows.node->name, m_builder.constant(Tensor::zeros(stacked.dtype, emptyDims)).value()});
        return rows;
    }

    void giveNext(Value state, Value next) { m_step.outputs.push_back({state.node->name + nextEnding, next}); }

    void giveRow(Value rows, Value row)
    {
        const std::string &name = rows.node->name;
        m_step.outputs.push_back({name.substr(0, name.size() - rowsEnding.size()) + rowEnding, row});
    }

    void openStart(Term reached)
    {
        m_limit = tripLimit();
        const Term enters = both(both(reached, scalar(m_form.firstCondition)), m_limit ? 0 < m_limit : Term());
        m_start.outputs.push_back({continueName, orTrue(enters).value()});
        if (m_limit || isUsed(*m_form.iterationParameter))
            m_iteration = term(addState("iteration", {DType::Int64, Shape::scalar()},
                                        m_builder.constant(Tensor::scalar(int64_t{0})).value()));
        for (int i = 0; i < m_form.carriedCount; ++i) {
            ValueType type = m_form.parameter(i).type();
            type.shape = meetShapes(type.shape, m_loop.outputs[i].shape).value_or(type.shape);
            m_carried.push_back(addState(plainName(m_form.parameter(i)), type, m_form.first(i)));
        }
        for (int i = m_form.carriedCount; i < m_loop.outputCount(); ++i) {
            const ScanAxis along = m_form.axisOfStacked(i - m_form.carriedCount);
            const ValueType stacked = stackedType(m_loop.outputs[i], along);
            Shape row = emptyRowType(m_loop, i).shape;
            if (stacked.shape.hasRank())
                row = meetShapes(row, math::dimsFrom(stacked.shape.dims(), 1)).value_or(row);
            m_rows.push_back(addRows(plainName(m_loop.output(i)), stacked, row.dims()));
            if (along.isReversed && !m_places)
                m_places = addRows("place", {DType::Int64, Shape::ofRank(1)}, {});
        }
    }

    /// A host stacks rows along a new first axis.
    static ValueType stackedType(const ValueType &output, ScanAxis along)
    {
        Dims dims = moved(output.shape, along.axis, 0).dims();
        if (!dims.empty())
            dims[0] = unknownDim;
        return {output.dtype, dims.empty() ? Shape() : Shape(dims)};
    }

    bool isUsed(const Node &parameter) const
    {
        bool found = std::ranges::count(m_form.body->results, parameter.output()) > 0;
        for (Node *node : nodesWithin(*m_form.body))
            forEachUse(*node, [&](Value value, const Region &) { found = found || value.node == &parameter; });
        return found;
    }

    /// Some exporters declare the counter and the condition as vectors of one element.
    void bindScalar(const Node *parameter, Term value)
    {
        if (parameter && value)
            m_edit.replace(parameter->output(),
                           (parameter->outputs[0].shape.rank() == 1 ? reshape(value, {1}) : value).value());
    }

    /// Returns the nodes of a trip.
    NodeSet openStep()
    {
        const size_t firstOfStep = m_root.nodes.size();
        const auto placeFromEnd = [this] { return m_limit - 1 - m_iteration; };
        bindScalar(m_form.iterationParameter, m_iteration);
        bindScalar(m_form.conditionParameter, orTrue({}));
        for (int i = 0; i < m_form.carriedCount; ++i)
            m_edit.replace(m_form.parameter(i), m_carried[i]);
        for (int i = 0, index = m_form.carriedCount; i < m_form.scannedCount; ++i, ++index) {
            const Term place = m_form.axisOfScanned(i).isReversed ? placeFromEnd() : m_iteration;
            m_edit.replace(m_form.parameter(index), gather(term(m_form.first(index)), place, scannedAxis(i)).value());
        }
        for (Node *node : std::exchange(m_form.body->nodes, {}))
            m_root.append(*node);
        m_step.effects = m_form.body->controlResults;

        const Term isInRange = m_limit ? m_iteration + 1 < m_limit : Term();
        const Term goesOn = both(scalar(m_edit.resolve(m_form.nextCondition)), isInRange);
        m_step.outputs.push_back({continueName + nextEnding, orTrue(goesOn).value()});
        if (m_iteration)
            giveNext(m_iteration.value(), (m_iteration + 1).value());
        for (int i = 0; i < m_form.carriedCount; ++i)
            giveNext(m_carried[i], m_edit.resolve(m_form.next(i)));
        for (int i = 0; i < std::ssize(m_rows); ++i)
            giveRow(m_rows[i], m_edit.resolve(m_form.next(m_form.carriedCount + i)));
        if (m_places)
            giveRow(m_places, placeFromEnd().value());
        NodeSet nodes;
        for (const Node *node : m_root.nodes | std::views::drop(firstOfStep))
            nodes.insert(node->id);
        return nodes;
    }

    void openFinish()
    {
        for (int i = 0; i < m_form.carriedCount; ++i)
            m_edit.replace(m_loop.output(i), m_carried[i]);
        for (int i = 0; i < std::ssize(m_rows); ++i) {
            const ScanAxis along = m_form.axisOfStacked(i);
            Term rows = along.isReversed ? gather(term(m_rows[i]), term(m_places)) : term(m_rows[i]);
            if (along.axis != 0) {
                const int rank = rankOfStacked(m_form.carriedCount + i);
                rows = transpose(rows, math::movingAxis(rank, 0, math::normalizeAxis(along.axis, rank)));
            }
            m_edit.replace(m_loop.output(m_form.carriedCount + i), rows.value());
        }
    }

    /// What the body declares will do, since a Transpose fails on any other rank.
    int rankOfStacked(int output) const
    {
        const Shape &stacked = m_loop.outputs[output].shape;
        const Shape row = emptyRowType(m_loop, output).shape;
        if (!stacked.hasRank() && !row.hasRank())
            throw Error({.node = m_loop.name,
                         .cause = fmt::format("It stacks '{}' along an inner axis, and the rank of that is not known.",
                                              m_loop.output(output).name()),
                         .remedy = "Declare the shapes of the outputs of its body."});
        return stacked.hasRank() ? stacked.rank() : row.rank() + 1;
    }

    /// Start computes all that it or a step needs from outside the loop. Each value of its own that another part uses
    /// becomes one more of its outputs, and an input for those.
    void handOverFromStart(const NodeSet &stepNodes)
    {
        const LocalCaptures captures(m_root);
        const NodeSet fixed = findFixedNodes(m_root);
        NodeSet needed = stepNodes;
        for (const PartEnds *part : {&m_start, &m_step}) {
            for (const NamedValue &output : part->outputs)
                needed.insert(output.value.node->id);
        }
        for (const Node *node : m_root.nodes | std::views::reverse) {
            if (needed.contains(node->id))
                forEachDependency(*node, captures, [&](const Node &source) { needed.insert(source.id); });
        }
        const auto isOfStart = [&](const Node &node) {
            return node.parent == &m_root && needed.contains(node.id) && !stepNodes.contains(node.id)
                   && !fixed.contains(node.id) && roleOf(node) != Role::Input;
        };
        for (Node *effect : m_root.controlResults)
            (isOfStart(*effect) ? m_start : m_finish).effects.push_back(effect);

        std::unordered_map<uint64_t, Value> inputs;
        const auto handOver = [&](Value &value, const Region &) {
            if (!isOfStart(*value.node))
                return;
            const auto [input, isNew] = inputs.try_emplace(keyOf(value));
            if (isNew) {
                m_start.outputs.push_back({m_names.fresh(plainName(value)), value});
                input->second = addInput(m_start.outputs.back().name, value.type());
            }
            value = input->second;
        };
        const Node *outermost = nullptr;
        for (Node *node : nodesWithin(m_root)) {
            outermost = node->parent == &m_root ? node : outermost;
            if (!isOfStart(*outermost))
                forEachUse(*node, handOver);
        }
        for (PartEnds *part : {&m_step, &m_finish}) {
            for (NamedValue &output : part->outputs)
                handOver(output.value, m_root);
        }
        sortRegions(m_graph);
    }

    Graph extract(const PartEnds &ends) const
    {
        Graph part = m_graph.clone();
        part.outputNames = transformed(ends.outputs, &NamedValue::name);
        part.root().results = transformed(ends.outputs, [&part](const NamedValue &output) {
            return part.find(output.value.node->id)->output(output.value.index);
        });
        part.root().controlResults =
            transformed(ends.effects, [&part](const Node *node) { return part.find(node->id); });
        if (&ends != &m_start) {
            for (const GraphInput &input : part.inputs)
                input.node->attributes.erase(keptInputAttribute);
        }
        prune(part);
        return part;
    }

    /// What the file declares of a body's values may hold for its first trip only, and its names are no longer the
    /// only ones at the root. A note that one part lacks is in another, so it is no loss.
    void keepDetailsForParts()
    {
        const auto *original = dynamic_cast<const OnnxDetails *>(m_graph.fileDetails.get());
        if (!original)
            return;
        const auto details = std::make_shared<OnnxDetails>(*original);
        details->rootDeclarations.clear();
        for (const Node *node : m_form.body->nodes) {
            for (int i = 0; i < node->outputCount(); ++i)
                details->declarations.erase(fileKeyOf(node->output(i)));
        }
        for (OnnxNote &note : details->notes)
            note.isDescriptive = false;
        m_graph.fileDetails = details;
    }

    Graph &m_graph;
    Region &m_root;
    Node &m_loop;
    LoopForm m_form;
    InterfaceNames m_names;
    GraphEdit m_edit;
    Diagnostics m_warnings;
    Builder m_builder;
    PartEnds m_start;
    PartEnds m_step;
    PartEnds m_finish;
    /// Each of these is null if the loop has no use for it.
    Term m_limit;
    Term m_iteration;
    /// For a Scan that stacks backwards: where each row belongs.
    Value m_places;
    /// The inputs that stand for the loop's outputs.
    Values m_carried;
    Values m_rows;
};

} // namespace

LoopParts cutAtLoop(Graph graph, NodeId loop)
{
    for (const GraphInput &input : graph.inputs) {
        if (withOutputIndex(input.name) == withOutputIndex(continueName))
            throw Error({.node = input.name,
                         .cause = "This input has the name by which the parts say whether to go on.",
                         .remedy = Remedy("Rename it, or pin it with {}.", Setting::Pin)});
    }
    for (Node *node : nodesWithin(graph.root()))
        node->controlInputs.clear();
    return LoopCutter(graph, *graph.find(loop)).run();
}

} // namespace switchyard
