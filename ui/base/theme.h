#pragma once

#include "core/diagram/palette.h"

#include <QColor>
#include <QFont>

namespace switchyard::ui {

using diagram::Color;
using diagram::Theme;

/// The colours around the pictures. Those inside them are diagram::Color.
enum class Chrome { Panel, Field, Track, Hover, Selected, CurrentRow, Danger, DangerFill, Warning };

/// Restyles the whole application. Every widget then gets a palette change.
void applyTheme(Theme theme);
Theme currentTheme();

QColor colorOf(Color color, double opacity = 1);
QColor colorOf(Chrome color);

QFont sansFont(int pixels = 13, QFont::Weight weight = QFont::Normal);
QFont monoFont(int pixels = 12, QFont::Weight weight = QFont::Normal);

} // namespace switchyard::ui
