#include "ui/panels/outline_panel.h"

#include "core/views/outline.h"
#include "ui/base/qt_text.h"
#include "ui/base/row_list.h"
#include "ui/base/theme.h"
#include "ui/base/why_not.h"
#include "ui/document.h"

namespace switchyard::ui {
namespace {

/// It asks for the height of this many rows.
constexpr size_t firstRows = 16;
/// QTreeView recurses on the depth of what is open.
constexpr int deepestShown = 64;
constexpr int deepestAtFirst = 16;

} // namespace

class OutlineModel : public QAbstractItemModel {
public:
    using QAbstractItemModel::QAbstractItemModel;

    void setOutline(std::optional<Outline> outline)
    {
        beginResetModel();
        m_outline = std::move(outline);
        endResetModel();
    }

    const std::optional<Outline> &outline() const { return m_outline; }
    const OutlineEntry &entry(const QModelIndex &index) const { return m_outline->entries()[index.internalId()]; }
    QModelIndex indexOf(int entry) const
    {
        return entry < 0 ? QModelIndex() : createIndex(m_outline->entries()[entry].row, 0, entry);
    }

    QModelIndex index(int row, int column, const QModelIndex &parent) const override
    {
        return hasIndex(row, column, parent) ? indexOf(parent.isValid() ? entry(parent).children[row] : 0)
                                             : QModelIndex();
    }
    QModelIndex parent(const QModelIndex &child) const override
    {
        return indexOf(child.isValid() ? entry(child).parent : -1);
    }
    int rowCount(const QModelIndex &parent) const override
    {
        return parent.isValid() ? static_cast<int>(entry(parent).children.size()) : m_outline.has_value();
    }
    int columnCount(const QModelIndex &) const override { return 1; }

    QVariant data(const QModelIndex &index, int role) const override
    {
        if (!index.isValid())
            return {};
        const OutlineEntry &shown = entry(index);
        const bool isRoot = shown.parent < 0;
        return Row{toQt(shown.label), toQt(shown.detail), isRoot ? QColor() : colorOf(shown.color), isRoot,
                   toQt(shown.name)}
            .data(role);
    }

private:
    std::optional<Outline> m_outline;
};

OutlinePanel::OutlinePanel(Document &document, Selection &selection)
    : Section(tr("Outline")), m_document(document), m_selection(selection), m_model(new OutlineModel(this)),
      m_view(new RowView(RowView::Detail::Beside))
{
    m_view->setObjectName("outline");
    m_view->setModel(m_model);
    m_view->setMostRowsWanted(firstRows);
    setContent(m_view);

    connect(&document, &Document::converted, this, &OutlinePanel::rebuild);
    connect(&selection, &Selection::changed, this, [this](const QObject *source) {
        if (source != this)
            showSelection();
    });
    connect(m_view, &RowView::chosen, this, [this](const QModelIndex &index) {
        const OutlineEntry &entry = m_model->entry(index);
        m_selection.select({entry.node, Stage::After, entry.regionIndex}, this);
    });
    connect(m_view, &RowView::activated, this, [this](const QModelIndex &index) {
        const OutlineEntry &entry = m_model->entry(index);
        if (entry.regionIndex >= 0 || !entry.node)
            Q_EMIT enterRequested(entry.node, entry.regionIndex);
        else
            m_view->setExpanded(index, !m_view->isExpanded(index));
    });
}

void OutlinePanel::rebuild()
{
    m_model->setOutline(std::nullopt);
    if (!m_document.isOpen())
        return m_job.cancel();
    m_job.start([conversion = m_document.conversion(),
                 title = m_document.title().toStdString()] { return Outline(conversion->after(), title); },
                [this](Outline outline) {
                    m_model->setOutline(std::move(outline));
                    expandAtFirst();
                    showSelection();
                });
}

/// Every loop and cond gets a row. The branches of the innermost get theirs if all then fits.
void OutlinePanel::expandAtFirst()
{
    const std::vector<OutlineEntry> &entries = m_model->outline()->entries();
    std::vector<int> depths(entries.size());
    std::vector<bool> holdsOwner(entries.size());
    for (size_t index = 1; index < entries.size(); ++index)
        depths[index] = depths[entries[index].parent] + 1;
    for (size_t index = entries.size(); index-- > 1;) {
        if (holdsOwner[index] || entries[index].regionIndex < 0)
            holdsOwner[entries[index].parent] = true;
    }
    // While a layout is pending, expanding a row costs nothing more.
    m_view->reset();
    for (int index = 0; index < std::ssize(entries); ++index) {
        if (depths[index] < deepestAtFirst && (holdsOwner[index] || entries.size() <= firstRows))
            m_view->expand(m_model->indexOf(index));
    }
    m_view->updateGeometry();
}

void OutlinePanel::step(int direction)
{
    if (!m_model->outline())
        return;
    const std::vector<OutlineEntry> &entries = m_model->outline()->entries();
    const auto count = std::ssize(entries);
    auto index = ptrdiff_t{selectedEntry()};
    for (ptrdiff_t tried = 0; tried < count; ++tried) {
        index = (index + count + direction) % count;
        if (entries[index].node && entries[index].regionIndex < 0)
            return m_selection.select({entries[index].node, Stage::After});
    }
    sayWhyNot(*this, tr("The converted model has no loop or cond."));
}

int OutlinePanel::selectedEntry() const
{
    const Subject &subject = m_selection.subject();
    if (!subject.node || !m_model->outline())
        return 0;
    const std::vector<NodeId> nodes = m_document.provenance().counterparts(*subject.node, Stage::After);
    return nodes.empty() ? 0 : m_model->outline()->entryOf(nodes.front(), subject.regionIndex);
}

void OutlinePanel::showSelection()
{
    std::vector<int> chain;
    for (int entry = selectedEntry(); entry > 0; entry = m_model->outline()->entries()[entry].parent)
        chain.push_back(entry);
    m_view->showCurrent(
        m_model->indexOf(chain.empty() ? -1 : chain[std::max<int>(0, std::ssize(chain) - deepestShown)]));
}

} // namespace switchyard::ui
