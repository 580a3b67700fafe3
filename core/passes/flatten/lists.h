#pragma once

#include "core/passes/flatten/guards.h"

namespace switchyard {

/// The first slots of a list. One that is null, or lies past them, reads as zeros. Versions of a list that grows share
/// their storage.
class ListSlots {
public:
    int64_t size() const { return m_size; }
    Value operator[](int64_t index) const { return index < m_size ? (*m_storage)[index] : Value(); }
    void set(int64_t index, Value item);
    /// The first that is not null, if any.
    Value example() const;

private:
    std::shared_ptr<Values> m_storage;
    int64_t m_size = 0;
};

/// A list at one place of the program, as the tensors that it is made of.
struct ListValue {
    /// If set, the list is the rows of this tensor, and has no slots.
    Value rows;
    ListSlots slots;
    /// Its length lies from `least` to `most`. Unless they are equal, this scalar holds it, or `rows` tells.
    Value length;
    int64_t least = 0;
    int64_t most = 0;

    /// What its maker said.
    ValueType itemType;
    Value spelledShape;
    bool grows = false;
    bool isOptional = false;

    static constexpr int64_t unbounded = INT32_MAX;
    bool hasKnownLength() const { return least == most; }
};

/// Restates ops on lists as ops on tensors. Each function throws Error, whose cause follows "because", if it cannot.
class ListRewriter {
public:
    ListRewriter(Emitter &emit, BranchGuards &guards) : m_emit(emit), m_guards(guards) {}

    /// What follows is done for a branch that is `live`, to a list that some op stacks or none does.
    void prepare(Value live, bool isStacked) { m_live = live, m_isStacked = isStacked; }

    /// Changes `list` as the op does, and gives the op's other outputs. `other` is for a Join.
    Values apply(const Node &node, const ListAccess &access, ListValue &list, const ListValue *other);
    /// With the rows that a loop has stacked, in place of the one item that it added in each trip.
    void appendRows(ListValue &list, Value rows);

    /// Chooses between two results of a conditional, where `live` tells that the branch of `taken` ran. A null value
    /// stands for zeros. `since` is the first id that was made in that branch.
    Value choose(Value live, Value taken, Value other, NodeId since);
    ListValue choose(Value live, const ListValue &taken, const ListValue &other, NodeId since);

private:
    Value lengthOf(const ListValue &list);
    void setLength(ListValue &list, Value length, int64_t least, int64_t most);
    void setRows(ListValue &list, Value rows);
    void makeSlots(ListValue &list);
    Value placeIn(const ListValue &list, const ListAccess &access);
    Value isBelow(int64_t number, Value bound);
    Value chooseItem(Value condition, Value whenTrue, Value whenFalse);
    Value isWritten(Value item);
    Value counts(const ListValue &list, int64_t index);
    Value sharedDim(const ListValue &list, int64_t axis);
    Values withSharedShape(const ListValue &list, Values items);
    Value withSizesIfBlank(const ListValue &list, Value item);

    Value itemShapeOf(const ListValue &list, Value hint = {});
    Value itemAt(const ListValue &list, int64_t index);
    Values firstItems(const ListValue &list, int64_t count, std::optional<int64_t> freeAxis = {});
    bool canStack(const ListValue &list, Value item = {}) const;
    Value stack(const ListValue &list, int64_t axis = 0, Value itemShape = {});
    Values concat(const ListValue &list, int64_t axis);
    void requireDead() const;

    void make(ListValue &list, const ListAccess &access);
    void split(ListValue &list, const ListAccess &access);
    void scatter(ListValue &list, const ListAccess &access);
    Value read(const ListValue &list, Value index);
    void write(ListValue &list, Value index, Value item, bool grows);
    void growTo(ListValue &list, int64_t length);
    void insert(ListValue &list, Value index, Value item);
    void erase(ListValue &list, Value index);
    void resize(ListValue &list, Value size);
    void join(ListValue &list, const ListValue &other);

    Emitter &m_emit;
    BranchGuards &m_guards;
    Value m_live;
    bool m_isStacked = false;
    /// For each result of choose(), what it is when its branch did not run.
    std::unordered_map<uint64_t, Value> m_otherSides;
    /// For an item of open shape that may stand for a slot which was never written, whether it was.
    std::unordered_map<uint64_t, Value> m_written;
};

} // namespace switchyard
