#include "core/views/paired_pictures.h"

namespace switchyard {
namespace {

using namespace diagram;

/// The boxes that can be opened and that an element lies in or is, outermost first.
std::vector<int> boxesAround(const DisplayList &picture, int element)
{
    std::vector<int> boxes;
    for (; element != noElement; element = picture.elements[element].parent) {
        if (!picture.elements[element].key.empty())
            boxes.push_back(element);
    }
    std::ranges::reverse(boxes);
    return boxes;
}

} // namespace

Point PairedPictures::counterpartOf(Point point) const
{
    // Nodes that are nearer than this many pixels count about alike.
    constexpr double near = 80;
    Point shift;
    double total = 0;
    for (NodeId node = 0; node < partners.size(); ++node) {
        const int own = leader.find(node);
        const int other = partners[node] ? follower.find(partners[node]->id) : noElement;
        if (own == noElement || other == noElement || leader.elements[own].open || follower.elements[other].open)
            continue;
        const Point center = leader.elements[own].bounds.center();
        const Point away = center - point;
        const double squared = near * near + away.x * away.x + away.y * away.y;
        const double weight = 1 / (squared * squared * squared);
        shift = shift + (follower.elements[other].bounds.center() - center) * weight;
        total += weight;
    }
    return total > 0 ? point + shift * (1 / total) : point;
}

int PairedPictures::counterpartOf(int box) const
{
    const size_t depth = boxesAround(leader, box).size();
    for (NodeId node = 0; node < partners.size() && depth > 0; ++node) {
        if (!partners[node] || constantOf(*partners[node]))
            continue;
        const std::vector<int> own = boxesAround(leader, leader.find(node));
        if (own.size() < depth || own[depth - 1] != box)
            continue;
        if (const std::vector<int> other = boxesAround(follower, follower.find(partners[node]->id));
            other.size() >= depth)
            return other[depth - 1];
    }
    return noElement;
}

} // namespace switchyard
