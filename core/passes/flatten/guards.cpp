#include "core/passes/flatten/guards.h"

#include "core/ops/dialect.h"
#include "core/ops/signatures.h"
#include "core/support/ranges.h"
#include "core/tensor/cast.h"

#include <fmt/format.h>

namespace switchyard {
namespace {

using Kind = Hazard::Kind;

Size elementOf(Value vector, int index)
{
    const Sizes elements = sizesOf(vector).elements;
    return index >= 0 && index < std::ssize(elements) ? elements[index] : Size();
}

/// The other symbols stand for elements.
bool isDimension(const Symbol *symbol)
{
    return symbol->range.lowest >= 0;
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

bool has(const Hazards &hazards, Kind kind)
{
    return std::ranges::count(hazards, kind, &Hazard::kind) > 0;
}

bool isOfElements(const Hazard &hazard)
{
    return hazard.kind == Kind::Divisor || hazard.kind == Kind::Operand;
}

bool isGuarded(const Hazards &hazards, int input)
{
    return std::ranges::any_of(hazards, [input](const Hazard &hazard) {
        const bool coversNext = hazard.kind == Kind::Span || hazard.kind == Kind::Window;
        return (hazard.input == input && hazard.kind != Kind::Extents) || (coversNext && hazard.input + 1 == input);
    });
}

/// An op of which nothing is known may fail on anything.
Hazards hazardsOf(const Node &node, const Idioms &idioms)
{
    std::optional<Hazards> hazards = idioms.hazardsOf(node);
    const Meaning meaning = meaningOf(node);
    const bool computesAxes =
        meaning == Meaning::Reduce && node.inputs.size() > 1 && node.inputs[1] && !constantOf(*node.inputs[1].node);
    if (!hazards
        && (roleOf(node) != Role::Plain || (meaning != Meaning::None && meaning <= Meaning::Assert && !computesAxes)))
        return {};
    if (!hazards)
        hazards = {{Kind::Unavoidable}};
    std::erase_if(*hazards, [&node](const Hazard &hazard) {
        return hazard.input >= std::ssize(node.inputs) || !node.inputs[hazard.input];
    });
    return *hazards;
}

bool isFixed(const Emitter &emit, Value input)
{
    return !input || emit.knownValue(input) || isHandle(input.type().dtype) || input.type().dtype == DType::Unknown;
}

/// Whether the op may fail on the values of an input that no guard replaces.
bool mayFailOnValues(const Emitter &emit, const Node &node, const Hazards &hazards)
{
    const bool needsSizes = has(hazards, Kind::Dimensions) || has(hazards, Kind::Extents);
    for (int index = 0; needsSizes && index < std::ssize(node.inputs); ++index) {
        const Value input = node.inputs[index];
        if (!isFixed(emit, input) && isInteger(input.type().dtype) && !isData(node, index)
            && !isGuarded(hazards, index))
            return true;
    }
    return has(hazards, Kind::Unavoidable);
}

std::vector<Freedom> freedomsOf(const Emitter &emit, const Node &node, const Hazards &hazards)
{
    std::vector<Freedom> freedoms;
    for (int index = 0; index < std::ssize(node.inputs); ++index) {
        const Value input = node.inputs[index];
        const bool steers = input && isInteger(input.type().dtype) && !isData(node, index);
        freedoms.push_back(isFixed(emit, input)              ? Freedom::None
                           : steers                          ? Freedom::Sizes
                           : has(hazards, Kind::Unavoidable) ? Freedom::Filler
                                                             : Freedom::Shape);
    }
    return freedoms;
}

/// For an input that steers the op. One that has an element for each axis, say, must have just so many.
bool takesAnyCount(const Node &node, int input, const Hazards &hazards)
{
    const Shape &shape = node.inputs[input].type().shape;
    return shape.isFullyKnown() || std::ranges::any_of(hazards, [&](const Hazard &hazard) {
               return hazard.input == input
                      && ((hazard.kind == Kind::Index && hazard.element < 0)
                          || (hazard.kind == Kind::Operand && (shape.hasRank() || opOf(node).meaning != Meaning::None))
                          || (hazard.kind == Kind::Coordinates && shape.rank() > 0 && shape.dim(-1) >= 0));
           });
}

bool isOpen(const Size &size)
{
    return !size.number();
}

/// Whether the op needs something of a size that is left open, in a way that its type rule may not tell.
bool needsOpenSize(const Node &node, const Hazard &hazard, const Hazards &hazards, const IdleSizes &idle)
{
    const Value input = node.inputs[hazard.input];
    const auto [dims, elements] = sizesOf(input);
    const auto idleOf = [&idle](const Size &size) { return whenIdle(size, idle); };
    switch (hazard.kind) {
    case Kind::Extent:
        return isOpen(Emitter::sizeAlong(input, hazard.axis));
    case Kind::Extents:
        return !input.type().shape.hasRank()
               || std::any_of(dims.begin() + std::min(hazard.axis, std::ssize(dims)), dims.end(),
                              [](const Size &dim) { return isOpen(dim) || dim == 0; });
    case Kind::Dimensions: {
        const Sizes given = node.outputs.empty() ? Sizes() : sizesOf(node.output()).dims;
        const bool isAllIdle = std::ranges::none_of(transformed(dims, idleOf), isOpen);
        return !input.type().shape.hasRank() || std::ranges::count(given, 0) > std::ranges::count(dims, 0)
               || std::ranges::any_of(dims, [&](const Size &dim) {
                      return isOpen(isAllIdle ? dim : idleOf(dim))
                             && std::ranges::count(given, dim) < std::ranges::count(dims, dim);
                  });
    }
    case Kind::Positive: {
        const Sizes wanted = hazard.element < 0 ? elements : Sizes{elementOf(input, hazard.element)};
        return wanted.empty()
               || !std::ranges::all_of(wanted, [&](const Size &size) { return isAtMost(1, idleOf(size)); });
    }
    case Kind::Target: {
        const auto isOfDimensions = [&](const Size &size) {
            const Size rest = idleOf(size);
            return rest.isKnown() && std::ranges::all_of(rest.symbols(), isDimension);
        };
        return elements.empty() ? input.type().shape != Shape(Dims{0}) : !std::ranges::all_of(elements, isOfDimensions);
    }
    case Kind::Broadcast: {
        const Sizes own = sizesOf(node.inputs[hazard.input - 1]).dims;
        for (size_t fromEnd = 1; fromEnd <= own.size() && (elements.empty() || fromEnd <= elements.size()); ++fromEnd) {
            const Size dim = idleOf(own[own.size() - fromEnd]);
            const Size size = elements.empty() ? Size() : idleOf(elements[elements.size() - fromEnd]);
            if (dim != 1 && dim != size && (has(hazards, Kind::Target) || size != 1))
                return true;
        }
        return !node.inputs[hazard.input - 1].type().shape.hasRank();
    }
    default:
        return false;
    }
}

} // namespace

bool BranchGuards::isUnsteady(const Size &size) const
{
    return std::ranges::any_of(size.symbols(), [this](const Symbol *one) { return m_unsteady.contains(one->name); });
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
        const Size dim = Emitter::sizeAlong(chosen, axis);
        for (const Symbol *one : isUnsteady(a) || isUnsteady(b) ? dim.symbols() : std::vector<const Symbol *>()) {
            if (one->kind == Symbol::Kind::Inner)
                m_unsteady.insert(one->name);
        }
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
    if (meaningOf(*sizes.node) == Meaning::ShapeOf)
        return sizes;
    const std::vector<char> kept = transformed(elements, [&](const Size &size) -> char {
        constexpr int64_t modest = 1024;
        const bool isBounded = isAtMost(size, modest) || isOfShapes || std::ranges::all_of(size.symbols(), isDimension);
        return isAtMost(0, size) && isBounded ? 1 : 0;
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
        if (!kept[i] && found[i].symbol() && !isDimension(found[i].symbol())) {
            m_unsteady.insert(found[i].symbol()->name);
            idleSizes()[found[i].symbol()->name] = 1;
        }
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
        // The lowest integer overflows if it is divided by -1.
        if (!isAlways([](double number) { return number != 0 && number != -1; })
            && !isAtMost(1, Emitter::sizeIn(input)))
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
            || (node.trips.empty() && begin.number() && (found.number() || m_usesStandIns)))
            continue;
        // The node keeps its place for its users, and passes on what a copy of it gives.
        m_emit.region().nodes.pop_back();
        Node &window = m_emit.graph().copyNode(node);
        window.outputNames.clear();
        const Value wanted = m_emit.select(m_live, m_emit.number(0), m_emit.number(length));
        const Value mended = m_emit.lengthened(m_emit.add(window), hazard.axis, wanted);
        const Symbol symbol = {.name = fmt::format("window {} {}", node.id, hazard.axis), .range = {.lowest = 0}};
        Emitter::declareSize(mended, hazard.axis, Size(symbol));
        idleSizes()[symbol.name] = length;
        m_emit.graph().dialect->setOp(m_emit.graph(), node, Role::Identity);
        node.attributes = {};
        node.inputs = {mended};
        if (node.signature)
            applySignature(node);
        m_emit.adopt(node);
    }
}

/// The symbols that the analysis makes up for a node's dimensions are as unsteady as what they come from.
void BranchGuards::noteUnsteadySizes(const Node &node, const Hazards &hazards)
{
    const std::string prefix = fmt::format("{}:", node.id);
    std::vector<std::string> own;
    for (int index = 0; index < node.outputCount(); ++index) {
        for (const Size &dim : sizesOf(node.output(index)).dims) {
            if (dim.symbol() && dim.symbol()->name.starts_with(prefix))
                own.push_back(dim.symbol()->name);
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
            return m_unsteady.insert(own.begin(), own.end());
    }
}

bool BranchGuards::mayFailOnSizes(const Node &node, const Hazards &hazards, std::span<const Demands::OfSizes> demands)
{
    const IdleSizes &idle = idleSizes();
    if (std::ranges::any_of(hazards, [&](const Hazard &hazard) { return needsOpenSize(node, hazard, hazards, idle); }))
        return true;
    const auto isUnproven = [&idle](const Demands::OfSizes &demand) {
        const Size lesser = whenIdle(demand.lesser, idle);
        const Size greater = whenIdle(demand.greater, idle);
        return !isAtMost(lesser, greater) || (demand.mustBeEqual && !isAtMost(greater, lesser));
    };
    // The guards of these kinds meet what the op demands, in ways that the analysis cannot follow.
    const bool isIndexed = has(hazards, Kind::Index) || has(hazards, Kind::Coordinates) || has(hazards, Kind::Span);
    const bool isSized =
        isIndexed || has(hazards, Kind::Limit) || has(hazards, Kind::Size) || has(hazards, Kind::Operand);
    if (!isIndexed && std::ranges::any_of(demands, isUnproven))
        return true;
    std::vector<Freedom> freedoms = freedomsOf(m_emit, node, hazards);
    for (int index = 0; index < std::ssize(freedoms); ++index) {
        if (freedoms[index] == Freedom::Sizes && !takesAnyCount(node, index, hazards))
            return true;
    }
    if (isSized)
        std::ranges::replace(freedoms, Freedom::Sizes, Freedom::Shape);
    return !Rehearsal(m_emit, node, std::move(freedoms), idle).takesOddSizes();
}

Value BranchGuards::withStandIn(Value input, Freedom freedom, const StandIns::Input &standIn)
{
    const auto areIdleAs = [this](const Sizes &sizes, const Dims &numbers) {
        return std::ranges::equal(sizes, numbers,
                                  [this](const Size &size, int64_t one) { return whenIdle(size, idleSizes()) == one; });
    };
    const auto [dims, elements] = sizesOf(input);
    const bool spellsSizes = freedom == Freedom::Sizes && !elements.empty() && standIn.elements.dims() == standIn.dims;
    if (input.type().shape.hasRank() && areIdleAs(dims, standIn.dims)) {
        if (freedom == Freedom::Shape || (spellsSizes && areIdleAs(elements, standIn.elements.toInts())))
            return input;
        return m_emit.select(m_live, input, m_emit.constant(standIn.elements));
    }
    const Value shape =
        m_emit.constant(Tensor::ofInts(m_emit.idioms.indexType(), {std::ssize(standIn.dims)}, standIn.dims));
    const Value chosen =
        m_emit.choose(m_live, input, m_emit.idioms.fill(m_emit, shape, m_emit.constant(standIn.elements)));
    for (int axis = 0; axis < std::ssize(dims); ++axis) {
        // Sizes that were equal stay so.
        const std::string own = dims[axis].isKnown() ? dims[axis].key() : fmt::format("{}.{}", keyOf(chosen), axis);
        const Symbol symbol = {.name = fmt::format("{} if {} else {}", own, keyOf(m_live), standIn.dims[axis]),
                               .range = {.lowest = 0}};
        Emitter::declareSize(chosen, axis, dims[axis].number() ? dims[axis] : Size(symbol));
        idleSizes()[symbol.name] = standIn.dims[axis];
        m_unsteady.insert(symbol.name);
    }
    return chosen;
}

/// The node is the last of its region. Returns whether it found any.
bool BranchGuards::giveStandIns(Node &node, const Hazards &hazards)
{
    const std::vector<Freedom> freedoms = freedomsOf(m_emit, node, hazards);
    int64_t least = 1;
    for (const Hazard &hazard : hazards)
        least = std::max(least, hazard.least);
    const std::optional<StandIns> found = Rehearsal(m_emit, node, freedoms, idleSizes()).findStandIns(least);
    if (!found)
        return false;
    m_emit.region().nodes.pop_back();
    for (size_t index = 0; index < freedoms.size(); ++index) {
        if (freedoms[index] != Freedom::None)
            node.inputs[index] = withStandIn(node.inputs[index], freedoms[index], found->inputs[index]);
    }
    m_emit.adopt(node);
    const std::string prefix = fmt::format("{}:", node.id);
    for (int index = 0; index < node.outputCount(); ++index) {
        const Sizes dims = sizesOf(node.output(index)).dims;
        const Dims &numbers = found->outputs[index].dims();
        for (size_t axis = 0; axis < dims.size() && dims.size() == numbers.size(); ++axis) {
            if (const Symbol *own = dims[axis].symbol(); own && own->name.starts_with(prefix) && numbers[axis] >= 0)
                idleSizes()[own->name] = numbers[axis];
        }
    }
    return true;
}

std::string BranchGuards::append(Node &node, Value live)
{
    if (!(m_live = live)) {
        m_emit.adopt(node);
        return {};
    }
    Hazards hazards = hazardsOf(node, m_emit.idioms);
    // A guard could itself fail on an odd rank, so stand-ins do its work, unless it is for the elements of the data.
    const bool lacksRank = m_usesStandIns
                           && std::ranges::any_of(hazards, [](const Hazard &one) { return !isOfElements(one); })
                           && std::ranges::any_of(node.inputs, [this](Value input) {
                                  return !isFixed(m_emit, input) && !input.type().shape.hasRank();
                              });
    if (lacksRank && has(hazards, Kind::Limit))
        hazards = {{Kind::Unavoidable}};
    const bool mayFail = lacksRank || mayFailOnValues(m_emit, node, hazards);
    for (const Hazard &hazard : hazards) {
        if (!lacksRank || isOfElements(hazard))
            guardInput(node, hazard);
    }
    if (meaningOf(node) == Meaning::Assert)
        node.inputs[0] = m_emit.select(live, node.inputs[0], m_emit.truth(true));
    const std::vector<Demands::OfSizes> demands = m_emit.adopt(node);
    if (m_usesStandIns && roleOf(node) == Role::Plain && (mayFail || mayFailOnSizes(node, hazards, demands))) {
        if (lacksRank && std::ranges::any_of(hazards, &Hazard::writes))
            return "the ranks of its inputs are not known";
        if (has(hazards, Kind::Unavoidable) && (!opOf(node).evaluate || isStateful(node)))
            return "it is not known which inputs it takes";
        if (!giveStandIns(node, hazards))
            return "no harmless input is known for it";
    }
    noteUnsteadySizes(node, hazards);
    mendWindows(node, hazards);
    return {};
}

} // namespace switchyard
