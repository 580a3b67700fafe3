#pragma once

#include "core/ops/op.h"

#include <cstdint>

namespace switchyard::diagram {

enum class Theme { Light, Dark };

/// A colour by what it means, so that one layout serves both themes.
enum class Color : uint8_t {
    None,
    Canvas,
    Divider,
    Text,
    MutedText,
    Edge,
    Card,
    CardBorder,
    Pill,
    Control, ///< Switch, Merge and Enter; the header of an If.
    ControlText,
    ControlMutedText,
    Loop,
    Then,
    Else,
    Case,
    Group,   ///< Name scopes, calls and functions.
    Accent,  ///< The selection, and values shown on edges.
    Current, ///< The debugger's step.
    // The headers of cards, in the order of Category.
    Math,
    Logic,
    Shape,
    Index,
    Network,
    Activation,
    Random,
    State,
    Strings,
    Data,
    Flow,
    Other,
    // What happened to a node between two stages.
    Added,
    Changed,
    Moved,
    Fault, ///< What an error points at.
};

/// 0xRRGGBB.
uint32_t rgbOf(Color color, Theme theme);

Color colorOf(Category category);
Color colorOf(RegionKind kind);

} // namespace switchyard::diagram
