#include "core/dialects/tensorflow/builder/graph_builder.h"

#include "core/analysis/infer_types.h"
#include "core/analysis/node_analysis.h"
#include "core/dialects/tensorflow/file/node_checks.h"
#include "core/dialects/tensorflow/ops/state_ops.h"
#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/graph/walk.h"
#include "core/ops/node_factory.h"
#include "core/ops/op.h"
#include "core/ops/signatures.h"
#include "core/support/ranges.h"
#include "core/support/text.h"
#include "core/support/unique_names.h"
#include "core/tensor/tensor_text.h"

#include <absl/cleanup/cleanup.h>
#include <fmt/format.h>

#include <utility>

namespace switchyard {
namespace {

std::string placeName(const std::string &path)
{
    return path.empty() ? "the top" : "'" + path + "'";
}

template <class A, class B>
void requireSameStructure(const std::string &node, const Nest<A> &first, std::string_view firstName,
                          const Nest<B> &second, std::string_view secondName)
{
    if (const std::optional<NestMismatch> mismatch = findMismatch(first, second))
        throw Error({.node = node,
                     .cause = fmt::format("At {}, {} has {}, but {} has {}.", placeName(mismatch->path), firstName,
                                          mismatch->first, secondName, mismatch->second),
                     .remedy = "Give both the same structure."});
}

void requireAlike(const std::string &node, const ValueNest &first, std::string_view firstName, const ValueNest &second,
                  std::string_view secondName)
{
    requireSameStructure(node, first, firstName, second, secondName);
    const Values others = flatten(second);
    size_t next = 0;
    first.transformed([&](Value value, const std::string &path) {
        if (const DType other = others[next++].type().dtype; other != value.type().dtype)
            throw Error({.node = node,
                         .cause = fmt::format("At {}, {} has {}, but {} has {}.", placeName(path), firstName,
                                              dtypeName(value.type().dtype), secondName, dtypeName(other)),
                         .remedy = "Cast one of them."});
        return 0;
    });
}

void requireScalar(const std::string &node, Value value, DType dtype, std::string_view what)
{
    const ValueType &type = value.type();
    if (type.dtype != dtype || type.shape.rank() > 0)
        throw Error({.node = node,
                     .cause = fmt::format("{} must be a scalar {}, but '{}' is {}.", what, dtypeName(dtype),
                                          value.name(), typeText(type.dtype, type.shape)),
                     .remedy = "Compare, reduce or cast it first."});
}

/// A misspelt attribute would otherwise leave the real one at its default, unnoticed.
void requireAttributesFit(const Node &node)
{
    const std::vector<std::string> names = transformed(node.signature->attributes, &AttributeSignature::name);
    for (const auto &[name, value] : node.attributes) {
        if (!name.starts_with('_') && !std::ranges::count(names, name))
            throw Error({.node = node.name,
                         .cause = fmt::format("{} has no attribute '{}'.", node.op.name(), name),
                         .remedy = names.empty() ? "It has none." : "It has " + quotedList(names, names.size()) + "."});
    }
    for (const AttributeSignature &known : node.signature->attributes) {
        const Attribute *given = node.attributes.find(known.name);
        if (given ? !isOfKind(*given, known.type) : known.required)
            throw Error({.node = node.name,
                         .cause = fmt::format("{} needs the attribute '{}', of the type {}.", node.op.name(),
                                              known.name, known.type),
                         .remedy = "Give it one."});
    }
}

Values outputsOf(const Node &node, size_t count)
{
    Values outputs;
    for (size_t i = 0; i < count; ++i)
        outputs.push_back(node.output(static_cast<int>(i)));
    return outputs;
}

/// In a written file, one name is one tensor.
std::vector<std::string> outputNamesOf(const ValueNest &outputs, const Graph &graph)
{
    std::map<std::string, Value> named;
    for (const GraphInput &input : graph.inputs)
        named[input.name] = input.node->output();
    std::vector<std::string> names = flatten(outputs.transformed([&named](Value value, const std::string &path) {
        const auto entry = named.emplace(path.empty() ? "out" : path, value).first;
        if (entry->second != value)
            throw Error(fmt::format("The output '{}' has the name of an input, or of another output.", entry->first),
                        "Put it under another key.");
        return entry->first;
    }));
    if (names.empty())
        throw Error("A graph needs at least one output.", "Give finish() a value.");
    return names;
}

Attributes datasetAttributes(const Nest<ValueType> &element, const std::string &typesAttribute)
{
    const std::vector<ValueType> types = flatten(element);
    return {{typesAttribute, transformed(types, &ValueType::dtype)},
            {"output_shapes", transformed(types, &ValueType::shape)}};
}

} // namespace

class GraphBuilder::State {
public:
    explicit State(ControlForm controlForm) : form(controlForm) {}

