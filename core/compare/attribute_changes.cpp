#include "core/compare/attribute_changes.h"

#include "core/compare/node_keys.h"
#include "core/ops/op.h"
#include "core/support/context.h"
#include "core/support/text.h"
#include "core/tensor/tensor_text.h"

#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include <cmath>
#include <cstring>
#include <set>

namespace switchyard {
namespace {

constexpr size_t maxListedElements = 5;
constexpr size_t maxTextLength = 120;

/// The elements in which two tensors of one type differ.
class ElementSurvey {
public:
    ElementSurvey(const Tensor &first, const Tensor &second)
        : m_first(first), m_second(second), m_lowest(first.dims()), m_highest(first.rank(), 0),
          m_areNumbers(isFloat(first.dtype()) || isInteger(first.dtype()))
    {
        const size_t width = elementSize(first.dtype());
        const char *a = width > 0 ? first.bytes().data() : nullptr;
        const char *b = width > 0 ? second.bytes().data() : nullptr;
        Dims place(first.rank(), 0);
        for (int64_t index = 0; index < first.size(); ++index) {
            if (index % (1 << 20) == 0)
                throwIfStopped();
            if (width > 0 ? std::memcmp(a + index * width, b + index * width, width) != 0
                          : first.values<std::string>()[index] != second.values<std::string>()[index])
                add(index, place);
            for (int axis = first.rank() - 1; axis >= 0 && ++place[axis] == first.dims()[axis]; --axis)
                place[axis] = 0;
        }
    }

    /// "3 of 1024 elements differ, within [2, 0:16], by up to 0.5".
    std::string headline() const
    {
        if (m_count == 1)
            return "element " + toString(m_listed[0].place) + " " + valuesAt(m_listed[0]);
        std::string text = m_count == m_first.size() ? fmt::format("all {} elements differ", m_count)
                                                     : fmt::format("{} of {} elements differ", m_count, m_first.size());
        if (const std::string slice = sliceText(); !slice.empty())
            text += ", within " + slice;
        if (m_areNumbers && m_hasOneFactor)
            return text
                   + (m_factor == -1 ? ", each in its sign" : fmt::format(", each by a factor of {:.4g}", m_factor));
        return m_largestGap > 0 ? text + fmt::format(", by up to {:.4g}", m_largestGap) : text;
    }

    /// The first few, and the one that is furthest off.
    void appendElements(ChangeReasons &reasons) const
    {
        if (m_count == 1)
            return;
        for (const Element &element : m_listed)
            reasons.push_back({toString(element.place), valuesAt(element), true});
        if (m_furthest.index > m_listed.back().index)
            reasons.push_back({toString(m_furthest.place), valuesAt(m_furthest) + ", the furthest off", true});
    }

private:
    struct Element {
        int64_t index = 0;
        Dims place;
    };

    void add(int64_t index, const Dims &place)
    {
        ++m_count;
        if (m_listed.size() < maxListedElements)
            m_listed.push_back({index, place});
        for (size_t axis = 0; axis < place.size(); ++axis) {
            m_lowest[axis] = std::min(m_lowest[axis], place[axis]);
            m_highest[axis] = std::max(m_highest[axis], place[axis]);
        }
        if (!m_areNumbers)
            return;
        const double a = m_first.toDouble(index);
        const double b = m_second.toDouble(index);
        if (const double gap = std::isfinite(a - b) ? std::abs(a - b) : HUGE_VAL; gap > m_largestGap) {
            m_largestGap = gap;
            m_furthest = {index, place};
        }
        // A zero whose sign flipped fits any factor.
        if (a == 0 && b == 0)
            return;
        if (!std::exchange(m_hasFactor, true))
            m_hasOneFactor = std::abs((m_factor = b / a) - 1) > 1e-3 && std::isfinite(m_factor) && m_factor != 0;
        m_hasOneFactor = m_hasOneFactor && std::abs(b - m_factor * a) <= 1e-6 * std::abs(b);
    }

    std::string valuesAt(const Element &element) const
    {
        return fromTo(elementText(m_first, element.index), elementText(m_second, element.index));
    }

