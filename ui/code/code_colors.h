#pragma once

#include "core/listing/listing.h"

#include <QTextLayout>

namespace switchyard::ui {

/// The colours of Line::text(), in the present theme.
QList<QTextLayout::FormatRange> colorsOf(const listing::Line &line);

/// Where a byte of a line's code stands in its text, as Qt counts.
int columnOf(const listing::Line &line, size_t byte);
/// The way back. Nothing for a column in the indentation.
std::optional<size_t> byteAt(const listing::Line &line, int column);

} // namespace switchyard::ui
