#include "core/dialects/onnx/building/onnx_builder.h"

#include "core/analysis/node_analysis.h"
#include "core/dialects/onnx/onnx_dialect.h"
#include "core/graph/helper_origins.h"
#include "core/graph/walk.h"
#include "core/ops/node_factory.h"
#include "core/tensor/cast.h"

#include <absl/cleanup/cleanup.h>
#include <fmt/format.h>

namespace switchyard::lowering {
namespace {

constexpr int64_t maxSmallElements = 128;
constexpr size_t maxOriginsOfSharedNode = 8;

const Tensor *smallConstant(Term term)
{
    const Tensor *constant = term ? term.constant() : nullptr;
    return constant && constant->size() <= maxSmallElements ? constant : nullptr;
}

size_t hashOf(const Tensor &tensor)
{
    return elementSize(tensor.dtype()) == 0 ? 0 : std::hash<std::string_view>()(tensor.bytes());
}

size_t hashOf(const Application &application)
{
    size_t hash = std::hash<std::string_view>()(application.op);
    for (const Term &input : application.inputs) {
        const Tensor *constant = smallConstant(input);
        hash = hash * 1'000'003 + (constant ? hashOf(*constant) : input ? keyOf(input.value()) : 0);
    }
    return hash;
}

ValueType withOpenDims(ValueType type)
{
    if (type.dtype != DType::Variant && type.shape.hasRank())
        type.shape = Shape::ofRank(type.shape.rank());
    type.elementShape = {};
    return type;
}

ValueType stackedType(const ValueType &row)
{
    Dims dims = row.shape.dims();
    dims.insert(dims.begin(), unknownDim);
    return {.dtype = row.dtype, .shape = row.shape.hasRank() ? Shape(dims) : Shape()};
}

void numberOutputs(Node &node)
{
    for (int index = 0; index < node.outputCount(); ++index)
        node.nameOutput(index, fmt::format("{}:{}", node.name, index));
}

} // namespace

int Term::rank() const
{
    if (!shape().hasRank())
        throw Error("the rank of an input is not known", giveShapes);
    return shape().rank();
}

const Node *Term::madeBy(std::string_view opName) const
{
    return m_value && isOnnxOp(*m_value.node, opName) ? m_value.node : nullptr;
}

bool Term::isSameAs(Term other) const
{
    const Tensor *own = smallConstant(*this);
    return m_value == other.m_value || (own && smallConstant(other) && *own == *other.constant());
}

Term Term::like(double number) const
{
    return m_builder->constant(number == 0 ? Tensor::zeros(dtype(), {}) : math::scalarOf(dtype(), number));
}

Term Term::integer(int64_t number) const
{
    return m_builder->constant(Tensor::scalar(number));
}

Term Term::ints(const Dims &numbers) const
{
    return m_builder->constant(Tensor::ofInts(DType::Int64, {std::ssize(numbers)}, numbers));
}

Builder::Builder(Graph &graph, Diagnostics &warnings, Emitter emitter)
    : m_graph(graph), m_warnings(warnings), m_emitter(emitter), m_scopes{{&graph.root()}}
{
}

void Builder::warn(const std::string &cause, const Remedy &remedy)
{
    if (std::ranges::count(m_warnings, cause, &Diagnostic::cause) == 0)
        m_warnings.push_back({.node = m_source->name, .cause = cause, .remedy = remedy});
}

Node &Builder::makeNode(std::string_view op)
{
    Node &node = m_graph.makeNode(onnxOp(op, m_graph.opset), fmt::format("{}/{}", m_source->name, op));
    node.origins = helperOrigins(*m_source);
    node.trips = m_source->trips;
    return node;
}

Terms Builder::outputsOf(Node &node)
{
    Terms terms;
    for (int index = 0; index < node.outputCount(); ++index)
        terms.emplace_back(*this, node.output(index));
    return terms;
}

Terms Builder::adopt(Node &node)
{
    m_scopes.back().region->append(node);
    m_facts.resize(m_graph.idLimit());
    return outputsOf(node);
}

Term Builder::constant(Tensor value)
{
    Node &node = makeConstant(m_graph, m_source->name + "/Constant", std::move(value));
    node.origins = helperOrigins(*m_source);
    adopt(node);
    analyzeNode(node, m_facts, Evaluation::ForShapes);
    return {*this, node.output()};
}

Node *Builder::findCommonSubexpression(const Application &application, size_t hash)
{
    const auto isSame = [this](Value given, Term wanted) { return Term(*this, given).isSameAs(wanted); };
    for (const Scope &scope : m_scopes) {
        for (auto [entry, end] = scope.nodesByHash.equal_range(hash); entry != end; ++entry) {
            Node &node = *entry->second;
            if (node.op.name() == application.op && node.outputCount() == application.outputCount
                && std::ranges::equal(node.inputs, application.inputs, isSame)
                && node.attributes == application.attributes)
                return &node;
        }
    }
    return nullptr;
}

Terms Builder::emit(const Application &application)
{
    const size_t hash = hashOf(application);
    if (Node *existing = findCommonSubexpression(application, hash)) {
        for (const NodeId origin : helperOrigins(*m_source)) {
            if (existing->origins.size() < maxOriginsOfSharedNode && std::ranges::count(existing->origins, origin) == 0)
                existing->origins.push_back(origin);
        }
        return outputsOf(*existing);
    }
    Node &node = makeNode(application.op);
    for (const Term &input : application.inputs)
        node.inputs.push_back(input.value());
    node.attributes = application.attributes;
    node.outputs.resize(application.outputCount, {node.inputs.empty() ? DType::Unknown : node.inputs[0].type().dtype});
    Terms outputs = adopt(node);
    analyzeNode(node, m_facts, Evaluation::ForShapes);
    bool isFolded = false;
    for (int index = 0; index < node.outputCount(); ++index) {
        if (const Tensor *known = m_facts[node.id].constant(index); known && known->size() <= maxSmallElements) {
            outputs[index] = constant(*known);
            isFolded = true;
        }
    }
    if (!isFolded && !isStateful(node))
        m_scopes.back().nodesByHash.emplace(hash, &node);
    return outputs;
}

void Builder::fill(Region &region, const std::function<Terms()> &makeResults)
{
    m_facts.resize(m_graph.idLimit());
    m_scopes.push_back({&region});
    const absl::Cleanup close = [this] { m_scopes.pop_back(); };
    for (const Term &result : makeResults())
        region.results.push_back(result.value());
}

Terms Builder::branch(Term condition, const std::function<Terms()> &whenTrue, const std::function<Terms()> &whenFalse)
{
    Node &node = makeNode("If");
    node.inputs = {condition.value()};
    fill(m_graph.addRegion(node, RegionKind::Then), whenTrue);
    fill(m_graph.addRegion(node, RegionKind::Else), whenFalse);
    for (size_t i = 0; i < node.regions[0]->results.size(); ++i)
        node.outputs.push_back(joinTypes(node.regions[0]->results[i].type(), node.regions[1]->results[i].type()));
    numberOutputs(node);
    return adopt(node);
}

Terms Builder::loop(Term count, Term goesOn, const Terms &first, const Body &body, std::vector<ValueType> types)
{
    Node &node = makeNode("Loop");
    node.inputs = {count.value(), goesOn.value()};
    Region &region = m_graph.addRegion(node, RegionKind::Body);
    const auto addParameter = [&](std::string_view name, ValueType type) {
        Node &parameter = m_graph.addParameter(region, fmt::format("{}/{}", m_source->name, name), std::move(type));
        parameter.origins = helperOrigins(*m_source);
        return Term(*this, parameter.output());
    };
    const Term iteration = addParameter("iteration", {DType::Int64, Shape::scalar()});
    const Term wentOn = addParameter("goes_on", {DType::Bool, Shape::scalar()});
    Terms carried;
    for (size_t i = 0; i < first.size(); ++i) {
        node.inputs.push_back(first[i].value());
        node.outputs.push_back(types.empty() ? withOpenDims(first[i].value().type()) : std::move(types[i]));
        carried.push_back(addParameter("carried", node.outputs.back()));
    }
    fill(region, [&] {
        Trip trip = body(iteration, carried);
        for (const Term &row : trip.rows)
            node.outputs.push_back(stackedType(row.value().type()));
        trip.next.insert(trip.next.begin(), trip.goesOn ? trip.goesOn : wentOn);
        trip.next.insert(trip.next.end(), trip.rows.begin(), trip.rows.end());
        return trip.next;
    });
    numberOutputs(node);
    return adopt(node);
}

void Builder::refine(Term term, const Shape &shape)
{
    // What holds inside a branch need not hold of a value from outside it.
    const Value value = term.value();
    if (value.node->parent != m_scopes.back().region || isHandle(term.dtype()) || roleOf(*value.node) == Role::Input)
        return;
    Shape &own = value.node->outputs[value.index].shape;
    own = meetShapes(own, shape).value_or(own);
    if (own.hasRank() && !term.constant())
        m_refined[{value.node->id, value.node->regions.empty() ? std::to_string(value.index) : value.name()}] = own;
}

void Builder::restoreRefinedShapes()
{
    for (Node *node : nodesWithin(m_graph.root())) {
        for (int index = 0; index < node->outputCount(); ++index) {
            const auto found =
                m_refined.find({node->id, node->regions.empty() ? std::to_string(index) : node->output(index).name()});
            if (Shape &own = node->outputs[index].shape; found != m_refined.end())
                own = meetShapes(own, found->second).value_or(own);
        }
    }
}

} // namespace switchyard::lowering
