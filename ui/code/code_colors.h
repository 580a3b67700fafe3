#pragma once

#include "core/diagram/palette.h"
#include "core/listing/listing.h"
#include "core/listing/tokens.h"

#include <QTextLayout>

namespace switchyard::ui {

diagram::Color colorOfToken(listing::Token::Kind kind);
/// Whether the line's comment tells of a fault, and so must be read whole. Other comments give way to the code.
bool hasFault(const listing::Line &line);
/// The line as the view holds it: indented, and with its comment only if that has a fault.
QString textOf(const listing::Line &line);
/// The colours of that text, in the present theme.
QList<QTextLayout::FormatRange> colorsOf(const listing::Line &line);

/// Where a byte of a line's code stands in its text, as Qt counts.
int columnOf(const listing::Line &line, size_t byte);
/// The way back. Nothing for a column in the indentation.
std::optional<size_t> byteAt(const listing::Line &line, int column);

} // namespace switchyard::ui
