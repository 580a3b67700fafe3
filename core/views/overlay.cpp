#include "core/views/overlay.h"

namespace switchyard {

using namespace diagram;

namespace {

void moveBy(Element &element, Point shift)
{
    const auto move = [shift](auto &part) {
        if constexpr (requires { part.rect; })
            part.rect = part.rect.movedBy(shift);
        else if constexpr (requires { part.position; })
            part.position = part.position + shift;
        else
            std::ranges::for_each(part.points, [shift](Point &point) { point = point + shift; });
    };
    element.bounds = element.bounds.movedBy(shift);
    for (Primitive &primitive : element.primitives)
        std::visit(move, primitive);
}

} // namespace

DisplayList flattened(DisplayList picture, const Overlay &overlay)
{
    for (int index = 0; index < std::ssize(picture.elements); ++index) {
        Element &element = picture.elements[index];
        element.faded = element.faded || overlay.fades(index);
        if (overlay.unlabels(index))
            std::erase_if(element.primitives,
                          [](const Primitive &part) { return std::holds_alternative<TextRun>(part); });
    }
    for (const Element &mark : overlay.marks) {
        picture.elements.push_back(mark);
        picture.size.width = std::max(picture.size.width, mark.bounds.right() + 8);
    }
    if (overlay.legend) {
        constexpr double margin = 12;
        Element &legend = picture.elements.emplace_back(*overlay.legend);
        moveBy(legend, {margin, picture.size.height});
        picture.size = {std::max(picture.size.width, legend.bounds.right() + margin), legend.bounds.bottom() + margin};
    }
    return picture;
}

DisplayList cropped(const DisplayList &picture, const Overlay &overlay, const std::vector<int> &elements)
{
    constexpr double margin = 16;
    Rect area = picture.elements[elements.front()].bounds;
    for (const int element : elements)
        area = area.united(picture.elements[element].bounds);
    area = area.grownBy(margin);
    // A badge may stick out; the ring of a box around all of it is not wanted.
    const Rect near = area;
    for (const Element &mark : overlay.marks) {
        if (mark.bounds.overlaps(near) && mark.bounds.height <= margin)
            area = area.united(mark.bounds.grownBy(4));
    }

    DisplayList part{.size = {area.width, area.height}};
    const DisplayList whole = flattened(picture, overlay);
    for (const Element &element : whole.elements) {
        if (!area.contains(element.bounds))
            continue;
        part.elements.push_back({.kind = element.kind,
                                 .bounds = element.bounds,
                                 .primitives = element.primitives,
                                 .tooltip = element.tooltip,
                                 .faded = element.faded});
        moveBy(part.elements.back(), area.topLeft() * -1);
    }
    return part;
}

void fadeAllBut(const std::vector<bool> &kept, const DisplayList &picture, Overlay &overlay)
{
    const std::vector<Element> &elements = picture.elements;
    std::vector<bool> lit(elements.size());
    for (NodeId node = 0; node < kept.size(); ++node) {
        if (kept[node] && picture.find(node) != noElement)
            lit[picture.find(node)] = true;
    }
    for (size_t index = elements.size(); index-- > 0;) {
        const Element &element = elements[index];
        lit[index] = lit[index] || (element.node && kept[*element.node]);
        if (lit[index] && element.parent != noElement && element.kind != ElementKind::Row)
            lit[element.parent] = true;
    }
    overlay.faded.resize(elements.size());
    for (size_t index = 0; index < elements.size(); ++index) {
        if (elements[index].kind == ElementKind::Row)
            lit[index] = lit[elements[index].parent];
        const int to = elements[index].to;
        overlay.faded[index] = overlay.faded[index] || !lit[index] || (to != noElement && !lit[to]);
    }
}

} // namespace switchyard
