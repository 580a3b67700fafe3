#pragma once

#include <QFileInfo>
#include <QSettings>

namespace switchyard::ui {

/// Those that still exist, the latest first.
inline QStringList recentFiles()
{
    QStringList paths = QSettings().value("recentFiles").toStringList();
    paths.removeIf([](const QString &path) { return !QFileInfo::exists(path); });
    return paths;
}

inline void rememberFile(const QString &path)
{
    constexpr int mostRemembered = 8;
    QStringList paths = recentFiles();
    paths.prepend(QFileInfo(path).absoluteFilePath());
    paths.removeDuplicates();
    QSettings().setValue("recentFiles", paths.mid(0, mostRemembered));
}

} // namespace switchyard::ui
