#pragma once

// A program that was not decomposed writes to tensors in place, and a write shows in every view of the same memory.
// Our values never change, so a write makes new values: one for the view, and one for each tensor that it was taken
// from. Any other view is taken again when it is next read.
//
//     row = select(x, 0, 1)             row  = select(x, 0, 1)
//     top = slice(x, 0, 0, 2)           top  = slice(x, 0, 0, 2)
//     add_(row, 1)                      row1 = add_(row, 1)
//                                       x1   = select_scatter(x, row1, 0, 1)
//     return top                        return slice(x1, 0, 0, 2)

#include "core/dialects/pytorch/file/node_writer.h"
#include "core/dialects/pytorch/file/schema.h"
#include "core/dialects/pytorch/ops/definitions.h"

#include <deque>

namespace switchyard::pytorch {

/// A tensor of the program, or a number.
struct Alias {
    /// As of `writesSeen` writes to its memory.
    Value value;
    int writesSeen = 0;
    TensorMeta meta;
    bool isNumber = false;

    /// For a view: what it is a view of, the output that first gave it, and how. `owner` is the end of that chain.
    Alias *parent = nullptr;
    Value taken;
    Sharing sharing = Sharing::None;
    Alias *owner = this;

    // The rest counts only for an owner, whose `writesSeen` is always up to date.

    /// The only region that may write to it; null if none may.
    const Region *home = nullptr;
    /// Owners that may or may not be the same memory.
    std::vector<Alias *> doubles;
    /// A write to one of those, after which its value is not known.
    const Node *spoiledBy = nullptr;
};

class Aliases {
public:
    explicit Aliases(NodeWriter &writer) : m_writer(writer) {}

    /// With memory of its own, in the present region.
    Alias &add(Value value, TensorMeta meta = {});
    /// An output of a node, whose inputs are `sources`. Those that are None are null.
    Alias &addResult(Value value, TensorMeta meta, Sharing sharing, const std::vector<Alias *> &sources);
    static void suspectSharing(Alias &a, Alias &b);

    /// Its value now. Where that cannot be told, a refused node stands for it.
    Value read(Alias &alias);
    /// Appends what gives, for each element of a view, its place in the memory. Nothing if that cannot be told.
    Value placesInMemory(const Alias &view, const std::string &name);
    /// The first output of `writer` is the new value.
    void write(Alias &alias, Node &writer);

private:
    Value takeAgain(const Alias &view, Value parent);
    /// Appends 0, 1, 2 and so on, in the shape of `whole`.
    Value placesIn(Value whole, const std::string &name);
    /// The same view of those places.
    Value takeOfPlaces(const Alias &view, Value places);
    Value writtenBack(const Alias &view, Value parent, Value part, const std::string &name);

    NodeWriter &m_writer;
    std::deque<Alias> m_aliases;
};

} // namespace switchyard::pytorch
