#pragma once

#include "core/graph/graph.h"
#include "core/ops/op.h"

namespace switchyard {

/// Where an idiom puts the nodes that it makes.
class NodeSink {
public:
    virtual Graph &graph() = 0;
    /// Names, places and types a new node, and gives its first output.
    virtual Value add(Node &node) = 0;
    virtual Value constant(Tensor value) = 0;

protected:
    ~NodeSink() = default;
};

/// One way in which an op fails on some values or shapes of an input.
struct Hazard {
    enum class Kind {
        Divisor,     ///< It must not be 0.
        Operand,     ///< Some values are refused, but 0 never is.
        Index,       ///< It picks along `axis` of `data`.
        Coordinates, ///< Along its last axis, it picks along the axes of `data` from `axis` on.
        Span,        ///< It and the next input are the starts and the lengths of a block that must lie within `data`.
        Window,      ///< It and the next input bound `axis` of the result, which comes out short past the end.
        Size,        ///< It holds sizes.
        Limit,       ///< It ends a range. The input before it is the start, and the one after it the step.
        Target,      ///< It holds a shape that must suit the input before it.
        NotEmpty,    ///< It needs an element along `axis`, which the result lacks.
        Dimensions,  ///< It fails for some sizes of the axes that the op changes.
        Extent,      ///< It fails for some sizes of `axis`.
        Extents,     ///< It fails for some sizes of the axes from `axis` on.
        Positive,    ///< It holds sizes, which must not be 0.
        Broadcast,   ///< It holds a shape against which the input before it is broadcast.
        Unavoidable, ///< It may fail on any of its inputs.
    };

    Kind kind;
    int input = 0;
    int64_t axis = 0;
    /// The one element of a vector that is meant; -1 for all.
    int element = -1;
    int data = 0;
    /// For an Index or Coordinates: the result has the shape of `data`.
    bool writes = false;
    /// For an Index: one below 0 counts from the end.
    bool wraps = false;
    /// For a Limit: one before the start gives an empty range, so only a huge one is harmful.
    bool mayPrecede = false;
    /// The least that runtimes take for an open dimension, where our kernel takes less.
    int64_t least = 1;
};

using Hazards = std::vector<Hazard>;

/// For a layer that takes any values and, if `first` is 1, any batch in input 0, but needs all other sizes to suit.
Hazards hazardsOfLayer(const Node &node, int64_t first = 1);
/// For one that takes no open size, and some values only behind a guard.
Hazards hazardsOfLayerWith(const Node &node, const Hazard &guarded);
/// Whether the name is one of some words with a space between each two.
bool isAmong(std::string_view name, std::string_view words);

/// What an op does with a list: a sequence, an optional, a TensorList or a TensorArray.
struct ListAccess {
    enum class Kind {
        Make,    ///< Of `items`, or of `size` slots that read as zeros.
        Split,   ///< Of the pieces of items[0] along `axis`. `index` holds their one length, or each length.
        Scatter, ///< The rows of items[0] go to the places in `index`, or else in order.
        Insert,  ///< At `index`, or else at the end.
        Write,
        Erase, ///< At `index`, or else at the end. A second output is the item.
        Resize,
        Join, ///< With the list `other`.
        Read,
        Gather,
        Stack,
        Concat, ///< A second output holds the length of each item.
        Length,
        IsFilled,
        Unwrap, ///< Each item is an output.
        Close,
        Other,
    };

    Kind kind = Kind::Other;
    /// Null if the op makes a new list.
    Value list;
    /// Another name for the same list, as a TensorArray's handle is for its flow.
    Value handle;
    Value other;
    Value index;
    Values items;
    Value size;
    /// What the op says of an item: as a type, and as a vector with -1 for what is open.
    ValueType itemType;
    Value spelledShape;
    int64_t axis = 0;
    /// How many of the first outputs stand for the list as it is afterwards.
    int listOutputs = 0;
    /// Whether writing past the end makes the list longer. A list keeps this from the op that made it.
    bool grows = false;
    bool isOptional = false;
    /// Whether an index below 0 counts from the end.
    bool wraps = false;
};

/// How a dialect says what flattening needs, which no single op of each does: selects, stacks, guards and lists.
///
/// A negative axis counts from the end. Sizes and indices have the dtype indexType(). What builds nodes throws Error if
/// the graph's version of the dialect cannot say it.
class Idioms {
public:
    virtual ~Idioms() = default;

    virtual DType indexType() const = 0;
    /// The boolean scalar that a conditional or a loop reads a predicate as.
    virtual Value truthOf(NodeSink &sink, Value predicate) const = 0;
    /// All three broadcast. Nothing of the side that is not chosen reaches the result, not even a NaN.
    virtual Value select(NodeSink &sink, Value condition, Value whenTrue, Value whenFalse) const = 0;
    virtual Value cast(NodeSink &sink, Value x, DType dtype) const = 0;
    virtual Value reshape(NodeSink &sink, Value x, Value shape) const = 0;
    /// Whether reshape() takes a size of 0 for what it says.
    virtual bool canReshapeToEmpty(const Graph &) const { return true; }
    virtual Value transpose(NodeSink &sink, Value x, const Dims &permutation) const = 0;
    virtual Value fill(NodeSink &sink, Value shape, Value scalar) const = 0;
    /// 0, 1, ... up to a scalar that is not negative.
    virtual Value range(NodeSink &sink, Value count) const = 0;
    virtual Value stack(NodeSink &sink, const Values &parts, int64_t axis) const = 0;
    virtual Value concat(NodeSink &sink, const Values &parts, int64_t axis) const = 0;
    virtual Value gather(NodeSink &sink, Value x, Value indices, int64_t axis) const = 0;
    /// Between two scalars, which may lie past the end.
    virtual Value slice(NodeSink &sink, Value x, int64_t axis, Value begin, Value end) const = 0;

    /// Nothing if the dialect has no entry for the op. Unless it has a Meaning, it may then fail on anything. An op
    /// with an entry fails only as that says, or on sizes that its type rule refuses.
    virtual std::optional<Hazards> hazardsOf(const Node &node) const = 0;
    /// Makes a copy of a random op draw other numbers than the copies with another `salt`.
    virtual void reseed(Node &node, uint64_t salt) const = 0;
    /// Whether the node would mean the same without this attribute. The defaults of an OpSignature need not be told.
    virtual bool isDefault(const Node &, const Attributes::Entry &) const { return false; }

    /// Nothing if the op has nothing to do with lists.
    virtual std::optional<ListAccess> listAccessOf(const Node &node) const = 0;
    /// These three stand for the rows of a loop until it is known how many there are. Only a dialect whose loops stack
    /// rows is asked.
    virtual Value emptyList(NodeSink &sink, const ValueType &itemType) const;
    virtual Value appended(NodeSink &sink, Value list, Value item) const;
    virtual Value stacked(NodeSink &sink, Value list, int64_t axis) const;
};

} // namespace switchyard
