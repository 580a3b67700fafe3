#include "core/graph/attribute.h"

#include "core/support/text.h"
#include "core/tensor/tensor_text.h"

#include <fmt/core.h>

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
        std::string text = "[";
        for (size_t i = 0; i < list.size(); ++i)
            text += (i == 0 ? "" : ", ") + (*this)(list[i]);
        return text + "]";
    }
};

struct IsEmptyList {
    template <class T>
    bool operator()(const std::vector<T> &list) const
    {
        return list.empty();
    }
    bool operator()(const auto &) const { return false; }
};

} // namespace

bool isEmptyList(const Attribute &attribute)
{
    return std::visit(IsEmptyList{}, attribute);
}

std::string toString(const Attribute &attribute)
{
    return std::visit(AttributeText{}, attribute);
}

Attributes::Attributes() = default;
Attributes::Attributes(const Attributes &) = default;
Attributes::Attributes(Attributes &&) noexcept = default;
Attributes &Attributes::operator=(const Attributes &) = default;
Attributes &Attributes::operator=(Attributes &&) noexcept = default;
Attributes::~Attributes() = default;

Attributes::Attributes(std::initializer_list<Entry> entries)
{
    for (const auto &[name, value] : entries)
        set(name, value);
}

const Attribute *Attributes::find(std::string_view name) const
{
    for (const Entry &entry : m_entries) {
        if (entry.first == name)
            return &entry.second;
    }
    return nullptr;
}

void Attributes::set(std::string_view name, Attribute value)
{
    const auto place = std::ranges::find_if(m_entries, [name](const Entry &entry) { return entry.first >= name; });
    if (place != m_entries.end() && place->first == name)
        place->second = std::move(value);
    else
        m_entries.emplace(place, name, std::move(value));
}

void Attributes::erase(std::string_view name)
{
    std::erase_if(m_entries, [name](const Entry &entry) { return entry.first == name; });
}

bool Attributes::operator==(const Attributes &other) const
{
    return std::ranges::equal(m_entries, other.m_entries, [](const Entry &a, const Entry &b) {
        return a.first == b.first && (a.second == b.second || (isEmptyList(a.second) && isEmptyList(b.second)));
    });
}

} // namespace switchyard
