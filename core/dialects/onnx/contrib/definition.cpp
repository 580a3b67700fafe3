#include "core/dialects/onnx/contrib/definition.h"

#include <absl/strings/str_split.h>

namespace switchyard::contrib {

std::string Call::inputName(int index) const
{
    const std::vector<std::string> names = absl::StrSplit(std::string(opOf(node()).inputNames), ' ');
    return names.at(index);
}

Term Call::shaped(int index, const Dims &dims) const
{
    const Term x = input(index);
    if (!meetShapes(x.shape(), dims))
        fail("The input '{}' must have the shape {}, not {}.", inputName(index), dims, toString(x.shape()));
    if (x.shape().hasRank())
        return x;
    Pieces sizes;
    for (int axis = 0; axis < rankOf(dims); ++axis)
        sizes.emplace_back(dimOf(x, axis));
    return reshape(x, sizes);
}

void Call::requireWithin(int index, int64_t first, int64_t end) const
{
    for (const int64_t value : known(index) ? known(index).toInts() : Dims()) {
        if (value < first)
            fail("The input '{}' holds {}, but may hold nothing below {}.", inputName(index), value, first);
        if (end != unknownDim && value >= end)
            fail("The input '{}' holds {}, but may hold nothing above {}.", inputName(index), value, end - 1);
    }
}

Attributes Call::passedOn(std::initializer_list<std::string_view> names) const
{
    Attributes attributes;
    for (const std::string_view name : names) {
        if (const Attribute *value = node().findAttribute(name))
            attributes.set(name, *value);
    }
    return attributes;
}

void Call::refuseFlag(std::string_view name) const
{
    if (flag(name))
        failUnable("Switchyard cannot run {} with the attribute '{}' set.", node().op.name(), name);
}

int64_t countOf(const Node &node, std::string_view name, std::optional<int64_t> fallback)
{
    const int64_t count = fallback ? intOr(node, name, *fallback) : node.attribute<int64_t>(name);
    if (count < 1 || count > INT32_MAX)
        fail("The attribute '{}' must be from 1 to {}, but is {}.", name, INT32_MAX, count);
    return count;
}

} // namespace switchyard::contrib
