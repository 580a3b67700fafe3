#include "core/dialects/pytorch/file/aliases.h"

#include "core/support/ranges.h"

#include <fmt/format.h>

#include <ranges>
#include <set>

namespace switchyard::pytorch {
namespace {

/// A node's name without the regions that it lies in.
std::string localName(const Node &node)
{
    return node.name.substr(node.name.rfind('/') + 1);
}

/// Decides what the op leaves to its input's strides. The answer may be Doubtful.
Sharing resolved(Sharing sharing, const TensorMeta &source, const TensorMeta &result)
{
    if (sharing == Sharing::ReshapedOrCopy)
        return source.isContiguous ? Sharing::Reshaped : Sharing::Doubtful;
    if (sharing != Sharing::SameOrCopy)
        return sharing;
    if (source.type.dtype != result.type.dtype || source.device != result.device || source.strides != result.strides)
        return Sharing::None;
    return source.isContiguous || std::ranges::count(source.strides, -1) == 0 ? Sharing::Same : Sharing::Doubtful;
}

void spoilDoubles(Alias &written, const Node &writer)
{
    std::set<const Alias *> seen = {&written};
    for (std::vector<Alias *> pending = written.doubles; !pending.empty();) {
        Alias &other = *takeLast(pending);
        if (!seen.insert(&other).second)
            continue;
        other.spoiledBy = &writer;
        pending.insert(pending.end(), other.doubles.begin(), other.doubles.end());
    }
}

} // namespace

Alias &Aliases::add(Value value, TensorMeta meta)
{
    Alias &alias = m_aliases.emplace_back();
    alias.value = value;
    alias.meta = std::move(meta);
    alias.home = m_writer.place.region;
    return alias;
}

Alias &Aliases::addResult(Value value, TensorMeta meta, Sharing sharing, const std::vector<Alias *> &sources)
{
    Alias &alias = add(value, std::move(meta));
    if (sources.empty() || !sources[0])
        return alias;
    if (sharing == Sharing::DoubtfulIfAlone)
        sharing = sources.size() == 1 ? Sharing::Doubtful : Sharing::None;
    const Sharing actual = resolved(sharing, sources[0]->meta, alias.meta);
    if (actual == Sharing::Doubtful) {
        for (Alias *source : sources) {
            if (source && !source->isNumber)
                suspectSharing(alias, *source);
        }
    } else if (actual != Sharing::None) {
        alias.parent = sources[0];
        alias.taken = value;
        alias.sharing = actual;
        alias.owner = alias.parent->owner;
        alias.writesSeen = alias.owner->writesSeen;
    }
    return alias;
}

void Aliases::suspectSharing(Alias &a, Alias &b)
{
    a.owner->doubles.push_back(b.owner);
    b.owner->doubles.push_back(a.owner);
}

Value Aliases::takeAgain(const Alias &view, Value parent)
{
    Node &copy = m_writer.graph().copyNode(*view.taken.node);
    copy.name = localName(copy);
    copy.inputs[0] = parent;
    return m_writer.append(copy).output(view.taken.index);
}

Value Aliases::read(Alias &alias)
{
    std::vector<Alias *> stale;
    for (Alias *view = &alias; view->writesSeen != alias.owner->writesSeen; view = view->parent)
        stale.push_back(view);
    for (Alias *view : std::views::reverse(stale)) {
        view->value = view->sharing == Sharing::Same ? view->parent->value : takeAgain(*view, view->parent->value);
        view->writesSeen = alias.owner->writesSeen;
    }
    const Node *writer = alias.owner->spoiledBy;
    if (!writer)
        return alias.value;
    const Value unknown =
        m_writer.apply("alias", localName(*alias.value.node), {{"self", alias.value}}, alias.value.type());
    m_writer.refuse(*unknown.node,
                    fmt::format("'{}' writes to a tensor that may share memory with '{}', so the value of that is not "
                                "known afterwards.",
                                writer->name, alias.value.name()),
                    decomposeIt);
    return unknown;
}

Value Aliases::placesIn(Value whole, const std::string &name)
{
    const Value count = m_writer.apply("sym_numel", name, {{"self", whole}}, {DType::Int64, Shape::scalar()});
    const Value flat = m_writer.apply("arange", name, {{"end", count, true}}, {DType::Int64, Shape::ofRank(1)});
    return m_writer.apply("view_as", name, {{"self", flat}, {"other", whole}}, {DType::Int64, whole.type().shape});
}

Value Aliases::takeOfPlaces(const Alias &view, Value places)
{
    const Value taken = takeAgain(view, places);
    for (ValueType &output : taken.node->outputs)
        output.dtype = DType::Int64;
    return taken;
}

Value Aliases::placesInMemory(const Alias &view, const std::string &name)
{
    const TensorMeta &whole = view.owner->meta;
    if (!whole.isContiguous || whole.offset != 0)
        return {};
    std::vector<const Alias *> chain;
    for (const Alias *link = &view; link->parent; link = link->parent)
        chain.push_back(link);
    Value places = placesIn(view.owner->value, name);
    for (const Alias *link : std::views::reverse(chain))
        places = link->sharing == Sharing::Same ? places : takeOfPlaces(*link, places);
    return places;
}

Value Aliases::writtenBack(const Alias &view, Value parent, Value part, const std::string &name)
{
    const Node &taker = *view.taken.node;
    const ValueType type = parent.type();
    if (view.sharing == Sharing::Same)
        return part;
    if (view.sharing == Sharing::Reshaped)
        return m_writer.apply("view_as", name, {{"self", part}, {"other", parent}}, type);
    if (view.sharing == Sharing::Picked) {
        // The same view of the parent's places says where each element belongs.
        const Value places = takeOfPlaces(view, placesIn(parent, name));
        return m_writer.apply("put", name, {{"self", parent}, {"index", places}, {"source", part}}, type);
    }
    std::vector<Input> inputs = inputsOf(taker);
    OpId op = taker.op;
    Attributes attributes = taker.attributes;
    inputs[0].value = view.sharing == Sharing::Swapped ? part : parent;
    if (view.sharing != Sharing::Swapped) {
        inputs.insert(inputs.begin() + 1, {"src", part});
        op = {atenDomain, view.sharing == Sharing::Selected ? "select_scatter" : "slice_scatter"};
        if (attributes.find(complexAttribute))
            attributes.set(complexAttribute, Ints{0, 1, -1});
    }
    return m_writer.append(m_writer.make(op, name, inputs, std::move(attributes), {type})).output();
}

void Aliases::write(Alias &alias, Node &writer)
{
    Alias &owner = *alias.owner;
    if (owner.home != m_writer.place.region) {
        m_writer.refuse(writer, "It writes in place to a tensor that comes from outside its loop or branch.",
                        "Write to a clone(), and export the model again.");
        return NodeWriter::keep(writer);
    }
    // What an op that we lack gives may be a view of anything, so the write is never dead code.
    for (const Alias *view = &alias; view; view = view->parent) {
        if (!isKnown(*(view->parent ? view->taken : view->value).node))
            NodeWriter::keep(writer);
    }
    const int writes = owner.writesSeen + 1;
    Value value = writer.output();
    for (Alias *view = &alias; view; view = view->parent) {
        view->value = value;
        view->writesSeen = writes;
        if (view->parent)
            value = writtenBack(*view, view->parent->value, value, localName(writer) + "_base");
    }
    spoilDoubles(owner, writer);
}

} // namespace switchyard::pytorch
