#include "ui/panels/report_panels.h"

#include "core/dialects/call_scopes.h"
#include "core/pipeline/fitted_stage.h"
#include "core/support/name_parts.h"
#include "core/support/ranges.h"
#include "core/views/node_details.h"
#include "ui/base/qt_text.h"
#include "ui/base/theme.h"
#include "ui/document.h"
#include "ui/remedy_buttons.h"
#include "ui/selection.h"

namespace switchyard::ui {
namespace {

/// A large model has thousands of rewrites, of which few are ever seen, so they are labelled a page at a time.
constexpr size_t rewritesPerPage = 256;

/// For each rewrite of a page, what tells its subject from those of the others of its kind.
std::vector<std::string> subjectsOf(const Provenance &story, size_t page)
{
    const size_t first = page * rewritesPerPage;
    std::vector<std::string> subjects(std::min(rewritesPerPage, story.rewriteCount() - first));
    std::map<RewriteKind, std::vector<std::string>> byKind;
    for (size_t index = first; index < first + subjects.size(); ++index)
        byKind[story.rewrite(index).kind].push_back(withoutCallScopes(story.rewrite(index).subject));
    for (auto &[kind, names] : byKind)
        names = distinctLabels(names, 20);
    for (size_t index = subjects.size(); index-- > 0;)
        subjects[index] = takeLast(byKind[story.rewrite(first + index).kind]);
    return subjects;
}

Row rowOf(const Rewrite &rewrite, const std::string &subject)
{
    const std::string separator = rewrite.subject.empty() || rewrite.summary.empty() ? "" : " · ";
    return {.title = toQt(rewriteTitle(rewrite.kind)),
            .detail = toQt(subject + separator + rewrite.summary),
            .name = toQt(rewrite.subject)};
}

/// Null if the problem is no fault.
const Fault *faultOf(const Conversion *conversion, const Diagnostic &problem)
{
    if (!conversion)
        return nullptr;
    const auto found = std::ranges::find(conversion->faults(), problem, &Fault::diagnostic);
    return found == conversion->faults().end() ? nullptr : &*found;
}

Row rowOf(const Diagnostic &problem, bool isFault)
{
    return {toQt(problem.node.empty() ? problem.cause : problem.node + ": " + problem.cause),
            toQt(problem.remedy.text(spellAsButton)), colorOf(isFault ? Chrome::Danger : Chrome::Warning)};
}

} // namespace

RewritesPanel::RewritesPanel(Document &document, Selection &selection) : Section(tr("Rewrites"))
{
    auto *list = new RowList(RowView::Detail::Below);
    list->setObjectName("rewrites");
    list->setMostRowsWanted(3);
    // It is the last in the side bar, and takes what room is left.
    setKind(this, "");
    setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Expanding);
    setContent(list);

    connect(&document, &Document::converted, this, [this, list, &document] {
        const std::optional<Provenance> story = document.isOpen() ? std::optional(document.provenance()) : std::nullopt;
        const auto pages = std::make_shared<std::map<size_t, std::vector<std::string>>>();
        list->setRows(story ? story->rewriteCount() : 0, [story, pages](int row) {
            std::vector<std::string> &subjects = (*pages)[row / rewritesPerPage];
            if (subjects.empty())
                subjects = subjectsOf(*story, row / rewritesPerPage);
            return rowOf(story->rewrite(row), subjects[row % rewritesPerPage]);
        });
        setVisible(list->count() > 0);
    });
    connect(list, &RowView::chosen, this,
            [&selection](const QModelIndex &index) { selection.select({.rewrite = index.row()}); });
    connect(&selection, &Selection::changed, this, [list, &selection] {
        const std::optional<size_t> rewrite = selection.subject().rewrite;
        list->showCurrentRow(rewrite ? static_cast<int>(*rewrite) : -1);
    });
}

ProblemsPanel::ProblemsPanel(Document &document, Selection &selection, Tabs &tabs)
    : RowList(Detail::Below), m_document(document), m_tabs(tabs), m_problems(std::make_shared<Diagnostics>())
{
    setObjectName("problems");
    setViewportMargins(0, 6, 0, 0);
    tabs.addPage(this, {});
    addRemedyButtons(*this, document, [this](int row) { return (*m_problems)[row].remedy; });
    connect(&document, &Document::converted, this, [this, &document] {
        m_problems = std::make_shared<Diagnostics>();
        addProblems(document.isOpen() ? document.problems() : Diagnostics());
    });
    connect(this, &RowView::chosen, this, [this, &document, &selection](const QModelIndex &index) {
        // Two nodes of an invalid model may have one name.
        if (const Fault *fault = faultOf(document.conversion().get(), (*m_problems)[index.row()]))
            return selection.select({fault->node, Stage::After});
        for (const Stage stage : {Stage::Before, Stage::After, resultStage(*document.conversion())}) {
            if (const Node *node = findNodeNamed(document.conversion()->graph(stage), (*m_problems)[index.row()].node))
                return selection.select({node->id, stage});
        }
    });
}

void ProblemsPanel::addProblems(const Diagnostics &problems)
{
    const Diagnostics earlier = *m_problems;
    std::ranges::copy_if(problems, std::back_inserter(*m_problems),
                         [&](const Diagnostic &problem) { return std::ranges::count(earlier, problem) == 0; });
    setRows(m_problems->size(), [all = m_problems, conversion = m_document.conversion()](int row) {
        return rowOf((*all)[row], faultOf(conversion.get(), (*all)[row]) != nullptr);
    });
    m_tabs.setTitle(this, tr("Problems (%1)").arg(count()));
    m_tabs.setSnugHeight(this, std::min(count(), 2) * rowHeight() + 7);
    m_tabs.setAvailable(this, count() > 0);
}

} // namespace switchyard::ui
