#pragma once

#include <algorithm>

namespace switchyard::diagram {

/// In pixels at a zoom of 1, with y growing downwards.
struct Point {
    double x = 0;
    double y = 0;

    Point operator+(Point other) const { return {x + other.x, y + other.y}; }
    Point operator-(Point other) const { return {x - other.x, y - other.y}; }
    Point operator*(double factor) const { return {x * factor, y * factor}; }
    bool operator==(const Point &) const = default;
};

struct Extent {
    double width = 0;
    double height = 0;

    bool operator==(const Extent &) const = default;
};

struct Rect {
    double x = 0;
    double y = 0;
    double width = 0;
    double height = 0;

    double right() const { return x + width; }
    double bottom() const { return y + height; }
    Point topLeft() const { return {x, y}; }
    Point center() const { return {x + width / 2, y + height / 2}; }

    Rect movedBy(Point offset) const { return {x + offset.x, y + offset.y, width, height}; }
    Rect grownBy(double margin) const { return {x - margin, y - margin, width + 2 * margin, height + 2 * margin}; }
    Rect united(const Rect &other) const
    {
        const double left = std::min(x, other.x);
        const double top = std::min(y, other.y);
        return {left, top, std::max(right(), other.right()) - left, std::max(bottom(), other.bottom()) - top};
    }

    bool contains(const Rect &other) const
    {
        return x <= other.x && y <= other.y && other.right() <= right() && other.bottom() <= bottom();
    }
    bool overlaps(const Rect &other) const
    {
        return x < other.right() && other.x < right() && y < other.bottom() && other.y < bottom();
    }
    bool operator==(const Rect &) const = default;
};

} // namespace switchyard::diagram
