#include "core/graph/node.h"

#include "core/graph/op_signature.h"
#include "core/support/inability.h"

#include <fmt/format.h>

namespace switchyard {

ValueType joinTypes(const ValueType &a, const ValueType &b)
{
    return {.dtype = a.dtype == DType::Unknown ? b.dtype : a.dtype,
            .shape = joinShapes(a.shape, b.shape),
            .elementDType = a.elementDType == b.elementDType ? a.elementDType : DType::Unknown,
            .elementShape = joinShapes(a.elementShape, b.elementShape)};
}

std::string Value::name() const
{
    if (index < std::ssize(node->outputNames) && !node->outputNames[index].empty())
        return node->outputNames[index];
    return index == 0 ? node->name : fmt::format("{}:{}", node->name, index);
}

void Node::nameOutput(int index, std::string outputName)
{
    outputNames.resize(outputs.size());
    outputNames.at(index) = std::move(outputName);
}

const Attribute *Node::findAttribute(std::string_view attributeName) const
{
    const Attribute *given = attributes.find(attributeName);
    if (given || !signature)
        return given;
    for (const AttributeSignature &declared : signature->attributes) {
        if (declared.name == attributeName)
            return declared.defaultValue ? &*declared.defaultValue : nullptr;
    }
    return nullptr;
}

void Node::failAttribute(std::string_view attributeName) const
{
    const Attribute *found = findAttribute(attributeName);
    if (found && std::holds_alternative<OpaqueAttribute>(*found))
        throw Inability({.node = name,
                         .cause = fmt::format("Switchyard cannot compute with the attribute '{}' of {}: {}.",
                                              attributeName, op.name(), toString(*found))});
    if (found)
        throw Error({.node = name,
                     .cause = fmt::format("The attribute '{}' of {} holds the wrong kind of value: {}.", attributeName,
                                          op.name(), toString(*found)),
                     .remedy = "Correct it in the model."});
    throw Error({.node = name,
                 .cause = fmt::format("{} needs the attribute '{}'.", op.name(), attributeName),
                 .remedy = "Add it to the node."});
}

int Region::index() const
{
    if (!owner)
        return 0;
    const std::vector<Region *> &all = owner->regions;
    if (all.size() <= 2)
        return all.front() == this ? 0 : 1;
    // The branches of a large Case are asked for in turn, so the search spreads out from where the last one ended.
    thread_local size_t last = 0;
    for (size_t distance = 0; distance < all.size(); ++distance) {
        for (const size_t place : {(last + distance) % all.size(), (last + all.size() - distance) % all.size()}) {
            if (all[place] == this)
                return static_cast<int>(last = place);
        }
    }
    return static_cast<int>(all.size());
}

std::string Region::label() const
{
    // In the order of RegionKind.
    constexpr const char *labels[] = {"graph", "then", "else", "case", "condition", "body", "call"};
    static_assert(std::size(labels) == static_cast<size_t>(RegionKind::Function));
    if (kind == RegionKind::Function)
        return attributeName;
    const char *word = labels[static_cast<size_t>(kind)];
    return kind == RegionKind::Case ? fmt::format("{} {}", word, index()) : word;
}

void Region::append(Node &node)
{
    node.parent = this;
    nodes.push_back(&node);
}

} // namespace switchyard
