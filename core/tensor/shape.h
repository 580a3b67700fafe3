#pragma once

#include "core/support/small_vector.h"

#include <cstdint>
#include <optional>
#include <string>

namespace switchyard {

using Dims = SmallVector<int64_t, 4>;

inline constexpr int64_t unknownDim = -1;

/// The product. Throws Error if a dimension is negative or the product overflows.
int64_t elementCount(const Dims &dims);

/// "[2,?,3]"
std::string toString(const Dims &dims);

/// What is known of a tensor's dimensions before a run: perhaps not even how many there are.
class Shape {
public:
    /// Of unknown rank.
    Shape() = default;
    /// Any negative dimension is unknown.
    Shape(Dims dims);
    static Shape scalar() { return Shape(Dims{}); }
    static Shape ofRank(int rank) { return Shape(Dims(rank, unknownDim)); }

    bool hasRank() const { return m_hasRank; }
    /// -1 if unknown.
    int rank() const { return m_hasRank ? static_cast<int>(m_dims.size()) : -1; }
    /// Empty if the rank is unknown.
    const Dims &dims() const { return m_dims; }
    /// Counts from the end if `axis` is negative. Unknown if the rank is; throws Error if out of range.
    int64_t dim(int axis) const;
    bool isFullyKnown() const;
    bool admits(const Dims &dims) const;

    bool operator==(const Shape &) const = default;

private:
    Dims m_dims;
    bool m_hasRank = false;
};

/// What holds of a value that has either shape.
Shape joinShapes(const Shape &a, const Shape &b);

/// What holds of a value that has both shapes; nothing if they disagree.
std::optional<Shape> meetShapes(const Shape &a, const Shape &b);

/// "[2,?,3]", "[]" for a scalar, "[*]" for an unknown rank.
std::string toString(const Shape &shape);

} // namespace switchyard
