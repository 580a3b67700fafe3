#pragma once

#include <QString>

#include <map>

class QMenu;
class QWidget;

namespace switchyard {
class Graph;
struct GraphInput;
struct Value;
} // namespace switchyard

namespace switchyard::ui {

class Document;

/// Pins, shapes or feeds, by any name that the user gave an input.
using InputTexts = std::map<std::string, std::string>;

const std::string *findIn(const InputTexts &texts, const GraphInput &input);
/// A blank text erases the input's.
void setIn(InputTexts &texts, const GraphInput &input, const QString &text);

/// Opens a dialog, and returns at once.
void askForShape(Document &document, const GraphInput &input, QWidget *parent);

/// Offers to pin, to cut and to choose the outputs, at a value of one of the document's stages.
/// The menu must close when the document is converted again.
void addWhatIfActions(QMenu &menu, Document &document, const Graph &graph, const Value &value);

} // namespace switchyard::ui
