#include "core/passes/flatten/lists.h"

#include "core/graph/walk.h"
#include "core/passes/simplify/assume_bounds.h"
#include "core/support/ranges.h"

namespace switchyard {
namespace {

using Access = ListAccess::Kind;

/// A longer list is never taken apart into its items.
constexpr int64_t maxSlots = 1 << 16;

[[noreturn]] void failOnLength()
{
    throw Error("the length of its list is not known",
                Remedy("Give the shapes of the model's inputs with {}.", Setting::Shape));
}

[[noreturn]] void failOnShapes()
{
    throw Error("the items of its list are not known to have one shape",
                Remedy("Give the shapes of the model's inputs with {}.", Setting::Shape));
}

int64_t wholeBound(double bound)
{
    return static_cast<int64_t>(std::clamp<double>(bound, 0, ListValue::unbounded));
}

/// A loop of no trips stacks its rows with 0 for each size that is not fixed, so those sizes are taken from `others`.
Value joinableWith(Emitter &emit, Value rows, Value others)
{
    const Shape shape = rows.type().shape;
    if (shape.rank() < 2 || shape.rank() != others.type().shape.rank() || shape.dim(0) > 0
        || std::count(shape.dims().begin() + 1, shape.dims().end(), unknownDim) == 0)
        return rows;
    Values dims = {emit.dimOf(rows, 0)};
    for (int axis = 1; axis < shape.rank(); ++axis) {
        const Value own = emit.dimOf(rows, axis);
        dims.push_back(shape.dim(axis) == unknownDim ? emit.larger(own, emit.dimOf(others, axis)) : own);
    }
    return emit.idioms.reshape(emit, rows, emit.stack(dims));
}

} // namespace

void ListSlots::set(int64_t index, Value item)
{
    if (!m_storage)
        m_storage = std::make_shared<Values>();
    else if (m_storage.use_count() > 1 && (index < m_size || std::ssize(*m_storage) > m_size))
        m_storage = std::make_shared<Values>(m_storage->begin(), m_storage->begin() + m_size);
    m_storage->resize(m_size);
    m_size = std::max(m_size, index + 1);
    m_storage->resize(m_size);
    (*m_storage)[index] = item;
}

Value ListSlots::example() const
{
    for (int64_t index = 0; index < m_size; ++index) {
        if ((*this)[index])
            return (*this)[index];
    }
    return {};
}

Value ListRewriter::lengthOf(const ListValue &list)
{
    return list.hasKnownLength() ? m_emit.number(list.least) : list.rows ? m_emit.dimOf(list.rows, 0) : list.length;
}

void ListRewriter::setLength(ListValue &list, Value length, int64_t least, int64_t most)
{
    const Size size = Emitter::sizeIn(length);
    const Interval range = size.isKnown() ? size.range() : Interval();
    list.length = length;
    list.most = std::min(wholeBound(static_cast<double>(most)), wholeBound(range.highest));
    list.least = std::min(std::max(least, wholeBound(range.lowest)), list.most);
}

void ListRewriter::setRows(ListValue &list, Value rows)
{
    list.rows = rows;
    list.slots = {};
    setLength(list, m_emit.dimOf(rows, 0), 0, ListValue::unbounded);
}

/// Takes the rows apart, if it is known how many there are.
void ListRewriter::makeSlots(ListValue &list)
{
    if (!list.rows || !list.hasKnownLength() || list.least > maxSlots)
        return;
    const Value rows = std::exchange(list.rows, {});
    for (int64_t index = 0; index < list.least; ++index)
        list.slots.set(index, m_emit.gather(rows, m_emit.number(index)));
}

/// The op's index, counted from the start. Null if it has none.
Value ListRewriter::placeIn(const ListValue &list, const ListAccess &access)
{
    const Value index = access.index ? m_emit.asIndex(access.index) : Value();
    if (!index || !access.wraps || isAtMost(0, Emitter::sizeIn(index)))
        return index;
    return m_emit.select(m_emit.apply(Meaning::Less, {index, m_emit.number(0)}),
                         m_emit.apply(Meaning::Add, {index, lengthOf(list)}), index);
}

Value ListRewriter::isBelow(int64_t number, Value bound)
{
    return m_emit.apply(Meaning::Less, {m_emit.number(number), bound});
}

Value ListRewriter::chooseItem(Value condition, Value whenTrue, Value whenFalse)
{
    if (const std::optional<int64_t> known = m_emit.knownNumber(condition); known || whenTrue == whenFalse)
        return known == 0 ? whenFalse : whenTrue;
    Value chosen;
    if (whenTrue && whenFalse) {
        chosen = m_emit.choose(condition, whenTrue, whenFalse);
        m_guards.noteChoice(chosen, whenTrue, whenFalse);
    } else {
        const Value zero = m_emit.zero((whenTrue ? whenTrue : whenFalse).type().dtype);
        chosen = m_emit.select(condition, whenTrue ? whenTrue : zero, whenFalse ? whenFalse : zero);
    }
    const auto mayBeBlank = [this](Value item) { return !item || m_written.contains(keyOf(item)); };
    if (!chosen.type().shape.isFullyKnown() && chosen != whenTrue && chosen != whenFalse
        && (mayBeBlank(whenTrue) || mayBeBlank(whenFalse))) {
        const Value first = isWritten(whenTrue);
        m_written[keyOf(chosen)] = m_emit.select(condition, first, isWritten(whenFalse));
    }
    return chosen;
}

Value ListRewriter::isWritten(Value item)
{
    const Value known = item ? valueOr(m_written, keyOf(item), Value()) : Value();
    return known ? known : m_emit.truth(bool(item));
}

/// Whether a slot lies within the list, and was written.
Value ListRewriter::counts(const ListValue &list, int64_t index)
{
    const Value isWithin = index < list.least ? Value() : isBelow(index, lengthOf(list));
    return m_emit.both(isWithin, isWritten(list.slots[index]));
}

/// The size along an axis of the items that were written, which agree. With none, it is what the list's maker says.
Value ListRewriter::sharedDim(const ListValue &list, int64_t axis)
{
    const Value zero = m_emit.number(0);
    const Value spelled = itemShapeOf({.itemType = list.itemType, .spelledShape = list.spelledShape});
    Value shared = axis < spelled.type().shape.dim(0) ? m_emit.gather(spelled, m_emit.number(axis)) : zero;
    for (int64_t index = 0; index < std::min(list.most, list.slots.size()); ++index) {
        if (const Value item = list.slots[index]) {
            const Value dim = m_emit.dimOf(item, axis);
            shared = m_emit.select(counts(list, index), dim, shared);
        }
    }
    return shared;
}

/// The same for items whose ranks are not known to agree. Those that do not count become zeros.
Values ListRewriter::withSharedShape(const ListValue &list, Values items)
{
    Values conditions;
    Value shape = m_emit.shapeOf(items[0]);
    for (int64_t index = 0; index < std::ssize(items); ++index) {
        conditions.push_back(m_emit.both(m_live, counts(list, index)));
        shape = m_emit.choose(conditions[index], m_emit.shapeOf(items[index]), shape);
    }
    const Value zeros = m_emit.idioms.fill(m_emit, shape, m_emit.zero(items[0].type().dtype));
    for (size_t index = 0; index < items.size(); ++index)
        items[index] = m_emit.choose(conditions[index], items[index], zeros);
    return items;
}

/// What nothing tells of it is 0, as only an empty list can lack an answer.
Value ListRewriter::itemShapeOf(const ListValue &list, Value hint)
{
    if (list.rows)
        return m_emit.slice(m_emit.shapeOf(list.rows), 0, m_emit.number(1), m_emit.number(INT32_MAX));
    if (const Value example = list.slots.example())
        return m_emit.shapeOf(example);
    const Shape &declared = list.itemType.shape;
    if (hint && !declared.isFullyKnown())
        return hint;
    const DType dtype = m_emit.idioms.indexType();
    if (!declared.isFullyKnown() && list.spelledShape && list.spelledShape.type().shape.rank() == 1) {
        const Value spelled = m_emit.idioms.cast(m_emit, list.spelledShape, dtype);
        const Value zero = m_emit.number(0);
        return m_emit.idioms.select(m_emit, m_emit.apply(Meaning::Less, {spelled, zero}), zero, spelled);
    }
    Dims dims = declared.dims();
    std::ranges::replace(dims, unknownDim, 0);
    return m_emit.constant(Tensor::ofInts(dtype, {std::ssize(dims)}, dims));
}

Value ListRewriter::itemAt(const ListValue &list, int64_t index)
{
    const Value item = list.slots[index];
    return item ? item : m_emit.idioms.fill(m_emit, itemShapeOf(list), m_emit.zero(list.itemType.dtype));
}

/// They agree in shape, but for `freeAxis`, even those that stem from a branch that was not taken.
Values ListRewriter::firstItems(const ListValue &list, int64_t count, std::optional<int64_t> freeAxis)
{
    Values items;
    Value zeros;
    for (int64_t index = 0; index < count; ++index) {
        if (!list.slots[index] && !zeros)
            zeros = itemAt(list, index);
        items.push_back(list.slots[index] ? list.slots[index] : zeros);
    }
    const int rank = items[0].type().shape.rank();
    const bool mayLackItems =
        m_live || list.least < count
        || std::ranges::any_of(items, [this](Value item) { return m_written.contains(keyOf(item)); });
    if (rank < 0 || std::ranges::any_of(items, [rank](Value item) { return item.type().shape.rank() != rank; }))
        return mayLackItems && count > 1 ? withSharedShape(list, std::move(items)) : items;
    for (int axis = 0; axis < rank; ++axis) {
        const Sizes dims = transformed(items, [axis](Value item) { return Emitter::sizeAlong(item, axis); });
        const bool differ = std::ranges::count(dims, dims[0]) < count;
        const bool areIdle = std::ranges::any_of(dims, [this](const Size &dim) { return m_guards.isUnsteady(dim); });
        if ((freeAxis && axis == (*freeAxis + rank) % rank) || !(areIdle || (differ && mayLackItems)))
            continue;
        const Value length = dims[0].number() ? m_emit.number(*dims[0].number()) : sharedDim(list, axis);
        for (Value &item : items)
            item = m_emit.resized(item, axis, length);
    }
    return items;
}

/// Whether the list's items, with one more if it is given, have one shape in every run that succeeds.
bool ListRewriter::canStack(const ListValue &list, Value item) const
{
    if (m_isStacked || list.itemType.shape.isFullyKnown())
        return true;
    if (list.rows) {
        const Sizes dims = sizesOf(list.rows).dims;
        return !item
               || (item.type().shape.hasRank() && !dims.empty()
                   && std::ranges::equal(std::span(dims).subspan(1), sizesOf(item).dims));
    }
    const Value model = item ? item : list.slots.example();
    for (int64_t index = 0; index < list.slots.size(); ++index) {
        if (list.slots[index] && !Emitter::haveOneShape(list.slots[index], model))
            return false;
    }
    return true;
}

/// `itemShape` is for a list with no items.
Value ListRewriter::stack(const ListValue &list, int64_t axis, Value itemShape)
{
    if (list.rows)
        return m_emit.moveAxis(list.rows, 0, axis);
    const Value length = lengthOf(list);
    if (!list.slots.example()) {
        const Value shape = m_emit.concat({m_emit.stack({length}), itemShapeOf(list, itemShape)}, 0);
        return m_emit.moveAxis(m_emit.idioms.fill(m_emit, shape, m_emit.zero(list.itemType.dtype)), 0, axis);
    }
    // A few unwritten slots are simpler as items than as padding.
    constexpr int64_t few = 16;
    const int64_t count = std::max<int64_t>(list.most <= list.slots.size() + few ? list.most : list.slots.size(), 1);
    Value rows = m_emit.stack(firstItems(list, count), axis);
    if (list.most > count)
        rows = m_emit.lengthened(rows, axis, length);
    if (list.least < count) {
        rows = m_emit.slice(rows, axis, m_emit.number(0), length);
        Emitter::declareSize(rows, axis, isAtMost(0, Emitter::sizeIn(length)) ? Emitter::sizeIn(length) : Size());
    }
    return rows;
}

/// The items end to end, and the length of each.
Values ListRewriter::concat(const ListValue &list, int64_t axis)
{
    if (!list.rows && list.most > 0 && list.most <= maxSlots) {
        const Values items = firstItems(list, list.most, axis);
        const Values lengths = transformed(items, [&](Value item) { return m_emit.dimOf(item, axis); });
        const Values whole = {m_emit.concat(items, axis), m_emit.stack(lengths)};
        if (list.hasKnownLength())
            return whole;
        Values ends = {m_emit.number(0)};
        for (const Value &length : lengths)
            ends.push_back(m_emit.apply(Meaning::Add, {ends.back(), length}));
        return {m_emit.slice(whole[0], axis, ends[0], m_emit.gather(m_emit.stack(ends), list.length)),
                m_emit.slice(whole[1], 0, ends[0], list.length)};
    }
    if (!canStack(list))
        failOnShapes();
    const Value rows = stack(list);
    const int rank = rows.type().shape.rank() - 1;
    if (rank < 1)
        failOnShapes();
    axis += axis < 0 ? rank : 0;
    Values dims;
    for (int64_t other = 0; other < rank; ++other)
        dims.push_back(m_emit.dimOf(rows, other + 1));
    const Value count = m_emit.dimOf(rows, 0);
    const Value each = std::exchange(dims.at(axis), m_emit.apply(Meaning::Multiply, {count, dims.at(axis)}));
    return {m_emit.idioms.reshape(m_emit, m_emit.moveAxis(rows, 0, axis), m_emit.stack(dims)),
            m_emit.idioms.fill(m_emit, m_emit.stack({count}), each)};
}

/// The op fails whenever it runs. That is no obstacle in a branch, which need never be taken.
void ListRewriter::requireDead() const
{
    if (!m_live)
        throw Error("it goes past the end of its list");
}

void ListRewriter::make(ListValue &list, const ListAccess &access)
{
    list = {.itemType = access.itemType,
            .spelledShape = access.spelledShape,
            .grows = access.grows && access.kind == Access::Make,
            .isOptional = access.isOptional};
    if (access.size && m_emit.knownNumber(access.size) != -1)
        setLength(list, m_guards.safeSize(m_emit.asIndex(access.size), m_live), 0, ListValue::unbounded);
    for (const Value &item : access.kind == Access::Make ? access.items : Values())
        insert(list, {}, item);
}

void ListRewriter::split(ListValue &list, const ListAccess &access)
{
    const Value whole = access.items[0];
    const Value sizes = access.index ? m_emit.idioms.cast(m_emit, access.index, m_emit.idioms.indexType()) : Value();
    const std::optional<int64_t> dim = Emitter::sizeAlong(whole, access.axis).number();
    const bool isEach = sizes && sizes.type().shape.rank() == 1;
    const int64_t step = isEach ? 0 : sizes ? m_emit.knownNumber(sizes).value_or(0) : 1;
    if (step == 1 && !dim)
        return setRows(list, m_emit.stack({m_emit.moveAxis(whole, access.axis, 0)},
                                          access.axis < 0 ? access.axis : access.axis + 1));
    const int64_t count = isEach ? sizes.type().shape.dim(0) : dim && step > 0 ? (*dim + step - 1) / step : unknownDim;
    if (count == unknownDim || count > maxSlots)
        failOnLength();
    Value begin = m_emit.number(0);
    for (int64_t index = 0; index < count; ++index) {
        const Value end = isEach ? m_emit.apply(Meaning::Add, {begin, m_emit.gather(sizes, m_emit.number(index))})
                                 : m_emit.number(std::min(*dim, (index + 1) * step));
        write(list, m_emit.number(index), m_emit.slice(whole, access.axis, std::exchange(begin, end), end), true);
    }
}

void ListRewriter::scatter(ListValue &list, const ListAccess &access)
{
    const Value rows = m_emit.moveAxis(access.items[0], access.axis, 0);
    if (!access.index && !list.rows && !list.slots.example())
        return setRows(list, list.most == 0 ? rows : m_emit.lengthened(rows, 0, lengthOf(list)));
    const int64_t count = Emitter::sizeAlong(access.index ? access.index : rows, 0).number().value_or(unknownDim);
    if (count == unknownDim || count > maxSlots)
        failOnLength();
    for (int64_t row = 0; row < count; ++row) {
        const Value place = m_emit.number(row);
        write(list, access.index ? m_emit.asIndex(m_emit.gather(access.index, place)) : place,
              m_guards.pick(rows, place, m_live), access.grows);
    }
}

/// A slot that was not written must not show the sizes of a stand-in.
Value ListRewriter::withSizesIfBlank(const ListValue &list, Value item)
{
    const Value written = valueOr(m_written, keyOf(item), Value());
    for (int axis = 0; written && axis < item.type().shape.rank(); ++axis) {
        if (!m_guards.isUnsteady(Emitter::sizeAlong(item, axis)))
            continue;
        const Value shared = sharedDim(list, axis);
        item = m_emit.resized(item, axis, m_emit.select(written, m_emit.dimOf(item, axis), shared));
    }
    return item;
}

Value ListRewriter::read(const ListValue &list, Value index)
{
    if (list.rows)
        return m_guards.pick(list.rows, index, m_live);
    const std::optional<int64_t> known = m_emit.knownNumber(index);
    if (list.most == 0 || (known && (*known < 0 || *known >= list.most))) {
        requireDead();
        return itemAt(list, 0);
    }
    if (known)
        return withSizesIfBlank(list, itemAt(list, *known));
    // One slot past the last that was written stands for all later ones.
    const int64_t count = std::min(list.most, list.slots.size() + 1);
    if (canStack(list)) {
        // A run that breaks a bound on a loop may also ask for an item of a trip that was left out.
        if (count < list.most || mayRestOnAssumptions(m_emit.graph()))
            index = m_emit.select(isBelow(count - 1, index), m_emit.number(count - 1), index);
        return m_guards.pick(m_emit.stack(firstItems(list, count)), index, m_live);
    }
    Value item = itemAt(list, 0);
    for (int64_t slot = 1; slot < count; ++slot)
        item = m_emit.choose(isBelow(slot - 1, index), itemAt(list, slot), item);
    return item;
}

/// Slots past the end may hold what a branch that was not taken left there, and now become zeros.
void ListRewriter::growTo(ListValue &list, int64_t length)
{
    for (int64_t slot = list.least; slot < std::min(length, list.slots.size()); ++slot)
        list.slots.set(slot, slot < list.most ? chooseItem(isBelow(slot, list.length), list.slots[slot], {}) : Value());
    if (length >= list.most)
        list.least = list.most = length;
    else if (length > list.least)
        setLength(list, m_emit.larger(list.length, m_emit.number(length)), length, list.most);
}

void ListRewriter::write(ListValue &list, Value index, Value item, bool grows)
{
    grows = grows || list.grows;
    list.itemType.dtype = item.type().dtype;
    const std::optional<int64_t> known = m_emit.knownNumber(index);
    if (known && (*known < 0 || (!grows && *known >= list.most)))
        return requireDead();
    if (known || !canStack(list, item))
        makeSlots(list);
    if (known && !list.rows && *known < maxSlots) {
        if (grows)
            growTo(list, *known + 1);
        return list.slots.set(*known, item);
    }
    if (!list.rows && !grows && list.most <= maxSlots && (!m_isStacked || !item.type().shape.hasRank())) {
        for (int64_t slot = 0; slot < list.most; ++slot) {
            const Value isHere = m_emit.apply(Meaning::Equal, {index, m_emit.number(slot)});
            list.slots.set(slot, chooseItem(isHere, item, list.slots[slot]));
        }
        return;
    }
    // Items that are written at places that only the run knows may still differ from each other.
    const bool isSure = m_isStacked || item.type().shape.isFullyKnown() || list.rows || list.slots.example();
    if (!isSure || !canStack(list, item) || !item.type().shape.hasRank())
        failOnShapes();
    // In a branch that was not taken, the item need not suit the others. In one that was, blank rows may not suit it.
    const bool isFirst = !list.rows && !list.slots.example();
    Value rows = isFirst ? Value() : stack(list);
    for (int axis = 0; m_live && axis < item.type().shape.rank(); ++axis) {
        const Size dim = Emitter::sizeAlong(item, axis);
        if (isFirst ? !m_guards.isUnsteady(dim) : dim == Emitter::sizeAlong(rows, axis + 1))
            continue;
        const Value other = isFirst ? sharedDim(list, axis) : m_emit.dimOf(rows, axis + 1);
        const Value length = m_emit.select(m_live, m_emit.dimOf(item, axis), other);
        item = m_emit.resized(item, axis, length);
        rows = isFirst ? rows : m_emit.resized(rows, axis + 1, length);
    }
    rows = isFirst ? stack(list, 0, m_emit.shapeOf(item)) : rows;
    if (grows)
        rows = m_emit.lengthened(rows, 0,
                                 m_guards.safeSize(m_emit.apply(Meaning::Add, {index, m_emit.number(1)}), m_live));
    Value isHere = m_emit.apply(Meaning::Equal, {m_emit.idioms.range(m_emit, m_emit.dimOf(rows, 0)), index});
    for (int axis = 1; axis <= item.type().shape.rank(); ++axis)
        isHere = m_emit.stack({isHere}, axis);
    setRows(list, m_emit.idioms.select(m_emit, isHere, item, rows));
}

/// At the end, if `index` is null.
void ListRewriter::insert(ListValue &list, Value index, Value item)
{
    list.itemType.dtype = item.type().dtype;
    makeSlots(list);
    if (!index && list.hasKnownLength() && !list.rows)
        return list.slots.set((list.most = ++list.least) - 1, item);
    const Value length = lengthOf(list);
    if (list.rows || list.most > maxSlots) {
        if (!canStack(list, item) || (m_live && m_guards.hasUnsteadyShape(item)))
            failOnShapes();
        const Value row = m_emit.stack({item});
        const Value rows = joinableWith(m_emit, stack(list, 0, m_emit.shapeOf(item)), row);
        if (!index)
            return setRows(list, m_emit.concat({rows, row}, 0));
        return setRows(
            list, m_emit.concat(
                      {m_emit.slice(rows, 0, m_emit.number(0), index), row, m_emit.slice(rows, 0, index, length)}, 0));
    }
    const ListSlots old = list.slots;
    for (int64_t slot = index ? 0 : list.least; slot <= list.most; ++slot) {
        const Value moved = index && slot > 0 ? chooseItem(isBelow(slot - 1, index), item, old[slot - 1]) : item;
        list.slots.set(slot,
                       slot == list.most ? moved : chooseItem(isBelow(slot, index ? index : length), old[slot], moved));
    }
    setLength(list, m_emit.apply(Meaning::Add, {length, m_emit.number(1)}), list.least + 1, list.most + 1);
}

/// The last item, if `index` is null.
void ListRewriter::erase(ListValue &list, Value index)
{
    if (list.most == 0)
        return requireDead();
    makeSlots(list);
    const Value zero = m_emit.number(0);
    const Value one = m_emit.number(1);
    const Value last = m_emit.larger(m_emit.apply(Meaning::Subtract, {lengthOf(list), one}), zero);
    if (list.rows) {
        Values parts = {m_emit.slice(list.rows, 0, zero, index ? index : last)};
        if (index)
            parts.push_back(m_emit.slice(list.rows, 0, m_emit.apply(Meaning::Add, {index, one}), lengthOf(list)));
        return setRows(list, m_emit.concat(parts, 0));
    }
    for (int64_t slot = 0; index && slot < std::min(list.slots.size(), list.most - 1); ++slot)
        list.slots.set(slot, chooseItem(isBelow(slot, index), list.slots[slot], list.slots[slot + 1]));
    setLength(list, last, list.least - 1, list.most == ListValue::unbounded ? list.most : list.most - 1);
}

void ListRewriter::resize(ListValue &list, Value size)
{
    makeSlots(list);
    if (const std::optional<int64_t> known = m_emit.knownNumber(size); known >= 0 && !list.rows) {
        growTo(list, *known);
        list.least = list.most = *known;
        return;
    }
    if (!canStack(list))
        failOnShapes();
    size = m_guards.safeSize(size, m_live);
    setRows(list, m_emit.slice(m_emit.lengthened(stack(list), 0, size), 0, m_emit.number(0), size));
}

void ListRewriter::join(ListValue &list, const ListValue &other)
{
    if (!other.hasKnownLength() || other.least > maxSlots) {
        if (!canStack(other))
            failOnShapes();
        return appendRows(list, stack(other));
    }
    for (int64_t index = 0; index < other.least; ++index)
        insert(list, {}, read(other, m_emit.number(index)));
}

void ListRewriter::appendRows(ListValue &list, Value rows)
{
    list.itemType.dtype = rows.type().dtype;
    if (list.most == 0)
        return setRows(list, rows);
    if (!canStack(list))
        failOnShapes();
    const Value earlier = stack(list);
    const Dims differing = Emitter::differingAxes(earlier, rows);
    if (!m_isStacked
        && (!rows.type().shape.hasRank() || rows.type().shape.rank() != earlier.type().shape.rank()
            || std::ranges::count(differing, 0) < std::ssize(differing)))
        failOnShapes();
    setRows(list, m_emit.concat({joinableWith(m_emit, earlier, rows), joinableWith(m_emit, rows, earlier)}, 0));
}

Values ListRewriter::apply(const Node &node, const ListAccess &access, ListValue &list, const ListValue *other)
{
    if (!access.list)
        make(list, access);
    else if (access.isOptional && !list.isOptional)
        throw Error("its optional holds a list");
    list.itemType.shape = meetShapes(list.itemType.shape, access.itemType.shape).value_or(list.itemType.shape);
    if (access.spelledShape && access.spelledShape.type().shape.rank() == 1
        && (!list.spelledShape || list.spelledShape.type().shape.rank() != 1
            || !m_emit.knownValue(access.spelledShape)))
        list.spelledShape = access.spelledShape;
    if (const Tensor *spelled = access.spelledShape ? m_emit.knownValue(access.spelledShape) : nullptr;
        spelled && spelled->rank() == 1)
        list.itemType.shape = meetShapes(list.itemType.shape, Shape(spelled->toInts())).value_or(list.itemType.shape);
    const auto asGiven = [&](Value value, int output) {
        return m_emit.idioms.cast(m_emit, value, node.outputs[output].dtype);
    };
    Values outputs;
    switch (access.kind) {
    case Access::Split:
        split(list, access);
        break;
    case Access::Scatter:
        scatter(list, access);
        break;
    case Access::Insert:
        insert(list, placeIn(list, access), access.items[0]);
        break;
    case Access::Write:
        write(list, placeIn(list, access), access.items[0], access.grows);
        break;
    case Access::Erase:
        if (node.outputCount() > 1)
            outputs = {read(list, m_emit.apply(Meaning::Subtract, {lengthOf(list), m_emit.number(1)}))};
        erase(list, placeIn(list, access));
        break;
    case Access::Resize:
        resize(list, m_emit.asIndex(access.size));
        break;
    case Access::Join:
        join(list, *other);
        break;
    case Access::Read:
        return {read(list, placeIn(list, access))};
    case Access::Gather:
        if (const Tensor *known = m_emit.knownValue(access.index); known && known->size() > 0 && !list.rows)
            return {m_emit.stack(
                transformed(known->toInts(), [&](int64_t index) { return read(list, m_emit.number(index)); }))};
        return {m_guards.pick(stack(list), access.index, m_live)};
    case Access::Stack:
        return {stack(list, access.axis)};
    case Access::Concat:
        outputs = concat(list, access.axis);
        outputs.resize(node.outputCount());
        if (outputs.size() > 1)
            outputs[1] = asGiven(outputs[1], 1);
        break;
    case Access::Length:
        return {asGiven(lengthOf(list), 0)};
    case Access::IsFilled:
        return {access.list ? isBelow(0, lengthOf(list)) : m_emit.truth(!access.items.empty())};
    case Access::Unwrap:
        for (int index = 0; index < node.outputCount(); ++index)
            outputs.push_back(access.list ? read(list, m_emit.number(index)) : access.items.at(index));
        break;
    default:
        break;
    }
    return outputs;
}

Value ListRewriter::choose(Value live, Value taken, Value other, NodeId since)
{
    // A choice that was made inside the branch has a condition that implies `live`. So if it falls back on the same
    // value, it is the answer already, and N trips need N selects for their N items.
    const auto earlier = taken && taken.node->id >= since ? m_otherSides.find(keyOf(taken)) : m_otherSides.end();
    if (earlier != m_otherSides.end()) {
        const Tensor *first = earlier->second ? m_emit.knownValue(earlier->second) : nullptr;
        const Tensor *second = other ? m_emit.knownValue(other) : nullptr;
        if (earlier->second == other || (first && second && *first == *second))
            return taken;
    }
    const Value chosen = chooseItem(live, taken, other);
    if (chosen != taken && chosen != other)
        m_otherSides[keyOf(chosen)] = other;
    return chosen;
}

ListValue ListRewriter::choose(Value live, const ListValue &taken, const ListValue &other, NodeId since)
{
    ListValue a = taken;
    ListValue b = other;
    ListValue list = a.itemType.dtype == DType::Unknown ? b : a;
    list.itemType.shape = joinShapes(a.itemType.shape, b.itemType.shape);
    list.grows = a.grows || b.grows;
    if (!a.rows || !b.rows) {
        makeSlots(a);
        makeSlots(b);
    }
    if (a.rows || b.rows) {
        if (!canStack(a) || !canStack(b))
            failOnShapes();
        const Value shape = itemShapeOf(a.rows ? a : b);
        a.itemType.dtype = b.itemType.dtype = list.itemType.dtype;
        const Value first = stack(a, 0, shape);
        setRows(list, choose(live, first, stack(b, 0, shape), since));
        return list;
    }
    list.rows = {};
    list.slots = {};
    const int64_t count = std::max(std::min(a.slots.size(), a.most), std::min(b.slots.size(), b.most));
    for (int64_t slot = 0; slot < count; ++slot)
        list.slots.set(slot, slot >= b.most   ? a.slots[slot]
                             : slot >= a.most ? b.slots[slot]
                                              : choose(live, a.slots[slot], b.slots[slot], since));
    const Value first = lengthOf(a);
    setLength(list, choose(live, first, lengthOf(b), since), std::min(a.least, b.least), std::max(a.most, b.most));
    return list;
}

} // namespace switchyard
