#pragma once

class QString;
class QWidget;

namespace switchyard::ui {

/// Says why a key did nothing, for a few seconds, at the foot of the window that holds `part`.
void sayWhyNot(QWidget &part, const QString &reason);

} // namespace switchyard::ui
