#include "core/passes/flatten/guards.h"

#include "core/analysis/node_analysis.h"
#include "core/ops/dialect.h"
#include "core/ops/signatures.h"
#include "core/support/ranges.h"
#include "core/tensor/cast.h"

#include <fmt/core.h>

#include <array>
#include <unordered_set>

namespace switchyard {
namespace {

using Kind = Hazard::Kind;

/// Stands among the tested symbols for the shape of a value whose rank is not known.
const std::string anyShape = "*";

const std::string needsSizes = "it needs sizes that only the condition ensures";

Size elementOf(Value vector, int index)
{
    const Sizes elements = sizesOf(vector).elements;
    return index >= 0 && index < std::ssize(elements) ? elements[index] : Size();
}

/// A test of larger tensors, or of floats that were never integers, is taken to be about their values.
bool mayHoldSizes(Value value)
{
    const ValueType &type = value.type();
    return hasSymbolicElements(type) || meaningOf(*value.node) == Meaning::ShapeOf
           || (meaningOf(*value.node) == Meaning::Cast && hasSymbolicElements(value.node->inputs[0].type()))
           || type.shape.rank() == 0 || (!isFloat(type.dtype) && !type.shape.hasRank());
}

/// The other symbols stand for elements.
bool isDimension(const Symbol *symbol)
{
    return symbol->range.lowest >= 0;
}

bool isProven(const Demands::OfSizes &demand)
{
    return isAtMost(demand.lesser, demand.greater) && (!demand.mustBeEqual || isAtMost(demand.greater, demand.lesser));
}

/// Whether the op only copies or computes with the elements of this input, whatever they are.
bool isData(const Node &node, int input)
{
    const Op &op = opOf(node);
    if (op.copiesFrom)
        return op.copiesFrom->holds(node, input);
    if (op.role != Role::Plain || op.meaning == Meaning::ShapeOf || op.meaning == Meaning::Assert
        || (op.meaning != Meaning::None && op.meaning <= Meaning::Concat))
        return true;
    return input == 0 && node.inputs[0].type().dtype != DType::String && !op.isRandom;
}

/// For an op that the dialect has no entry for: whether it fails on no shapes but those that it demands otherwise.
bool takesAnyShape(const Node &node)
{
    const Op &op = opOf(node);
    if (op.role != Role::Plain || (op.meaning != Meaning::None && op.meaning != Meaning::BatchNorm))
        return true;
    // What has one input and gives its shape back works element by element, or row by row. A pool may too,
    // but it has a rule of its own for sizes.
    return node.inputs.size() == 1 && node.outputCount() == 1 && !op.inferSizes
           && Emitter::haveOneShape(node.inputs[0], node.output());
}

/// Whether a dimension changes from one trip to the next. All symbols are given one value, so that two which merely
/// could not be proved equal are trusted.
bool drifts(const Size &before, const Size &now)
{
    if (before == now || before.number() || now.number())
        return false;
    return std::ranges::any_of(std::array<int64_t, 4>{1, 2, 7, 64}, [&](int64_t probe) {
        const auto valueOf = [probe](const Symbol &) { return Size(probe); };
        const std::optional<int64_t> first = before.substituted(valueOf).number();
        const std::optional<int64_t> second = now.substituted(valueOf).number();
        return first && second && first != second;
    });
}

bool isGuarded(const Hazards &hazards, int input)
{
    return std::ranges::any_of(hazards, [input](const Hazard &hazard) {
        const bool coversNext = hazard.kind == Kind::Span || hazard.kind == Kind::Window;
        return hazard.input == input || (coversNext && hazard.input + 1 == input);
    });
}

} // namespace

std::vector<std::string> BranchGuards::enterBranch(Value condition)
{
    std::vector<std::string> tested;
    const auto note = [&tested](const Sizes &sizes) {
        for (const Size &size : sizes) {
            for (const Symbol *symbol : size.symbols())
                tested.push_back(symbol->name);
        }
    };
    // The conditions of a loop's trips form a long chain, whose start the branches around this one have seen.
    constexpr size_t maxNodesVisited = 64;
    std::unordered_set<const Node *> seen;
    Values queue = {condition};
    for (size_t next = 0; next < queue.size() && seen.size() < maxNodesVisited; ++next) {
        const Value value = queue[next];
        if (!value || !(mayHoldSizes(value) || followsFromShapes(value)) || m_emit.knownValue(value)
            || !seen.insert(value.node).second)
            continue;
        const Sizes elements = sizesOf(value).elements;
        note(elements);
        const auto isExplained = [](const Size &size) {
            const auto isSource = [](const Symbol *one) {
                return one->kind != Symbol::Kind::Inner || isDimension(one);
            };
            return size.isKnown() && std::ranges::all_of(size.symbols(), isSource);
        };
        if (!elements.empty() && std::ranges::all_of(elements, isExplained))
            continue;
        for (const Value &input : value.node->inputs) {
            if (meaningOf(*value.node) != Meaning::ShapeOf)
                queue.push_back(input);
            else if (!input.type().shape.hasRank())
                tested.push_back(anyShape);
        }
    }
    for (const std::string &name : tested)
        ++m_tested[name];
    return tested;
}

void BranchGuards::leaveBranch(const std::vector<std::string> &tested)
{
    for (const std::string &name : tested) {
        if (--m_tested[name] == 0)
            m_tested.erase(name);
    }
}

bool BranchGuards::isUnsteady(const Size &size) const
{
    return std::ranges::any_of(size.symbols(), [this](const Symbol *one) { return m_unsteady.contains(one->name); });
}

bool BranchGuards::isSuspect(const Size &size) const
{
    return isUnsteady(size) || std::ranges::any_of(size.symbols(), [this](const Symbol *one) {
               return m_tested.contains(one->name) || m_ofData.contains(one->name) || m_drifting.contains(one->name);
           });
}

bool BranchGuards::hasSuspectInput(const Node &node) const
{
    return std::ranges::any_of(node.inputs, [this](Value input) {
        return input && std::ranges::any_of(sizesOf(input).dims, [this](const Size &dim) { return isSuspect(dim); });
    });
}

bool BranchGuards::hasUnsteadyShape(Value value) const
{
    return std::ranges::any_of(sizesOf(value).dims, [this](const Size &dim) { return isUnsteady(dim); });
}

void BranchGuards::noteChoice(Value chosen, Value first, Value second)
{
    if (!chosen.type().shape.hasRank() || Emitter::haveOneShape(first, second))
        return;
    // Dimensions that merely could not be proved equal are trusted.
    for (const int64_t axis : Emitter::differingAxes(first, second)) {
        const Size a = Emitter::sizeAlong(first, axis);
        const Size b = Emitter::sizeAlong(second, axis);
        if (const Size dim = Emitter::sizeAlong(chosen, axis); dim.symbol() && (isUnsteady(a) || isUnsteady(b)))
            m_unsteady.insert(dim.symbol()->name);
    }
}

/// Whether constants and shapes alone decide the value.
bool BranchGuards::followsFromShapes(Value value)
{
    for (std::vector<const Node *> pending = {value.node}; !pending.empty();) {
        const Node &node = *pending.back();
        const bool isSource = roleOf(node) == Role::Constant || meaningOf(node) == Meaning::ShapeOf
                              || (node.outputCount() == 1 && m_emit.knownValue(node.output()));
        bool follows =
            isSource
            || (!node.inputs.empty() && node.regions.empty() && !isStateful(node) && roleOf(node) != Role::Input);
        const size_t depth = pending.size();
        for (size_t i = 0; follows && !isSource && i < node.inputs.size() && pending.size() == depth; ++i) {
            if (const Node *source = node.inputs[i].node; source && m_followsFromShapes.contains(source))
                follows = m_followsFromShapes[source];
            else if (source)
                pending.push_back(source);
        }
        if (pending.size() == depth)
            m_followsFromShapes[takeLast(pending)] = follows;
    }
    return m_followsFromShapes[value.node];
}

/// `kept` says for each element whether it needs no guard. Those stay known, and so do the shapes that they give.
Value BranchGuards::guarded(Value value, std::span<const char> kept, const std::function<Value(Value)> &guard)
{
    const auto keptCount = std::ranges::count(kept, true);
    if (keptCount == 0)
        return guard(value);
    if (keptCount == std::ssize(kept))
        return value;
    Values rows(value.type().shape.dim(0));
    const size_t width = kept.size() / rows.size();
    for (size_t row = 0; row < rows.size(); ++row)
        rows[row] = guarded(m_emit.gather(value, m_emit.number(static_cast<int64_t>(row))),
                            kept.subspan(row * width, width), guard);
    return m_emit.stack(rows);
}

Value BranchGuards::replaced(Value value, int number, std::span<const char> kept)
{
    return guarded(value, kept, [&](Value part) {
        return m_emit.select(m_live, part, m_emit.constant(math::scalarOf(value.type().dtype, number)));
    });
}

/// An empty axis has no harmless index, so it gets a row of zeros.
void BranchGuards::requireRow(Value &data, int64_t axis, bool onlyIfDead)
{
    if (isHandle(data.type().dtype) || isAtMost(1, Emitter::sizeAlong(data, axis)))
        return;
    const Value one = m_emit.number(1);
    data = m_emit.lengthened(data, axis, onlyIfDead ? m_emit.select(m_live, m_emit.number(0), one) : one);
}

void BranchGuards::guardIndex(Value &data, Value &index, const Hazard &hazard)
{
    requireRow(data, hazard.axis, hazard.writes);
    const Size dim = larger(Emitter::sizeAlong(data, hazard.axis), 1);
    const auto isInside = [&](const Size &place) {
        return place == 0 || (isAtMost(hazard.wraps ? 0 - dim : Size(0), place) && isAtMost(place + 1, dim));
    };
    const Tensor *known = m_emit.knownValue(index);
    const Sizes places = known ? elementsOf(*known) : sizesOf(index).elements;
    if (hazard.element >= 0 && hazard.element < std::ssize(places)) {
        std::vector<char> kept(places.size(), true);
        kept[hazard.element] = isInside(places[hazard.element]) ? 1 : 0;
        index = replaced(index, 0, kept);
    } else if ((!known && places.empty()) || !std::ranges::all_of(places, isInside)) {
        index = replaced(index, 0);
    }
}

void BranchGuards::guardSpan(Value &data, Value &starts, Value &lengths)
{
    const Sizes firsts = sizesOf(starts).elements;
    const Sizes counts = sizesOf(lengths).elements;
    std::vector<char> keptStarts(firsts.size() == counts.size() ? firsts.size() : 0);
    std::vector<char> keptLengths(keptStarts.size());
    for (int axis = 0; axis < std::ssize(keptStarts); ++axis) {
        const Size count = counts[axis] == -1 ? 0 : counts[axis];
        if (count.number() > 0)
            data = m_emit.lengthened(data, axis, m_emit.number(*count.number()));
        const Size dim = Emitter::sizeAlong(data, axis);
        const bool isWithin = isAtMost(0, firsts[axis]) && isAtMost(firsts[axis] + count, dim);
        keptLengths[axis] = count.number() >= 0 || (isAtMost(0, count) && isAtMost(count, dim)) ? 1 : 0;
        keptStarts[axis] = firsts[axis] == 0 || isWithin ? 1 : 0;
    }
    starts = replaced(starts, 0, keptStarts);
    lengths = replaced(lengths, 0, keptLengths);
}

/// A range that shapes decide is left as it is wherever it works, since the nodes after it expect that length.
void BranchGuards::guardLimit(Value start, Value &limit, Value step, bool mayPrecede)
{
    if (!followsFromShapes(limit) || !followsFromShapes(start) || !followsFromShapes(step)) {
        limit = m_emit.select(m_live, limit, m_emit.apply(Meaning::Add, {start, step}));
    } else if (!mayPrecede && !isAtMost(0, (Emitter::sizeIn(limit) - Emitter::sizeIn(start)) * Emitter::sizeIn(step))) {
        const Value length = m_emit.apply(Meaning::Multiply, {m_emit.apply(Meaning::Subtract, {limit, start}), step});
        limit = m_emit.select(m_emit.apply(Meaning::Less, {length, m_emit.zero(limit.type().dtype)}), start, limit);
    }
}

/// The harmless size is 1, since that broadcasts. One that shapes decide is only kept from falling below 0.
Value BranchGuards::safeSize(Value sizes, Value live)
{
    if (!(m_live = live))
        return sizes;
    const bool isOfShapes = followsFromShapes(sizes);
    const Sizes elements = sizesOf(sizes).elements;
    if (elements.empty() && isOfShapes)
        return sizes;
    const std::vector<char> kept = transformed(elements, [&](const Size &size) -> char {
        constexpr int64_t modest = 1024;
        const bool isBounded = isAtMost(size, modest) || isOfShapes || std::ranges::all_of(size.symbols(), isDimension);
        return (isAtMost(0, size) && isBounded) || (isOfShapes && size.symbol() && !isSuspect(size)) ? 1 : 0;
    });
    if (isOfShapes)
        return guarded(sizes, kept, [&](Value part) {
            const Value zero = m_emit.zero(sizes.type().dtype);
            const Value isValid = m_emit.negated(m_emit.apply(Meaning::Less, {part, zero}));
            return m_emit.idioms.select(m_emit, m_emit.apply(Meaning::Or, {live, isValid}), part, zero);
        });
    const Value safe = replaced(sizes, 1, kept);
    const Sizes found = sizesOf(safe).elements;
    for (size_t i = 0; i < std::min(kept.size(), found.size()); ++i) {
        if (!kept[i] && found[i].symbol())
            m_unsteady.insert(found[i].symbol()->name);
    }
    return safe;
}

Value BranchGuards::pick(Value x, Value index, Value live)
{
    if ((m_live = live))
        guardIndex(x, index, {Kind::Index});
    return m_emit.gather(x, index);
}

void BranchGuards::guardInput(Node &node, const Hazard &hazard)
{
    Value &input = node.inputs[hazard.input];
    Value &data = node.inputs[hazard.data];
    const Tensor *known = m_emit.knownValue(input);
    const auto isAlways = [known](auto test) {
        for (int64_t i = 0; known && i < known->size(); ++i) {
            if (!test(known->toDouble(i)))
                return false;
        }
        return known != nullptr;
    };
    switch (hazard.kind) {
    case Kind::Divisor:
        if (!isAlways([](double number) { return number != 0; }) && !isAtMost(1, Emitter::sizeIn(input)))
            input = replaced(input, 1);
        break;
    case Kind::Operand:
        if (meaningOf(node) != Meaning::Power || !isAlways([](double number) { return number >= 0; }))
            input = replaced(input, 0);
        break;
    case Kind::Index:
        guardIndex(data, input, hazard);
        break;
    case Kind::Coordinates:
        for (int64_t axis = 0; axis < (input.type().shape.rank() > 0 ? input.type().shape.dim(-1) : 0); ++axis)
            requireRow(data, hazard.axis + axis, hazard.writes);
        input = replaced(input, 0);
        break;
    case Kind::Span:
        guardSpan(data, input, node.inputs[hazard.input + 1]);
        break;
    case Kind::Size:
        input = safeSize(input, m_live);
        break;
    case Kind::Limit:
        guardLimit(node.inputs[hazard.input - 1], input, node.inputs[hazard.input + 1], hazard.mayPrecede);
        break;
    case Kind::NotEmpty:
        requireRow(input, hazard.axis, false);
        break;
    default:
        break;
    }
}

/// A window past the end is short, and what comes after it would fail on that. So it is lengthened with zeros.
void BranchGuards::mendWindows(Node &node, const Hazards &hazards)
{
    for (const Hazard &hazard : hazards) {
        if (hazard.kind != Kind::Window || roleOf(node) == Role::Identity)
            continue;
        const Size begin = elementOf(node.inputs[hazard.input], hazard.element);
        const Size end = elementOf(node.inputs[hazard.input + 1], hazard.element);
        const Size found = Emitter::sizeAlong(node.output(), hazard.axis);
        const int64_t length = (end - begin).number().value_or(0);
        constexpr int64_t maxLength = 1 << 20;
        if (length <= 0 || length > maxLength || found == length || isAtMost(begin, -1)
            || (node.trips.empty() && begin.number() && !isSuspect(found)))
            continue;
        // The node keeps its place for its users, and passes on what a copy of it gives.
        m_emit.region().nodes.pop_back();
        Node &window = m_emit.graph().copyNode(node);
        window.outputNames.clear();
        const Value wanted = m_emit.select(m_live, m_emit.number(0), m_emit.number(length));
        const Value mended = m_emit.lengthened(m_emit.add(window), hazard.axis, wanted);
        Emitter::declareSize(mended, hazard.axis,
                             Size(Symbol{.name = fmt::format("window {}", node.id), .range = {.lowest = 0}}));
        m_emit.graph().dialect->setOp(m_emit.graph(), node, Role::Identity);
        node.attributes = {};
        node.inputs = {mended};
        if (node.signature)
            applySignature(node);
        m_emit.adopt(node);
    }
}

std::string BranchGuards::whyInputsMayFail(const Node &node, const std::optional<Hazards> &hazards)
{
    const auto has = [&](Kind kind) { return hazards && std::ranges::count(*hazards, kind, &Hazard::kind) > 0; };
    for (int index = 0; index < std::ssize(node.inputs); ++index) {
        const Value input = node.inputs[index];
        if (!input || m_emit.knownValue(input))
            continue;
        if (!input.type().shape.hasRank() && m_tested.contains(anyShape) && meaningOf(node) != Meaning::ShapeOf)
            return "the condition tests a shape whose rank is not known";
        const DType dtype = input.type().dtype;
        const bool isTrusted = hazards && (!has(Kind::Dimensions) || isGuarded(*hazards, index));
        const bool mayFail = has(Kind::Unavoidable)
                             || ((isInteger(dtype) || dtype == DType::String) && !isTrusted && !isData(node, index));
        const Sizes elements = mayFail ? sizesOf(input).elements : Sizes();
        const auto isSuspectSize = [this](const Size &size) { return isSuspect(size); };
        if (mayFail && (!followsFromShapes(input) || std::ranges::any_of(elements, isSuspectSize)))
            return "no harmless value is known for its input";
    }
    return {};
}

/// The symbols that the analysis makes up for a node's dimensions are as doubtful as what they come from.
void BranchGuards::noteUnsteadySizes(const Node &node, const Hazards &hazards)
{
    const std::string prefix = fmt::format("{}:", node.id);
    std::vector<std::string> own;
    for (int index = 0; index < node.outputCount(); ++index) {
        for (const Size &dim : sizesOf(node.output(index)).dims) {
            if (dim.symbol() && dim.symbol()->name.starts_with(prefix))
                own.push_back(dim.symbol()->name);
            for (const Symbol *one : m_live ? std::vector<const Symbol *>() : dim.symbols()) {
                if (one->kind == Symbol::Kind::Inner && !isDimension(one))
                    own.push_back(one->name);
            }
        }
    }
    for (size_t index = 0; !own.empty() && !node.trips.empty() && index < node.inputs.size(); ++index) {
        for (const Size &dim : node.inputs[index] ? sizesOf(node.inputs[index]).dims : Sizes()) {
            for (const Symbol *parent : dim.symbols()) {
                for (const std::string &name : own)
                    m_parents[name].insert(parent->name);
            }
        }
    }
    for (int index = 0; !own.empty() && index < std::ssize(node.inputs); ++index) {
        const Value input = node.inputs[index];
        if (!input)
            continue;
        const bool onlyPicks = std::ranges::any_of(hazards, [index](const Hazard &hazard) {
            const bool picks = hazard.kind == Kind::Index && hazard.element < 0;
            return hazard.input == index && (picks || hazard.kind == Kind::Coordinates || hazard.kind == Kind::Divisor);
        });
        const bool maySize =
            opOf(node).isSizedByValues || (isInteger(input.type().dtype) && !isData(node, index) && !onlyPicks);
        if ((maySize && !followsFromShapes(input)) || hasUnsteadyShape(input))
            return (m_live ? m_unsteady : m_ofData).insert(own.begin(), own.end());
        for (const Size &dim : sizesOf(input).dims) {
            if (std::ranges::any_of(dim.symbols(), [this](const Symbol *one) { return m_ofData.contains(one->name); }))
                m_ofData.insert(own.begin(), own.end());
        }
    }
}

bool BranchGuards::descendsFrom(const Size &size, const Size &earlier) const
{
    const auto namesIn = [](const Size &dim) { return transformed(dim.symbols(), &Symbol::name); };
    const std::vector<std::string> wanted = namesIn(earlier);
    std::vector<std::string> queue = namesIn(size);
    constexpr size_t maxSymbolsVisited = 256;
    for (size_t next = 0; next < std::min(queue.size(), maxSymbolsVisited); ++next) {
        for (const std::string &parent : valueOr(m_parents, queue[next], {})) {
            if (std::ranges::count(wanted, parent) > 0)
                return true;
            if (std::ranges::count(queue, parent) == 0)
                queue.push_back(parent);
        }
    }
    return false;
}

/// A size that suits the trips that happen need not suit the next one, if each trip shrinks it or moves a window on.
void BranchGuards::noteDrift(const Node &node, const Hazards &hazards)
{
    m_drifting.clear();
    if (node.trips.empty() || node.origins.empty() || node.inputs.empty())
        return;
    const std::string source = fmt::format("{} {}", node.origins[0], node.op.name());
    std::string copy = source;
    for (const UnrolledTrip &trip : node.trips)
        copy += fmt::format(" {}/{}", trip.loop, trip.iteration);
    std::vector<Sizes> &last = m_dimsInLastTrip[fmt::format("{} {}", source, m_countInTrip[copy]++)];
    last.resize(node.inputs.size());
    // What a pool or a convolution leaves of an axis has no formula, so it is enough that it comes round again.
    const bool changesAxes = std::ranges::count(hazards, Kind::Dimensions, &Hazard::kind) > 0;
    for (size_t index = 0; index < last.size(); ++index) {
        Sizes dims = node.inputs[index] ? sizesOf(node.inputs[index]).dims : Sizes();
        for (size_t axis = 0; m_live && axis < std::min(dims.size(), last[index].size()); ++axis) {
            const Size &before = last[index][axis];
            if (!drifts(before, dims[axis])
                && !(changesAxes && before != dims[axis] && descendsFrom(dims[axis], before)))
                continue;
            for (const Symbol *one : dims[axis].symbols())
                m_drifting.insert(one->name);
        }
        last[index] = std::move(dims);
    }
}

/// Is asked before the guards go in, which hide what the sizes were.
bool BranchGuards::needsSuspectSize(const Node &node, const Hazard &hazard, const Hazards &hazards)
{
    const Value input = node.inputs[hazard.input];
    if (hazard.kind == Kind::Extent)
        return isSuspect(Emitter::sizeAlong(input, hazard.axis));
    if (hazard.kind != Kind::Positive && hazard.kind != Kind::Broadcast)
        return false;
    const Sizes wanted = hazard.element < 0 ? sizesOf(input).elements : Sizes{elementOf(input, hazard.element)};
    const bool isGuardedSize = std::ranges::count(hazards, Kind::Size, &Hazard::kind) > 0;
    // The guard of a size makes 1 of one that the data decides, and 1 suits both kinds.
    const auto staysSuspect = [&](const Size &size) {
        return isSuspect(size) && (!isGuardedSize || followsFromShapes(input) || isAtMost(0, size));
    };
    if (hazard.kind == Kind::Positive)
        return std::ranges::any_of(wanted, [&](const Size &size) { return staysSuspect(size) && !isAtMost(1, size); });
    const Sizes dims = sizesOf(node.inputs[hazard.input - 1]).dims;
    const bool isOneWay = std::ranges::count(hazards, Kind::Target, &Hazard::kind) > 0;
    for (size_t fromEnd = 1; fromEnd <= dims.size() && (wanted.empty() || fromEnd <= wanted.size()); ++fromEnd) {
        const Size &dim = dims[dims.size() - fromEnd];
        const Size size = wanted.empty() ? Size() : wanted[wanted.size() - fromEnd];
        if (dim != 1 && dim != size && (isOneWay || size != 1) && (isSuspect(dim) || staysSuspect(size)))
            return true;
    }
    return false;
}

std::string BranchGuards::whyShapesMayFail(Node &node, const Hazards &hazards,
                                           std::span<const Demands::OfSizes> demands)
{
    const bool isIndexed = std::ranges::any_of(
        hazards, [](const Hazard &hazard) { return hazard.kind == Kind::Index || hazard.kind == Kind::Span; });
    for (const Demands::OfSizes &demand : demands) {
        if (!isIndexed && !isProven(demand) && (isSuspect(demand.lesser) || isSuspect(demand.greater)))
            return needsSizes;
    }
    if (node.outputs.empty())
        return {};
    const Sizes given = sizesOf(node.output()).dims;
    const auto isChanged = [&](const Size &dim) { return isSuspect(dim) && std::ranges::count(given, dim) == 0; };
    for (const Hazard &hazard : hazards) {
        const Value input = node.inputs[hazard.input];
        if (hazard.kind == Kind::Dimensions && std::ranges::any_of(sizesOf(input).dims, isChanged))
            return needsSizes;
        if (hazard.kind == Kind::Target && !followsFromShapes(input)
            && productOf(sizesOf(input).elements) != productOf(sizesOf(node.inputs[hazard.input - 1]).dims))
            return needsSizes;
    }
    const auto &rule = opOf(node).infer;
    if (rule && !node.outputs[0].shape.hasRank() && !applyRule(rule, node, m_emit.facts()))
        return "it cannot work on the shapes of its inputs";
    return {};
}

std::string BranchGuards::append(Node &node, Value live)
{
    m_live = live;
    std::optional<Hazards> hazards = m_emit.idioms.hazardsOf(node);
    if (hazards)
        std::erase_if(*hazards, [&node](const Hazard &hazard) {
            return hazard.input >= std::ssize(node.inputs) || !node.inputs[hazard.input];
        });
    const Hazards found = hazards.value_or(Hazards());
    noteDrift(node, found);
    if (!live) {
        m_emit.adopt(node);
        noteUnsteadySizes(node, found);
        return {};
    }
    const std::string ofInputs = whyInputsMayFail(node, hazards);
    const bool isUnsuited =
        std::ranges::any_of(found, [&](const Hazard &hazard) { return needsSuspectSize(node, hazard, found); });
    for (const Hazard &hazard : found)
        guardInput(node, hazard);
    if (meaningOf(node) == Meaning::Assert)
        node.inputs[0] = m_emit.select(live, node.inputs[0], m_emit.truth(true));
    std::string ofShapes = whyShapesMayFail(node, found, m_emit.adopt(node));
    if (isUnsuited || (!hazards && hasSuspectInput(node) && !takesAnyShape(node)))
        ofShapes = needsSizes;
    m_drifting.clear();
    noteUnsteadySizes(node, found);
    mendWindows(node, found);
    return ofInputs.empty() ? ofShapes : ofInputs;
}

} // namespace switchyard
