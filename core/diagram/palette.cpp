#include "core/diagram/palette.h"

namespace switchyard::diagram {
namespace {

struct Shades {
    uint32_t light;
    uint32_t dark;
};

/// In the order of Color.
constexpr Shades shades[] = {
    {0x000000, 0x000000}, // None
    {0xffffff, 0x15181e}, // Canvas
    {0xd9dde3, 0x313743}, // Divider
    {0x1f2430, 0xe6e9ef}, // Text
    {0x6b7280, 0x9aa3b2}, // MutedText
    {0x8a92a1, 0x788294}, // Edge
    {0xffffff, 0x1e222b}, // Card
    {0xb9c0cc, 0x4a5364}, // CardBorder
    {0xeceef1, 0x2b303b}, // Pill
    {0x3a4152, 0x566079}, // Control
    {0xffffff, 0xffffff}, // ControlText
    {0xc9cfdb, 0xd3d9e5}, // ControlMutedText
    {0x6d5bd0, 0xa396f5}, // Loop
    {0x0f8b8d, 0x3cc3c1}, // Then
    {0xc2571a, 0xf0955a}, // Else
    {0xa23b8c, 0xe08acd}, // Case
    {0x5b6678, 0x9fabbf}, // Group
    {0x2563eb, 0x6ea0ff}, // Accent
    {0xf5b301, 0xf5b301}, // Current
    {0xdfe8f5, 0x293a55}, // Math
    {0xe6e1f5, 0x3a3358}, // Logic
    {0xefe9dd, 0x443d2e}, // Shape
    {0xdcefec, 0x234442}, // Index
    {0xc6dbf7, 0x27497c}, // Network
    {0xf8e1dc, 0x55322e}, // Activation
    {0xf6e0ee, 0x502f47}, // Random
    {0xf9eec8, 0x4e431d}, // State
    {0xe9f0d5, 0x3a4526}, // Strings
    {0xdaf0de, 0x25462f}, // Data
    {0xdcdfe8, 0x394052}, // Flow
    {0xeceef1, 0x303641}, // Other
    {0x1a7f45, 0x56d08a}, // Added
    {0xb7791f, 0xe9b44c}, // Changed
    {0x2563eb, 0x6ea0ff}, // Moved
    {0xd12f3f, 0xff7b86}, // Fault
};
static_assert(std::size(shades) == static_cast<size_t>(Color::Fault) + 1);

} // namespace

uint32_t rgbOf(Color color, Theme theme)
{
    const Shades &found = shades[static_cast<size_t>(color)];
    return theme == Theme::Light ? found.light : found.dark;
}

Color colorOf(Category category)
{
    static_assert(static_cast<int>(Color::Other) - static_cast<int>(Color::Math) == static_cast<int>(Category::Other));
    return static_cast<Color>(static_cast<int>(Color::Math) + static_cast<int>(category));
}

Color colorOf(RegionKind kind)
{
    using enum Color;
    // In the order of RegionKind.
    constexpr Color colors[] = {Group, Then, Else, Case, Loop, Loop, Group, Group};
    static_assert(std::size(colors) == static_cast<size_t>(RegionKind::Function) + 1);
    return colors[static_cast<size_t>(kind)];
}

} // namespace switchyard::diagram
