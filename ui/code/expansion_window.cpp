#include "ui/code/expansion_window.h"

#include "core/views/expansion_code.h"
#include "ui/base/job.h"
#include "ui/base/qt_text.h"
#include "ui/base/widgets.h"
#include "ui/code/code_view.h"

#include <QDialog>

namespace switchyard::ui {

void showExpansion(QWidget *parent, std::shared_ptr<const Graph> graph, const Node &node, Tensors inputs)
{
    auto *window = new QDialog(parent);
    window->setObjectName("expansion");
    window->setAttribute(Qt::WA_DeleteOnClose);
    window->setWindowTitle(toQt(node.op.name() + " " + node.name));
    window->resize(1100, 560);
    QLabel *words = makeLabel({}, "muted");
    words->setWordWrap(true);
    words->setContentsMargins(14, 8, 14, 8);
    auto *view = new CodeView;
    QBoxLayout *column = columnIn(window);
    column->addWidget(words);
    column->addWidget(view, 1);
    QObject::connect(view, &CodeView::picked, view, [view](NodeId picked) { view->setSelection({picked}, -1); });

    auto *job = new Job(window);
    QObject::connect(job, &Job::failed, words,
                     [words](const Diagnostic &error) { words->setText(toQt(error.text())); });
    // The graph keeps the node alive.
    job->start([graph = std::move(graph), node = &node,
                inputs = std::move(inputs)] { return std::make_shared<const ExpansionCode>(*node, inputs); },
               [view, words](const std::shared_ptr<const ExpansionCode> &expansion) {
                   view->showCode(expansion->code());
                   view->setRunMarks(
                       {.currentLine = expansion->failedLine(),
                        .hasFailed = true,
                        .noteOn = [expansion](int line, size_t room, bool) { return expansion->noteOn(line, room); },
                        .describe = [expansion](Value value) { return expansion->describe(value); }});
                   words->setText(!expansion->failure().empty() ? toQt(expansion->failure())
                                  : expansion->hasRun()
                                      ? CodeView::tr("The node in standard ops, with the values that its inputs had.")
                                      : CodeView::tr("The node in standard ops. Run to it first to see values here."));
               });
    window->show();
}

} // namespace switchyard::ui
