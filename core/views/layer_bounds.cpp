#include "core/views/layer_bounds.h"

#include "core/diagram/hierarchy.h"

#include <algorithm>

namespace switchyard {

std::optional<diagram::Rect> boundsOfLayers(const Graph &graph, const diagram::DisplayList &picture)
{
    using namespace diagram;
    const auto isOpenLayer = [&](const Element &element) {
        return element.open && element.box != noBox && holdsLayers(picture.hierarchy->boxes[element.box]);
    };
    if (std::ranges::none_of(picture.elements, isOpenLayer))
        return std::nullopt;
    std::optional<Rect> bounds;
    for (const Box &box : picture.hierarchy->boxes) {
        const int shown = box.kind == BoxKind::Node ? picture.find(box.node) : noElement;
        if (shown == noElement || picture.elements[shown].faded
            || std::ranges::none_of(graph.find(box.node)->inputs, isWeight))
            continue;
        const Rect &own = picture.elements[shown].bounds;
        bounds = bounds ? bounds->united(own) : own;
    }
    return bounds;
}

} // namespace switchyard
