#include "core/diagram/fault_marks.h"

#include "core/diagram/text_metrics.h"

#include <absl/strings/str_split.h>

#include <cmath>
#include <map>

namespace switchyard::diagram {
namespace {

constexpr size_t maxInTooltip = 3;
constexpr size_t maxListed = 20;
constexpr size_t maxWordLength = 60;
constexpr Font listFont{11};
constexpr double lineHeight = 15;
constexpr double margin = 16;
constexpr double badgeRadius = 6.5;
constexpr double minListWidth = 520;

void addBadge(Element &element, Point center)
{
    constexpr Font signFont{10.5, 700};
    element.primitives.emplace_back(RoundedBox{
        .rect = Rect{center.x, center.y, 0, 0}.grownBy(badgeRadius), .radius = badgeRadius, .fill = {Color::Fault}});
    element.primitives.emplace_back(
        TextRun{"!", {center.x, baselineFor(center.y, signFont)}, signFont, Anchor::Middle, Color::Canvas});
}

/// The badge is at the left, since the mark of a change is at the right.
void addFaultMark(Element &element)
{
    const auto *body = element.primitives.empty() ? nullptr : std::get_if<RoundedBox>(&element.primitives.front());
    const double radius = body ? body->radius : 0;
    for (const double outset : {0, 1})
        element.primitives.emplace_back(
            RoundedBox{.rect = element.bounds.grownBy(outset), .radius = radius + outset, .border = {Color::Fault}});
    addBadge(element, element.bounds.topLeft() + Point{1, 1});
}

std::string describe(const Fault &fault)
{
    return printable(fault.diagnostic.node + ": " + fault.diagnostic.cause);
}

std::vector<std::string> wrapped(const std::string &text, double width)
{
    std::vector<std::string> lines(1);
    for (const std::string &whole : std::vector<std::string>(absl::StrSplit(text, ' '))) {
        const std::string word = shortened(whole, maxWordLength);
        if (!lines.back().empty() && textWidth(lines.back() + " " + word, listFont) > width)
            lines.emplace_back();
        lines.back() += (lines.back().empty() ? "" : " ") + word;
    }
    return lines;
}

} // namespace

void markFaults(DisplayList &picture, const Faults &faults)
{
    std::map<int, size_t> counts;
    for (const Fault &fault : faults) {
        int index = picture.find(fault.node);
        if (index == noElement)
            continue;
        if (picture.elements[index].kind == ElementKind::Row)
            index = picture.elements[index].parent;
        Element &element = picture.elements[index];
        const size_t count = ++counts[index];
        if (count == 1)
            addFaultMark(element);
        if (count <= maxInTooltip)
            element.tooltip += "\n" + describe(fault);
    }
    for (const auto &[index, count] : counts) {
        if (count > maxInTooltip)
            picture.elements[index].tooltip +=
                "\nand " + counted(static_cast<int64_t>(count - maxInTooltip), "more fault");
    }
}

void appendFaultList(DisplayList &picture, const Faults &faults)
{
    std::vector<std::string> texts;
    for (const Fault &fault : faults) {
        if (picture.find(fault.node) != noElement)
            texts.push_back(describe(fault));
    }
    if (texts.empty())
        return;
    if (const size_t count = texts.size(); count > maxListed) {
        texts.resize(maxListed - 1);
        texts.push_back("and " + counted(static_cast<int64_t>(count - texts.size()), "more fault"));
    }
    const double width = std::max(picture.size.width, minListWidth);
    const double left = margin + 2 * badgeRadius + 7;
    Element list{.kind = ElementKind::Group};
    double y = picture.size.height + lineHeight / 2;
    for (const std::string &text : texts) {
        addBadge(list, {margin + badgeRadius, y});
        for (std::string &line : wrapped(text, width - left - margin)) {
            list.primitives.emplace_back(TextRun{std::move(line), {left, baselineFor(y, listFont)}, listFont});
            y += lineHeight;
        }
        y += 5;
    }
    list.bounds = {0, picture.size.height, width, y - picture.size.height};
    picture.size = {width, std::ceil(y)};
    picture.elements.push_back(std::move(list));
}

} // namespace switchyard::diagram
