#include "ui/base/why_not.h"

#include <QLabel>
#include <QTimer>

namespace switchyard::ui {

void sayWhyNot(QWidget &part, const QString &reason)
{
    constexpr int shownMilliseconds = 3500;
    constexpr int distanceFromFoot = 24;
    QWidget *window = part.window();
    delete window->findChild<QLabel *>("whyNot", Qt::FindDirectChildrenOnly);
    auto *note = new QLabel(reason, window);
    note->setObjectName("whyNot");
    note->setTextFormat(Qt::PlainText);
    note->setAttribute(Qt::WA_TransparentForMouseEvents);
    note->setStyleSheet("color: white; background: #3a4150; border-radius: 6px; padding: 8px 14px");
    note->adjustSize();
    note->move((window->width() - note->width()) / 2, window->height() - note->height() - distanceFromFoot);
    note->show();
    QTimer::singleShot(shownMilliseconds, note, &QObject::deleteLater);
}

} // namespace switchyard::ui
