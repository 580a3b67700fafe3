#include "core/graph/attribute.h"

#include "core/support/overloaded.h"
#include "core/support/ranges.h"
#include "core/support/text.h"
#include "core/tensor/tensor_text.h"

#include <absl/strings/str_join.h>
#include <fmt/format.h>

namespace switchyard {
namespace {

struct AttributeText {
    std::string operator()(bool value) const { return value ? "true" : "false"; }
    std::string operator()(int64_t value) const { return std::to_string(value); }
    std::string operator()(float value) const { return fmt::format("{}", value); }
    std::string operator()(const std::string &value) const { return printable(value); }
    std::string operator()(DType value) const { return dtypeName(value); }
    std::string operator()(const Shape &value) const { return toString(value); }
    std::string operator()(const Tensor &value) const { return summarize(value); }
    std::string operator()(const OpaqueAttribute &value) const { return printable(value.summary); }

    template <class T>
    std::string operator()(const std::vector<T> &list) const
    {
        return "[" + absl::StrJoin(transformed(list, *this), ", ") + "]";
    }
};

} // namespace

bool isEmptyList(const Attribute &attribute)
{
    const Overloaded isEmpty{[]<class T>(const std::vector<T> &list) { return list.empty(); },
                             [](const auto &) { return false; }};
    return std::visit(isEmpty, attribute);
}

std::string toString(const Attribute &attribute)
{
    return std::visit(AttributeText{}, attribute);
}

Attributes::Attributes(std::initializer_list<Entry> entries)
{
    for (const auto &[name, value] : entries)
        set(name, value);
}

const Attribute *Attributes::find(std::string_view name) const
{
    const Entry *found = std::ranges::find(*this, name, &Entry::first);
    return found == end() ? nullptr : &found->second;
}

std::vector<Attributes::Entry> &Attributes::ownEntries()
{
    if (m_entries.use_count() != 1)
        m_entries = std::make_shared<std::vector<Entry>>(begin(), end());
    return *m_entries;
}

void Attributes::set(std::string_view name, Attribute value)
{
    std::vector<Entry> &entries = ownEntries();
    const auto place = std::ranges::find_if(entries, [name](const Entry &entry) { return entry.first >= name; });
    if (place != entries.end() && place->first == name)
        place->second = std::move(value);
    else
        entries.emplace(place, name, std::move(value));
}

void Attributes::erase(std::string_view name)
{
    if (find(name))
        std::erase_if(ownEntries(), [name](const Entry &entry) { return entry.first == name; });
}

bool Attributes::operator==(const Attributes &other) const
{
    return std::ranges::equal(*this, other, [](const Entry &a, const Entry &b) {
        return a.first == b.first && (a.second == b.second || (isEmptyList(a.second) && isEmptyList(b.second)));
    });
}

} // namespace switchyard
