#pragma once

#include "core/diagram/palette.h"

#include <QStringList>

#include <optional>

namespace switchyard::ui {

// What the window keeps between runs. Users' files hold these keys for good, so a key never changes its meaning.
// Settings of a later version are neither read nor written.

struct WindowLayout {
    QByteArray geometry;
    int sideBarWidth = 224;
    int inspectorWidth = 256;
    int tabsHeight = 200;
    bool showsSideBar = true;
    bool showsInspector = true;
    bool sideBySide = true;
};

WindowLayout rememberedLayout();
void rememberLayout(const WindowLayout &layout);

/// Nothing until the user has chosen one.
std::optional<diagram::Theme> rememberedTheme();
void rememberTheme(diagram::Theme theme);

/// Those that still exist, the latest first.
QStringList recentFiles();
void rememberFile(const QString &path);

} // namespace switchyard::ui
