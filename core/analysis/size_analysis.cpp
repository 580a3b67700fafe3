#include "core/analysis/size_analysis.h"

#include "core/analysis/element_sizes.h"
#include "core/analysis/node_analysis.h"
#include "core/analysis/trip_count.h"
#include "core/graph/op_signature.h"
#include "core/ops/sizes/probing.h"

#include <fmt/format.h>

namespace switchyard {
namespace {

Size ownDimension(Value value, size_t axis)
{
    return Size(Symbol{.name = fmt::format("{}:{}.{}", value.node->id, value.index, axis), .range = {.lowest = 0}});
}

Interval rangeOf(DType dtype)
{
    return dtype == DType::Int32 ? Interval{INT32_MIN, INT32_MAX} : Interval();
}

/// The items of a list may differ from each other, and a variable from one reading to the next. One symbol cannot
/// stand for their sizes.
bool mayVary(Value value)
{
    const Node &node = *value.node;
    return isHandle(value.type().dtype) || roleOf(node) == Role::Variable
           || (node.signature && std::ranges::any_of(node.signature->outputs, &ArgumentSignature::isRef));
}

void keepShared(Sizes &sizes, const Sizes &other)
{
    for (size_t i = 0; i < sizes.size(); ++i) {
        if (other.size() != sizes.size() || sizes[i] != other[i])
            sizes[i] = {};
    }
}

bool isConcrete(const ValueType &type)
{
    return std::ranges::count(describedShape(type).dims(), unknownDim) == 0 && !hasSymbolicElements(type);
}

/// Many ops keep the sizes of their first input. A plain node's list is never changed, so the two can have one.
bool shareSizesOfInput(Node &node, const std::vector<ValueSizes> &sizes)
{
    const Node *source = node.inputs.empty() ? nullptr : node.inputs[0].node;
    const auto areEqual = [](const ValueSizes &a, const ValueSizes &b) {
        return a.dims == b.dims && a.elements == b.elements;
    };
    if (source && source->sizes && roleOf(*source) == Role::Plain
        && std::ranges::equal(*source->sizes, sizes, areEqual))
        node.sizes = source->sizes;
    return node.sizes != nullptr;
}

} // namespace

SizeAnalysis::SizeAnalysis(const Graph &graph, const SizeOptions &options, std::vector<NodeFacts> &facts)
    : m_graph(graph), m_options(options), m_facts(facts)
{
    for (const GraphInput &input : graph.inputs)
        m_inputs[input.node] = &input;
}

ValueSizes SizeAnalysis::sizesHere(Value value) const
{
    ValueSizes sizes = value ? sizesOf(value) : ValueSizes();
    if (sizes.elements.empty() || roleOf(*value.node) == Role::Constant)
        return sizes;
    const Tensor *constant = m_facts[value.node->id].constant(value.index);
    if (constant && constant->size() == std::ssize(sizes.elements))
        sizes.elements = elementsOf(*constant);
    return sizes;
}

ValueSizes SizeAnalysis::sizesOfInput(const GraphInput &input) const
{
    using enum Symbol::Kind;
    const ValueType &type = input.node->outputs[0];
    ValueSizes sizes = sizesOf(input.node->output());
    for (int axis = 0; axis < std::ssize(sizes.dims) && !isHandle(type.dtype); ++axis) {
        if (sizes.dims[axis].isKnown())
            continue;
        Symbol symbol = {givenDimensionName(input, axis).empty() ? InputDimension : NamedDimension,
                         dimensionName(input, axis),
                         {.lowest = 0}};
        if (const auto bound = m_graph.dimensionBounds.find(symbol.name);
            m_options.assumesBounds && bound != m_graph.dimensionBounds.end())
            symbol.range = {static_cast<double>(bound->second.lowest), static_cast<double>(bound->second.highest)};
        // A default keeps its own sizes, whatever the other inputs are fed.
        const bool mayBeDefault = !input.node->inputs.empty() && m_options.certainty == Certainty::ForRewriting;
        sizes.dims[axis] = m_options.believesNames && !mayBeDefault ? Size(std::move(symbol)) : Size();
    }
    for (size_t i = 0; i < sizes.elements.size() && type.dtype != DType::Bool; ++i)
        sizes.elements[i] = Size(Symbol{InputElement, fmt::format("{}[{}]", input.name, i), rangeOf(type.dtype)});
    return sizes;
}

void SizeAnalysis::visit(Node &node)
{
    node.sizes = nullptr;
    const Op &op = opOf(node);
    if (op.role == Role::Constant || node.outputs.empty()
        || (!m_options.demands && std::ranges::all_of(node.outputs, isConcrete)))
        return;
    if (const auto input = op.role == Role::Input ? m_inputs.find(&node) : m_inputs.end(); input != m_inputs.end())
        return store(node.output(), sizesOfInput(*input->second));

    SizeCall call = {.node = node, .certainty = m_options.certainty, .demands = m_options.demands};
    call.inputs.reserve(node.inputs.size());
    for (const Value &input : node.inputs) {
        call.known.push_back(findKnown(m_facts, input));
        call.inputs.push_back(sizesHere(input));
    }
    const bool passesOn = op.role == Role::Identity || (isDataflowControl(op.role) && !call.inputs.empty());
    for (int index = 0; index < node.outputCount(); ++index) {
        const size_t source = op.role == Role::Identity ? index : 0;
        call.outputs.push_back(passesOn && source < call.inputs.size() ? call.inputs[source]
                                                                       : sizesHere(node.output(index)));
    }
    if (op.role == Role::Plain) {
        try {
            if (op.inferSizes || node.regions.empty())
                (op.inferSizes ? op.inferSizes : probeSizes)(call);
            inferElementSizes(call);
        } catch (const Error &) {
            // The inputs cannot work, but the node may lie in a branch that never runs.
            call.outputs.assign(call.outputs.size(), {});
        }
    }
    store(node, std::move(call.outputs));
}

void SizeAnalysis::join(Value target, const Values &sources)
{
    ValueSizes shared = sources.empty() ? ValueSizes() : sizesHere(sources[0]);
    for (size_t i = 1; i < sources.size(); ++i) {
        const ValueSizes other = sizesHere(sources[i]);
        keepShared(shared.dims, other.dims);
        keepShared(shared.elements, other.elements);
    }
    store(target, std::move(shared));
}

void SizeAnalysis::enter(Value carried, Value first, bool isRevisit)
{
    Sizes dims = sizesOf(first).dims;
    const Sizes earlier = isRevisit ? sizesOf(carried).dims : Sizes();
    for (size_t axis = 0; axis < std::min(dims.size(), earlier.size()); ++axis) {
        if (!earlier[axis].isKnown() || earlier[axis] == ownDimension(carried, axis))
            dims[axis] = {};
    }
    // A number that the type has given up is known to change.
    for (Size &dim : dims)
        dim = dim.number() ? Size() : dim;
    store(carried, {std::move(dims)});
}

bool SizeAnalysis::widen(Value carried, Value next)
{
    Sizes dims = sizesOf(carried).dims;
    const Sizes later = sizesOf(next).dims;
    bool hasWidened = false;
    for (size_t axis = 0; axis < dims.size(); ++axis) {
        const bool isOpen = !dims[axis].isKnown() || dims[axis].number() || dims[axis] == ownDimension(carried, axis);
        if (!isOpen && (later.size() != dims.size() || later[axis] != dims[axis])) {
            dims[axis] = {};
            hasWidened = true;
        }
        dims[axis] = dims[axis].number() ? Size() : dims[axis];
    }
    store(carried, {std::move(dims)});
    return hasWidened;
}

void SizeAnalysis::enterLoop(const LoopForm &form)
{
    for (int i = 0; i < std::ssize(form.body->parameters); ++i) {
        const int carried = i - form.firstParameter;
        const int scanned = carried - form.carriedCount;
        if (carried >= 0 && scanned < 0)
            continue;
        Sizes dims = scanned >= 0 && scanned < form.scannedCount ? sizesOf(form.first(carried)).dims : Sizes();
        const int64_t axis = dims.empty() ? 0 : form.axisOfScanned(scanned).axis;
        if (axis >= -std::ssize(dims) && axis < std::ssize(dims))
            dims.erase(axis < 0 ? dims.end() + axis : dims.begin() + axis);
        store(form.body->parameters[i]->output(), {std::move(dims)});
    }
}

void SizeAnalysis::leave(Value target, Value carried)
{
    Sizes dims = sizesOf(carried).dims;
    for (size_t axis = 0; axis < dims.size(); ++axis)
        dims[axis] = dims[axis] == ownDimension(carried, axis) ? Size() : dims[axis];
    store(target, {std::move(dims)});
}

// With no rows, runtimes differ on the rows' dimensions, so only their count is claimed.
void SizeAnalysis::stackRows(const LoopForm &form)
{
    const auto along = [](auto &dims, int64_t axis) {
        return axis < -std::ssize(dims) || axis >= std::ssize(dims) ? nullptr
                                                                    : &dims[axis < 0 ? axis + dims.size() : axis];
    };
    Size count;
    if (form.scannedCount > 0) {
        const Sizes dims = sizesOf(form.first(form.carriedCount)).dims;
        const Size *length = along(dims, form.axisOfScanned(0).axis);
        count = length ? *length : Size();
    } else if (const Sizes limit = sizesHere(form.tripLimit).elements; limit.size() == 1 && isNeverBrokenOff(form)) {
        count = larger(limit[0], 0);
    }
    for (int index = form.carriedCount; index < form.loop->outputCount(); ++index) {
        Sizes dims(form.loop->outputs[index].shape.dims().size());
        if (Size *rows = along(dims, form.axisOfStacked(index - form.carriedCount).axis))
            *rows = count;
        store(form.loop->output(index), {std::move(dims)});
    }
}

bool SizeAnalysis::complete(Value value, ValueSizes &sizes)
{
    const bool isCertain = m_options.certainty == Certainty::ForRewriting;
    ValueType &type = value.node->outputs[value.index];
    Dims dims = describedShape(type).dims();
    if (sizes.dims.size() != dims.size())
        sizes.dims.assign(dims.size(), Size());
    for (size_t axis = 0; axis < dims.size(); ++axis) {
        Size &dim = sizes.dims[axis];
        if (dims[axis] != unknownDim)
            dim = dims[axis];
        else if (!dim.isKnown() || dim.range().highest < 0)
            dim = mayVary(value) ? Size() : ownDimension(value, axis);
        else if (dim.number() && isCertain)
            dims[axis] = *dim.number();
    }
    if (type.shape.hasRank() && !isHandle(type.dtype))
        type.shape = dims;

    const size_t count = hasSymbolicElements(type) ? elementCount(dims) : 0;
    if (sizes.elements.size() != count || mayVary(value))
        sizes.elements.assign(count, Size());
    for (size_t i = 0; i < count && type.dtype != DType::Bool && !mayVary(value); ++i) {
        if (!sizes.elements[i].isKnown())
            sizes.elements[i] = Size(
                Symbol{.name = fmt::format("{}:{}[{}]", value.node->id, value.index, i), .range = rangeOf(type.dtype)});
    }
    NodeFacts &facts = m_facts[value.node->id];
    if (const auto numbers = numbersOf(sizes.elements);
        numbers && count > 0 && isCertain && !facts.constant(value.index)) {
        facts.values.resize(value.node->outputCount());
        facts.values[value.index] = {.elements = tensorOfElements(type, *numbers)};
    }
    return !isConcrete(type);
}

void SizeAnalysis::store(Node &node, std::vector<ValueSizes> sizes)
{
    bool saysMore = false;
    for (int index = 0; index < node.outputCount(); ++index)
        saysMore = complete(node.output(index), sizes[index]) || saysMore;
    if (saysMore && !shareSizesOfInput(node, sizes))
        node.sizes = std::make_shared<std::vector<ValueSizes>>(std::move(sizes));
}

void SizeAnalysis::store(Value target, ValueSizes sizes)
{
    Node &node = *target.node;
    if (!complete(target, sizes) && !node.sizes)
        return;
    // This analysis made the list, so no clone of the graph shares it yet.
    if (!node.sizes)
        node.sizes = std::make_shared<std::vector<ValueSizes>>(node.outputCount());
    const_cast<std::vector<ValueSizes> &>(*node.sizes)[target.index] = std::move(sizes);
}

} // namespace switchyard
