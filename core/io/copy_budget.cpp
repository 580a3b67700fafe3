#include "core/io/copy_budget.h"

#include "core/support/overloaded.h"

#include <fmt/format.h>

namespace switchyard {
namespace {

constexpr int64_t bytesPerOrdinaryNode = 1024;
const Remedy raiseNodeLimit = Remedy("Raise the limit with {} if the model is sound.", Setting::MaxNodes);

/// Copies share the elements of a large tensor.
size_t heldBytes(const Attribute &attribute)
{
    const Overloaded measure{
        [](const std::string &text) { return text.size(); },
        [](const OpaqueAttribute &opaque) { return opaque.bytes.size(); },
        [](const std::vector<std::string> &texts) {
            size_t bytes = 0;
            for (const std::string &text : texts)
                bytes += sizeof(std::string) + text.size();
            return bytes;
        },
        []<class Item>(const std::vector<Item> &items) { return items.size() * sizeof(Item); },
        [](const auto &) { return size_t{0}; },
    };
    return std::visit(measure, attribute);
}

} // namespace

Error tooManyNodes(int64_t limit)
{
    return Error(fmt::format("With a copy of each function for each call, the graph has more than {} nodes.", limit),
                 raiseNodeLimit);
}

CopyBudget::CopyBudget(int64_t maxNodes)
    : m_maxNodes(maxNodes), m_spareBytes(std::min(maxNodes, INT64_MAX / bytesPerOrdinaryNode) * bytesPerOrdinaryNode)
{
}

void CopyBudget::spendOn(const Node &copy)
{
    size_t bytes = copy.name.size() + copy.inputs.size() * sizeof(Value) + copy.outputs.size() * sizeof(ValueType);
    for (const std::string &name : copy.outputNames)
        bytes += name.size();
    for (const auto &[name, attribute] : copy.attributes)
        bytes += sizeof(Attribute) + name.size() + heldBytes(attribute);
    spend(bytes);
}

void CopyBudget::spend(size_t bytes)
{
    m_spareBytes -= static_cast<int64_t>(bytes);
    if (m_spareBytes < 0)
        throw Error(fmt::format("With a copy of each function for each call, the graph is larger than {} nodes may be.",
                                m_maxNodes),
                    raiseNodeLimit);
}

} // namespace switchyard