    std::string uniqueName(const std::string &wanted) { return m_names.fresh(m_open.back().prefix + wanted); }

    void requireVisible(const Values &values) const
    {
        for (const Value &value : values) {
            if (!value || graph.find(value.node->id) != value.node
                || !std::ranges::count(m_open, value.node->parent, &OpenRegion::region))
                throw Error({.node = value ? value.node->name : "",
                             .cause = "A value is used outside the branch, the loop or the builder that made it.",
                             .remedy = "Return it from that function, and use the result."});
        }
    }

    Node &add(Node &node)
    {
        node.origins = {node.id};
        Region &open = *m_open.back().region;
        open.append(node);
        facts.resize(graph.idLimit());
        if (node.regions.empty())
            analyzeNode(node, facts, Evaluation::ForFolding);
        const Op &op = opOf(node);
        const bool isOrdered =
            op.role == Role::Plain && effectOf(node) != Effect::None && op.meaning != Meaning::MakeDataset;
        const auto hasEffects = [](const Region *region) { return !region->controlResults.empty(); };
        if (isOrdered || std::ranges::any_of(node.regions, hasEffects))
            node.controlInputs = std::exchange(open.controlResults, {&node});
        return node;
    }

    bool isAtRoot() const { return m_open.size() == 1; }

    /// A loop may change its variables' shapes, so only their dtypes are promised.
    ValueNest addParameters(Region &region, const Nest<ValueType> &types, bool keepShapes)
    {
        return types.transformed([&](const ValueType &type, const std::string &path) {
            Node &parameter = graph.addParameter(region, region.owner->name + "/" + (path.empty() ? "value" : path),
                                                 keepShapes ? type : ValueType{.dtype = type.dtype});
            parameter.origins = {parameter.id};
            if (!path.empty())
                parameter.nameOutput(0, path);
            facts.resize(graph.idLimit());
            return parameter.output();
        });
    }

    /// Calls `fill` with the region open, and makes what it returns the region's results.
    ValueNest fill(Region &region, const std::function<ValueNest()> &fill)
    {
        m_open.push_back({&region, region.owner->name + "/"});
        const absl::Cleanup close = [this] { m_open.pop_back(); };
        ValueNest results = fill();
        requireVisible(region.results = flatten(results));
        return results;
    }

    ControlForm form;
    Graph graph{tensorFlowDialect()};
    std::vector<NodeFacts> facts;

private:
    struct OpenRegion {
        Region *region;
        std::string prefix;
    };

