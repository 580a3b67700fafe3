#pragma once

#include "core/graph/graph.h"
#include "core/pipeline/model_options.h"

#include <QString>

#include <map>

class QMenu;
class QWidget;

namespace switchyard::ui {

class Document;

/// The key under which the user named the input among pins, shapes or feeds, or else its own name.
template <class Value>
std::string keyIn(const std::map<std::string, Value> &values, const GraphInput &input)
{
    for (const std::string &key : {input.name + ":0", input.node->name, input.node->name + ":0"}) {
        if (values.contains(key))
            return key;
    }
    return input.name;
}

template <class Value>
const Value *findIn(const std::map<std::string, Value> &values, const GraphInput &input)
{
    const auto found = values.find(keyIn(values, input));
    return found == values.end() ? nullptr : &found->second;
}

/// These take what the user typed, and a blank text erases the input's. The last throws Error if it is no shape.
void setIn(std::map<std::string, std::string> &feed, const GraphInput &input, const QString &text);
void setIn(std::map<std::string, Pin> &pins, const GraphInput &input, const QString &text);
void setIn(std::map<std::string, NamedShape> &shapes, const GraphInput &input, const QString &text);

/// Opens a dialog, and returns at once.
void askForShape(Document &document, const GraphInput &input, QWidget *parent);

/// Makes the menu list the dimensions that can be pinned or bounded.
void fillDimensionsMenu(QMenu &menu, Document &document, QWidget *parent);

/// Offers to pin, to cut and to choose the outputs, at a value of one of the document's stages.
/// The menu must close when the document is converted again.
void addWhatIfActions(QMenu &menu, Document &document, const Graph &graph, const Value &value);

} // namespace switchyard::ui
