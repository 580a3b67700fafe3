#pragma once

#include "ui/base/row_list.h"
#include "ui/base/widgets.h"

namespace switchyard {
struct Diagnostic;
}

namespace switchyard::ui {

class Document;
class Selection;

/// What conversion did, in order. Hidden if it did nothing.
class RewritesPanel : public Section {
    Q_OBJECT

public:
    RewritesPanel(Document &document, Selection &selection);
};

/// The faults and warnings, each of which leads to its node. Its tab is there while it has any.
class ProblemsPanel : public RowList {
    Q_OBJECT

public:
    ProblemsPanel(Document &document, Selection &selection, Tabs &tabs);
    /// Until the next conversion.
    void addProblems(const std::vector<Diagnostic> &problems);

private:
    const Document &m_document;
    Tabs &m_tabs;
    std::shared_ptr<std::vector<Diagnostic>> m_problems;
};

} // namespace switchyard::ui
