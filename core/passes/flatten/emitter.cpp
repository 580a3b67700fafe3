#include "core/passes/flatten/emitter.h"

#include "core/analysis/node_analysis.h"
#include "core/graph/helper_origins.h"
#include "core/ops/node_factory.h"

#include <numeric>

namespace switchyard {
namespace {

const Remedy giveShapes = Remedy("Give the shapes of the model's inputs with {}.", Setting::Shape);

} // namespace

Emitter::Emitter(Graph &graph)
    : idioms(graph.dialect->idioms()), m_graph(graph),
      m_facts(analyzeValues(graph, Evaluation::ForShapes, SizeOptions{Certainty::ForRewriting})),
      m_sizes(graph, {.certainty = Certainty::ForRewriting, .demands = &m_demands}, m_facts)
{
}

Value Emitter::add(Node &node)
{
    node.name = m_source->name + "/" + node.op.name();
    node.origins = helperOrigins(*m_source);
    node.trips = m_source->trips;
    m_added.push_back(node.id);
    adopt(node);
    return node.output();
}

Value Emitter::constant(Tensor value)
{
    if (value.dtype() == DType::Unknown)
        throw Error("the dtype of one of its values is not known");
    return add(makeConstant(m_graph, {}, std::move(value)));
}

std::vector<Demands::OfSizes> Emitter::adopt(Node &node)
{
    m_region->append(node);
    m_facts.resize(m_graph.idLimit());
    if (node.regions.empty()) {
        analyzeNode(node, m_facts, Evaluation::ForShapes);
        m_sizes.visit(node);
    }
    return std::exchange(m_demands, {}).sizes;
}

void Emitter::joinBranches(Node &conditional)
{
    for (int index = 0; index < conditional.outputCount(); ++index) {
        Values results;
        for (const Region *branch : conditional.regions)
            results.push_back(branch->results[index]);
        m_sizes.join(conditional.output(index), results);
    }
}

const Tensor *Emitter::knownValue(Value value) const
{
    return value.node->id < m_facts.size() ? m_facts[value.node->id].constant(value.index) : nullptr;
}

std::optional<int64_t> Emitter::knownNumber(Value value) const
{
    const Tensor *known = knownValue(value);
    const bool isNumber = known && known->size() == 1 && (isInteger(known->dtype()) || known->dtype() == DType::Bool);
    return isNumber ? std::optional(known->toInt()) : std::nullopt;
}

int64_t Emitter::plainAxis(Value x, int64_t axis)
{
    return axis < 0 && axis + x.type().shape.rank() >= 0 ? axis + x.type().shape.rank() : axis;
}

Size Emitter::sizeAlong(Value x, int64_t axis)
{
    const Sizes dims = sizesOf(x).dims;
    axis += axis < 0 ? std::ssize(dims) : 0;
    return axis >= 0 && axis < std::ssize(dims) ? dims[axis] : Size();
}

Size Emitter::sizeIn(Value scalar)
{
    const Sizes elements = sizesOf(scalar).elements;
    return elements.size() == 1 ? elements[0] : Size();
}

void Emitter::declareSize(Value x, int64_t axis, const Size &size)
{
    if (!x.node->sizes || !size.isKnown() || sizeAlong(x, axis).number() || !sizeAlong(x, axis).isKnown())
        return;
    auto sizes = std::make_shared<std::vector<ValueSizes>>(*x.node->sizes);
    (*sizes)[x.index].dims.at(plainAxis(x, axis)) = size;
    x.node->sizes = std::move(sizes);
}

Value Emitter::number(int64_t value)
{
    return constant(Tensor::ofInts(idioms.indexType(), {}, std::span(&value, 1)));
}

Value Emitter::apply(Meaning meaning, const Values &inputs)
{
    return add(makeNode(m_graph, meaning, {}, inputs));
}

Value Emitter::both(Value a, Value b)
{
    if (!a || !b)
        return a ? a : b;
    return knownNumber(a) == 1 ? b : knownNumber(b) == 1 ? a : apply(Meaning::And, {a, b});
}

Value Emitter::select(Value condition, Value whenTrue, Value whenFalse)
{
    if (isHandle(whenTrue.type().dtype) || whenTrue.type().dtype == DType::Unknown)
        throw Error("it gives a value that is not known to be a tensor");
    if (const auto known = knownNumber(condition); known && haveOneShape(whenTrue, whenFalse))
        return *known ? whenTrue : whenFalse;
    if (whenTrue.type().dtype == DType::Bool && whenFalse.type().shape.rank() == 0 && knownValue(whenFalse))
        return knownNumber(whenFalse) == 1 ? apply(Meaning::Or, {negated(condition), whenTrue})
                                           : apply(Meaning::And, {condition, whenTrue});
    return idioms.select(*this, condition, whenTrue, whenFalse);
}

Value Emitter::larger(Value a, Value b)
{
    if (isAtMost(sizeIn(a), sizeIn(b)))
        return b;
    return isAtMost(sizeIn(b), sizeIn(a)) ? a : select(apply(Meaning::Less, {a, b}), b, a);
}

Value Emitter::asScalar(Value x)
{
    return x.type().shape.rank() == 0 ? x : idioms.reshape(*this, x, constant(Tensor::zeros(idioms.indexType(), {0})));
}

Value Emitter::asIndex(Value x)
{
    return idioms.cast(*this, asScalar(x), idioms.indexType());
}

Value Emitter::dimOf(Value x, int64_t axis)
{
    if (const std::optional<int64_t> known = sizeAlong(x, axis).number())
        return number(*known);
    const Value shape = shapeOf(x);
    axis = plainAxis(x, axis);
    return gather(shape, axis >= 0 ? number(axis) : apply(Meaning::Add, {dimOf(shape, 0), number(axis)}));
}

Value Emitter::stack(const Values &parts, int64_t axis)
{
    const int rank = parts[0].type().shape.rank();
    return idioms.stack(*this, parts, axis < 0 && rank >= 0 ? axis + rank + 1 : axis);
}

Value Emitter::gather(Value x, Value indices, int64_t axis)
{
    return idioms.gather(*this, x, indices, plainAxis(x, axis));
}

Value Emitter::slice(Value x, int64_t axis, Value begin, Value end)
{
    if (knownNumber(begin) == 0 && isAtMost(sizeAlong(x, axis), sizeIn(end)))
        return x;
    return idioms.slice(*this, x, plainAxis(x, axis), begin, end);
}

Value Emitter::moveAxis(Value x, int64_t from, int64_t to)
{
    from = plainAxis(x, from);
    to = plainAxis(x, to);
    if (from == to)
        return x;
    const int rank = x.type().shape.rank();
    if (std::min(from, to) < 0 || std::max(from, to) >= rank)
        throw Error("the rank of its items is not known", giveShapes);
    Dims permutation(rank);
    std::iota(permutation.begin(), permutation.end(), 0);
    permutation.erase(permutation.begin() + from);
    permutation.insert(permutation.begin() + to, from);
    return idioms.transpose(*this, x, permutation);
}

Value Emitter::lengthened(Value x, int64_t axis, Value length)
{
    if (isAtMost(sizeIn(length), sizeAlong(x, axis)))
        return x;
    axis = plainAxis(x, axis);
    const Value own = dimOf(x, axis);
    const Value missing = larger(apply(Meaning::Subtract, {length, own}), number(0));
    const Value shape = shapeOf(x);
    Values pieces = {stack({missing})};
    if (axis != 0)
        pieces.insert(pieces.begin(), slice(shape, 0, number(0), number(axis)));
    if (axis != -1 && axis + 1 != x.type().shape.rank())
        pieces.push_back(slice(shape, 0, number(axis + 1), number(INT32_MAX)));
    const Value longer = concat({x, idioms.fill(*this, concat(pieces, 0), zero(x.type().dtype))}, axis);
    for (int other = 0; other < x.type().shape.rank(); ++other)
        declareSize(longer, other,
                    other == axis ? switchyard::larger(sizeAlong(x, axis), sizeIn(length)) : sizeAlong(x, other));
    return longer;
}

Value Emitter::resized(Value x, int64_t axis, Value length)
{
    const Value longer = lengthened(x, axis, length);
    const Value cut = slice(longer, axis, number(0), length);
    if (cut != longer)
        declareSize(cut, axis, sizeIn(length));
    return cut;
}

Dims Emitter::differingAxes(Value a, Value b)
{
    const Sizes first = sizesOf(a).dims;
    const Sizes second = sizesOf(b).dims;
    Dims axes;
    for (int64_t axis = 0; axis < std::min(std::ssize(first), std::ssize(second)); ++axis) {
        if (first[axis] != second[axis])
            axes.push_back(axis);
    }
    return axes;
}

bool Emitter::haveOneShape(Value a, Value b)
{
    const Shape &shape = a.type().shape;
    return a == b || (shape.hasRank() && shape.rank() == b.type().shape.rank() && differingAxes(a, b).empty());
}

/// Puts the two end to end, and cuts out the one that is wanted.
Value Emitter::chooseAlong(int64_t axis, Value condition, Value whenTrue, Value whenFalse)
{
    const Value middle = dimOf(whenTrue, axis);
    const Value joined = concat({whenTrue, whenFalse}, axis);
    const Value begin = select(condition, number(0), middle);
    return slice(joined, axis, begin, select(condition, middle, dimOf(joined, axis)));
}

Value Emitter::choose(Value condition, Value whenTrue, Value whenFalse)
{
    const Tensor *first = knownValue(whenTrue);
    const Tensor *second = knownValue(whenFalse);
    if (whenTrue == whenFalse || knownNumber(condition) == 1 || (first && second && *first == *second))
        return whenTrue;
    if (knownNumber(condition) == 0)
        return whenFalse;
    if (haveOneShape(whenTrue, whenFalse) || isHandle(whenTrue.type().dtype))
        return select(condition, whenTrue, whenFalse);
    const int rank = whenTrue.type().shape.rank();
    const bool haveOneRank = rank >= 0 && rank == whenFalse.type().shape.rank();
    const Dims axes = differingAxes(whenTrue, whenFalse);
    if (!haveOneRank || (axes.size() > 1 && idioms.canReshapeToEmpty(m_graph))) {
        const Value flat = stack({number(-1)});
        const Value elements =
            chooseAlong(0, condition, idioms.reshape(*this, whenTrue, flat), idioms.reshape(*this, whenFalse, flat));
        if (!haveOneRank)
            return idioms.reshape(*this, elements, chooseAlong(0, condition, shapeOf(whenTrue), shapeOf(whenFalse)));
        Values dims;
        for (int axis = 0; axis < rank; ++axis) {
            const Value dim = dimOf(whenTrue, axis);
            dims.push_back(std::ranges::count(axes, axis) > 0 ? select(condition, dim, dimOf(whenFalse, axis)) : dim);
        }
        return idioms.reshape(*this, elements, stack(dims));
    }
    // All of the differing axes but one are made equal, and cut back afterwards.
    Values lengths;
    for (const int64_t axis : std::span(axes).subspan(1)) {
        const Values dims = {dimOf(whenTrue, axis), dimOf(whenFalse, axis)};
        lengths.push_back(select(condition, dims[0], dims[1]));
        whenTrue = lengthened(whenTrue, axis, dims[1]);
        whenFalse = lengthened(whenFalse, axis, dims[0]);
    }
    Value chosen = chooseAlong(axes[0], condition, whenTrue, whenFalse);
    for (size_t i = 0; i < lengths.size(); ++i)
        chosen = slice(chosen, axes[i + 1], number(0), lengths[i]);
    return chosen;
}

} // namespace switchyard