    /// The least slice that holds them all, as Python writes it; "" if that is the whole tensor.
    std::string sliceText() const
    {
        std::vector<std::string> axes;
        for (int axis = 0; axis < m_first.rank(); ++axis) {
            const int64_t length = m_highest[axis] - m_lowest[axis] + 1;
            axes.push_back(length == m_first.dim(axis) ? ":"
                           : length == 1               ? std::to_string(m_lowest[axis])
                                                       : fmt::format("{}:{}", m_lowest[axis], m_highest[axis] + 1));
        }
        return std::ranges::count(axes, ":") == std::ssize(axes) ? "" : "[" + absl::StrJoin(axes, ", ") + "]";
    }

    const Tensor &m_first;
    const Tensor &m_second;
    Dims m_lowest;
    Dims m_highest;
    bool m_areNumbers;
    int64_t m_count = 0;
    std::vector<Element> m_listed;
    Element m_furthest;
    double m_largestGap = 0;
    double m_factor = 0;
    bool m_hasFactor = false;
    bool m_hasOneFactor = false;
};

bool areSameAttributes(const Attribute &a, const Attribute &b)
{
    // As text, NaN equals itself, and -0 is not 0.
    if (a.index() == b.index() && (std::holds_alternative<float>(a) || std::holds_alternative<std::vector<float>>(a)))
        return toString(a) == toString(b);
    return a == b || (isEmptyList(a) && isEmptyList(b));
}

/// "_switchyard_saved_value" is "saved value".
std::string labelOf(std::string_view attribute)
{
    constexpr std::string_view prefix = "_switchyard_";
    if (!attribute.starts_with(prefix))
        return std::string(attribute);
    std::string words(attribute.substr(prefix.size()));
    std::ranges::replace(words, '_', ' ');
    return words;
}

ChangeReasons valueChanges(const std::string &label, const Attribute *a, const Attribute *b)
{
    if (a && b && areSameAttributes(*a, *b))
        return {};
    if (std::get_if<Tensor>(a) && std::get_if<Tensor>(b))
        return tensorChanges(label, std::get<Tensor>(*a), std::get<Tensor>(*b));
    const Tensors *listA = std::get_if<Tensors>(a);
    const Tensors *listB = std::get_if<Tensors>(b);
    if (listA && listB && listA->size() == listB->size()) {
        const size_t item = std::ranges::mismatch(*listA, *listB).in1 - listA->begin();
        return tensorChanges(fmt::format("{}[{}]", label, item), (*listA)[item], (*listB)[item]);
    }
    const auto textOf = [](const Attribute *value) {
        return value ? shortened(toString(*value), maxTextLength) : "not set";
    };
    return {{label, textOf(a) == textOf(b) ? "differs within " + textOf(a) : fromTo(textOf(a), textOf(b))}};
}

} // namespace

std::string fromTo(std::string_view first, std::string_view second)
{
    return fmt::format("{} → {}", first, second);
}

ChangeReasons tensorChanges(const std::string &label, const Tensor &first, const Tensor &second)
{
    constexpr int64_t maxShownWhole = 6;
    if (first == second)
        return {};
    const std::string types[] = {typeText(first.dtype(), first.dims()), typeText(second.dtype(), second.dims())};
    const std::string values[] = {summarize(first, maxShownWhole), summarize(second, maxShownWhole)};
    const bool areSmall = std::max(first.size(), second.size()) <= maxShownWhole;
    if (areSmall && first.dtype() == second.dtype() && values[0] != values[1])
        return {{label, fromTo(values[0], values[1])}};
    if (types[0] != types[1] || isHandle(first.dtype()))
        return {{label, fromTo(types[0], types[1])}};
    const ElementSurvey survey(first, second);
    ChangeReasons reasons = {{label, survey.headline()}};
    survey.appendElements(reasons);
    return reasons;
}

ChangeReasons attributeChanges(const Node &first, const Node &second)
{
    std::set<std::string_view> names;
    for (const Node *node : {&first, &second}) {
        for (const Attributes::Entry &entry : node->attributes) {
            if (isTelling(*node, entry))
                names.insert(entry.first);
        }
    }
    ChangeReasons reasons;
    for (const std::string_view name : names) {
        // An input that lowering made has its shape only in its type.
        if (name == "shape" && roleOf(first) == Role::Input && roleOf(second) == Role::Input
            && (!first.findAttribute(name) || !second.findAttribute(name))
            && first.outputs[0].shape == second.outputs[0].shape)
            continue;
        std::ranges::move(valueChanges(labelOf(name), first.findAttribute(name), second.findAttribute(name)),
                          std::back_inserter(reasons));
    }
    return reasons;
}

} // namespace switchyard
