#include "core/views/heat_overlay.h"

#include "core/diagram/text_metrics.h"

#include <cmath>

namespace switchyard {

using namespace diagram;

namespace {

constexpr Font heatBadgeFont{9.5, 700, Typeface::Mono};
constexpr Font titleFont{11, 600};
constexpr Font endFont{10, 400, Typeface::Mono};

/// The tint lies over a box's text, which must stay readable.
Paint tintOf(Color color, double share)
{
    constexpr double palest = 0.04;
    constexpr double deepest = 0.45;
    return {color, static_cast<float>(std::lerp(palest, deepest, share))};
}

struct Scale {
    double lowest = 0;
    double highest = 0;
    bool isLogarithmic = false;

    double shareOf(double value) const
    {
        if (!std::isfinite(value) || highest <= lowest)
            return 1;
        return isLogarithmic ? std::log(value / lowest) / std::log(highest / lowest) : value / highest;
    }
};

bool isShown(std::optional<double> value)
{
    return value && (*value > 0 || std::isnan(*value));
}

Scale scaleOf(const Heat &heat, const DisplayList &picture, const ElementValues &values)
{
    std::vector<double> tinted;
    for (size_t index = 0; index < values.size(); ++index) {
        if (isShown(values[index]) && std::isfinite(*values[index]) && !picture.elements[index].open)
            tinted.push_back(*values[index]);
    }
    if (tinted.empty())
        return {};
    const auto [lowest, highest] = std::ranges::minmax(tinted);
    return {heat.isLogarithmic ? lowest : 0, highest, heat.isLogarithmic};
}

Element tint(const Element &box, Paint paint)
{
    const auto *face = box.primitives.empty() ? nullptr : std::get_if<RoundedBox>(&box.primitives[0]);
    return {.bounds = box.bounds,
            .primitives = {RoundedBox{.rect = box.bounds, .radius = face ? face->radius : 4, .fill = paint}}};
}

/// It straddles the top edge, on the right, clear of the heading and of an edge that arrives in the middle.
Element heatBadge(const Element &box, const std::string &text, Color color)
{
    const double width = textWidth(text, heatBadgeFont) + 8;
    const Rect rect{std::max(box.bounds.right() + 4 - width, box.bounds.center().x + 5), box.bounds.y - 10, width, 13};
    const Point baseline{rect.center().x, baselineFor(rect.center().y, heatBadgeFont)};
    return {.bounds = rect,
            .primitives = {RoundedBox{.rect = rect, .radius = 4, .fill = {Color::Canvas}, .border = {color, 0.55F}},
                           TextRun{text, baseline, heatBadgeFont, Anchor::Middle, color}}};
}

Element legendOf(const Heat &heat, const Scale &scale)
{
    constexpr double padding = 10;
    constexpr int steps = 12;
    const std::string title = heat.title + (scale.isLogarithmic ? ", log scale" : "");
    const double width = steps * std::ceil(std::max(156.0, textWidth(title, titleFont)) / steps);
    const bool hasScale = scale.highest > 0;
    Element legend{.bounds = {0, 0, width + 2 * padding, hasScale ? 58.0 : 44.0}};
    legend.primitives = {RoundedBox{legend.bounds, 6, {Color::Canvas}, {Color::Divider}},
                         TextRun{title, {padding, 19}, titleFont}};
    const auto write = [&](std::string text, double x, Anchor anchor) {
        legend.primitives.emplace_back(
            TextRun{std::move(text), {x, legend.bounds.height - 9}, endFont, anchor, Color::MutedText});
    };
    if (!hasScale) {
        write("nothing to compare", padding, Anchor::Start);
        return legend;
    }
    for (int step = 0; step < steps; ++step)
        legend.primitives.emplace_back(RoundedBox{.rect = {padding + step * width / steps, 26, width / steps, 9},
                                                  .fill = tintOf(heat.color, step / (steps - 1.0))});
    write(heat.spell(scale.lowest), padding, Anchor::Start);
    write(heat.spell(scale.highest), padding + width, Anchor::End);
    return legend;
}

} // namespace

bool holdsNodes(const Element &element)
{
    return element.kind != ElementKind::Row && element.kind != ElementKind::Port && element.kind != ElementKind::Edge;
}

ElementValues largestInBoxes(const DisplayList &picture, std::span<const std::optional<double>> byNode)
{
    ElementValues values(picture.elements.size());
    const auto offer = [&values](int element, std::optional<double> value) {
        if (element != noElement && value && (!values[element] || *value > *values[element] || std::isnan(*value)))
            values[element] = value;
    };
    for (NodeId node = 0; node < byNode.size(); ++node)
        offer(picture.find(node), byNode[node]);
    for (size_t index = values.size(); index-- > 0;)
        offer(picture.elements[index].parent, values[index]);
    return values;
}

void addHeat(const Heat &heat, const DisplayList &picture, Overlay &overlay)
{
    ElementValues values = heat.valuesOf(picture);
    values.resize(picture.elements.size());
    for (size_t index = 0; index < values.size(); ++index) {
        if (!holdsNodes(picture.elements[index]))
            values[index].reset();
    }
    const Scale scale = scaleOf(heat, picture, values);
    std::vector<Element> marks;
    for (size_t index = 0; index < values.size(); ++index) {
        const Element &box = picture.elements[index];
        if (!isShown(values[index]))
            continue;
        if (!box.open)
            marks.push_back(tint(box, tintOf(heat.color, scale.shareOf(*values[index]))));
        marks.push_back(heatBadge(box, heat.spell(*values[index]), box.open ? Color::MutedText : heat.color));
    }
    // The debugger's marks stay on top.
    overlay.marks.insert(overlay.marks.begin(), marks.begin(), marks.end());
    overlay.legend = legendOf(heat, scale);
}

} // namespace switchyard