    std::vector<OpenRegion> m_open = {{&graph.root()}};
    UniqueNames m_names;
};

GraphBuilder::GraphBuilder(ControlForm form) : m_state(std::make_unique<State>(form)) {}

GraphBuilder::~GraphBuilder() = default;

Value GraphBuilder::input(const std::string &name, DType dtype, const Shape &shape)
{
    if (dtype == DType::Unknown)
        throw Error({.node = name, .cause = "An input needs a dtype.", .remedy = "Give it one."});
    if (name.empty() || !m_state->isAtRoot() || m_state->uniqueName(name) != name)
        throw Error({.node = name,
                     .cause = "An input needs a name of its own, and cannot be made inside a branch or a loop.",
                     .remedy = "Make each input once, first."});
    Node &node =
        m_state->add(makeTensorFlowNode(m_state->graph, "Placeholder", name, {}, {{"dtype", dtype}, {"shape", shape}}));
    m_state->graph.inputs.push_back({name, &node});
    return node.output();
}

Value GraphBuilder::constant(Tensor value, const std::string &name)
{
    return m_state->add(makeConstant(m_state->graph, m_state->uniqueName(name), std::move(value))).output();
}

Node &GraphBuilder::node(std::string_view op, const Values &inputs, Attributes attributes, const std::string &name)
{
    const Role role = lookUpOp(tensorFlowOp(op)).role;
    if (!findSignature(op))
        throw Error(fmt::format("TensorFlow has no op '{}'.", op), suggestion(op, signatureNames(), ""));
    if (role >= Role::Switch || role == Role::Input || op == "Const")
        throw Error(fmt::format("{} cannot be added by itself.", op),
                    "Use input(), constant(), cond() or whileLoop().");
    m_state->requireVisible(inputs);
    Node &node = makeTensorFlowNode(m_state->graph, op, m_state->uniqueName(name.empty() ? std::string(op) : name),
                                    inputs, std::move(attributes));
    requireAttributesFit(node);
    return m_state->add(node);
}

Value GraphBuilder::op(std::string_view op, const Values &inputs, Attributes attributes, const std::string &name)
{
    const Node &added = node(op, inputs, std::move(attributes), name);
    if (added.outputs.empty())
        throw Error({.node = added.name, .cause = "It has no output.", .remedy = "Add it with node()."});
    return added.output();
}

ValueNest GraphBuilder::cond(Value predicate, const Branch &ifTrue, const Branch &ifFalse,
                             const std::optional<Prototype> &prototype, const std::string &name)
{
    Graph &graph = m_state->graph;
    m_state->requireVisible({predicate});
    Node &node = makeControlNode(graph, "If", m_state->uniqueName(name));
    requireScalar(node.name, predicate, DType::Bool, "The predicate");
    node.inputs = {predicate};
    const ValueNest first = m_state->fill(graph.addRegion(node, RegionKind::Then), ifTrue);
    const ValueNest second = m_state->fill(graph.addRegion(node, RegionKind::Else), ifFalse);
    if (prototype)
        requireSameStructure(node.name, *prototype, "the prototype", first, "the true branch");
    requireAlike(node.name, first, "the true branch", second, "the false branch");
    for (size_t i = 0; i < node.regions[0]->results.size(); ++i)
        node.outputs.push_back(joinTypes(node.regions[0]->results[i].type(), node.regions[1]->results[i].type()));
    return unflattenLike(first, outputsOf(m_state->add(node), node.outputs.size()));
}

ValueNest GraphBuilder::whileLoop(const Test &condition, const Body &body, const ValueNest &variables,
                                  const LoopOptions &options)
{
    Graph &graph = m_state->graph;
    Values first = flatten(variables);
    m_state->requireVisible(first);
    Node &node = makeControlNode(graph, "While", m_state->uniqueName(options.name));
    if (first.empty())
        throw Error(
            {.node = node.name, .cause = "A loop needs at least one variable.", .remedy = "Give it a counter."});
    const size_t count = first.size();
    const Value limit = options.maximumIterations;
    if (limit) {
        m_state->requireVisible({limit});
        requireScalar(node.name, limit, DType::Int32, "The maximum of iterations");
        first.push_back(constant(Tensor::scalar<int32_t>(0), "iteration"));
    }
    const auto typeOf = [](Value value, const std::string &) { return value.type(); };
    const auto fill = [&](RegionKind kind, const std::function<ValueNest(const ValueNest &, Value)> &function) {
        Region &region = graph.addRegion(node, kind);
        const ValueNest current = m_state->addParameters(region, variables.transformed(typeOf), false);
        const auto counterType = Nest<ValueType>::map({{"iteration", first.back().type()}});
        const Value counter = limit ? m_state->addParameters(region, counterType, true)["iteration"].leaf() : Value();
        m_state->fill(region, [&] { return function(current, counter); });
    };
    fill(RegionKind::Condition, [&](const ValueNest &current, Value counter) -> ValueNest {
        const Value goesOn = condition(current);
        m_state->requireVisible({goesOn});
        requireScalar(node.name, goesOn, DType::Bool, "The condition");
        return limit ? op("LogicalAnd", {op("Less", {counter, limit}), goesOn}) : goesOn;
    });
    fill(RegionKind::Body, [&](const ValueNest &current, Value counter) {
        const ValueNest next = body(current);
        m_state->requireVisible(flatten(next));
        requireAlike(node.name, variables, "the loop's start", next, "its body");
        return limit ? ValueNest::list({next, op("AddV2", {counter, scalar<int32_t>(1)})}) : next;
    });
    node.inputs.assign(first.begin(), first.end());
    for (const Value &value : first)
        node.outputs.push_back({.dtype = value.type().dtype});
    return unflattenLike(variables, outputsOf(m_state->add(node), count));
}

DatasetValue GraphBuilder::slices(const ValueNest &tensors)
{
    m_state->requireVisible(flatten(tensors));
    if (flatten(tensors).empty())
        throw Error("There is nothing to slice.", "Give at least one tensor.");
    const Nest<ValueType> element = tensors.transformed([](Value value, const std::string &path) {
        const Shape &shape = value.type().shape;
        if (shape.rank() == 0)
            throw Error(fmt::format("At {} there is a scalar, which has no slices.", placeName(path)),
                        "Give it an axis.");
        return ValueType{.dtype = value.type().dtype, .shape = withoutLeadingDim(shape)};
    });
    return {op("TensorSliceDataset", flatten(tensors), datasetAttributes(element, "Toutput_types")), element};
}

DatasetValue GraphBuilder::takeWhile(const DatasetValue &source, const Test &predicate, const std::string &name)
{
    Graph &graph = m_state->graph;
    m_state->requireVisible({source.handle});
    Node &node = makeControlNode(graph, "TakeWhileDataset", m_state->uniqueName(name));
    Region &region = graph.addRegion(node, RegionKind::Function);
    region.attributeName = "predicate";
    const ValueNest element = m_state->addParameters(region, source.element, true);
    requireScalar(node.name, m_state->fill(region, [&] { return predicate(element); }).leaf(), DType::Bool,
                  "The predicate");

    // A function captures nothing, so outer values become further arguments.
    node.inputs = {source.handle};
    std::unordered_map<uint64_t, Value> arguments;
    const Captures captures(region);
    for (const Value &captured : captures.of(region)) {
        node.inputs.push_back(captured);
        arguments[keyOf(captured)] = m_state->addParameters(region, captured.type(), true).leaf();
    }
    const auto passIn = [&](Value &value, const Region &) { value = valueOr(arguments, keyOf(value), value); };
    for (Node *inner : nodesWithin(region))
        forEachUse(*inner, passIn);
    passIn(region.results[0], region);
    node.attributes = datasetAttributes(source.element, "output_types");
    applySignature(node);
    return {m_state->add(node).output(), source.element};
}

const Tensor *GraphBuilder::constantValue(Value value) const
{
    m_state->requireVisible({value});
    return m_state->facts[value.node->id].constant(value.index);
}

Graph GraphBuilder::finish(const ValueNest &outputs)
{
    if (!m_state->isAtRoot())
        throw Error("The graph cannot be finished inside a branch or a loop.");
    m_state->requireVisible(flatten(outputs));
    m_state->graph.outputNames = outputNamesOf(outputs, m_state->graph);
    const std::unique_ptr<State> state = std::exchange(m_state, std::make_unique<State>(m_state->form));
    state->graph.root().results = flatten(outputs);
    if (state->form == ControlForm::SwitchMerge)
        toSwitchMergeForm(state->graph);
    // Cloning leaves behind whatever a failed call had begun.
    Graph graph = state->graph.clone();
    inferTypes(graph);
    return graph;
}

} // namespace switchyard
