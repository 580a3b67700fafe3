#pragma once

#include <QMenu>

namespace switchyard::ui {

/// The menu bar, to which each part of the window adds its own actions.
struct Menus {
    QMenu *file = nullptr;
    QMenu *edit = nullptr;
    QMenu *view = nullptr;
    QMenu *go = nullptr;
    QMenu *debug = nullptr;
};

} // namespace switchyard::ui
