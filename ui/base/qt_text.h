#pragma once

#include "core/support/text.h"

#include <QString>

#include <filesystem>

namespace switchyard::ui {

/// One line of text from core or from a model, with any control characters made visible.
inline QString toQt(std::string_view text)
{
    return QString::fromStdString(printable(text));
}

inline QString fromPath(const std::filesystem::path &path)
{
    return QString::fromLocal8Bit(path.c_str());
}

inline std::filesystem::path toPath(const QString &path)
{
    return path.toLocal8Bit().toStdString();
}

/// Qt takes a tooltip for HTML if it looks like it, and a model's names may look like anything.
inline QString plainToolTip(const QString &text)
{
    return text.isEmpty() ? text : "<p style='white-space:pre-wrap'>" + text.toHtmlEscaped() + "</p>";
}

} // namespace switchyard::ui
