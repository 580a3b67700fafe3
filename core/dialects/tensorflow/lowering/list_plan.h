#pragma once

#include "core/dialects/tensorflow/lowering/scanned_list.h"

#include <deque>

namespace switchyard::lowering {

/// Where an op on a TensorList or a TensorArray has what. An array's "flow" is treated as the list itself.
struct ListOp {
    static constexpr int none = -1;
    enum Writes { Nothing, Item, Rows, Parts };

    std::string_view name;
    /// Inputs.
    int list = none;
    int indices = none;
    int data = none;
    int elementShape = none;
    int size = none;
    /// How `data` is written.
    Writes writes = Nothing;
    /// The output that is a list.
    int output = none;
};

/// Null for any other op.
const ListOp *listOpOf(const Node &node);

/// Whether the node makes a list in which nothing is written yet.
bool isBlankMaker(const Node &node);

/// Whether each output is the input of the same number, even if that is a list.
bool passesOn(const Node &node);

/// Whether the value is Range(0, n, 1), or such a constant.
bool countsFromZero(Value indices);
/// Whether the node stacks all of a list's elements in order.
bool stacksWholeList(const Node &node);

/// The values that are versions of one list, or that meet in an If or a loop, and so need one form.
struct ListFamily {
    enum class Form {
        Buffer,   ///< One tensor, with a row for each element.
        Sequence, ///< An ONNX sequence, since the elements may differ in shape.
        Kept,     ///< It cannot be lowered.
    };

    Form form = Form::Sequence;
    /// For Kept, why.
    std::string obstacle;
    DType dtype = DType::Unknown;
    /// What holds of every element.
    Shape elementShape;
    Values values;
    /// The list ops that give one of the values, and those among them that make a new list.
    std::vector<const Node *> ops;
    std::vector<const Node *> makers;
    /// Whether writing past the end makes an array longer.
    bool grows = false;
    /// Whether every version has exactly one element.
    bool isSingle = false;

    ValueType loweredType() const;
};

/// Chooses the form of every list in a TensorFlow graph.
class ListPlan {
public:
    ListPlan(const Graph &graph, const Uses &uses);

    /// Null if the value is no list.
    const ListFamily *familyOf(Value value) const;
    /// That of the list which a list op reads or makes.
    const ListFamily *familyOf(const Node &node) const;

    /// Null unless this output of a loop becomes a scan output.
    const ScannedList *scannedList(Value output) const;
    /// Until its loop ends, such a list is lowered to its newest element. For an op that writes or reads an element of
    /// one, this is the value whose lowered form it gives.
    Value elementAtHand(const Node &node) const;

private:
    void gather(Value first, ListFamily &family);
    void decide(ListFamily &family);
    void addScanned(ScannedList list);
    bool hasEqualRows(Value output, const ListFamily &family) const;

    const Uses &m_uses;
    std::deque<ListFamily> m_families;
    std::unordered_map<uint64_t, const ListFamily *> m_familyOf;
    std::unordered_map<uint64_t, ScannedList> m_scanned;
    std::unordered_map<const Node *, Value> m_elementsAtHand;
};

} // namespace switchyard::lowering
