#include "ui/panels/activity_strip.h"

#include "ui/base/qt_text.h"
#include "ui/base/widgets.h"
#include "ui/document.h"

#include <QProgressBar>

namespace switchyard::ui {

ActivityStrip::ActivityStrip(Document &document)
{
    setKind(this, "notice");
    setObjectName("activity");
    QLabel *text = makeLabel({});
    auto *progress = new QProgressBar;
    progress->setRange(-1, static_cast<int>(Phase::Writing));
    progress->setTextVisible(false);
    progress->setFixedWidth(160);
    QBoxLayout *row = rowIn(this, {14, 6, 8, 6}, 12);
    row->addWidget(progress);
    row->addWidget(makeButton(tr("Cancel"), "link", [&document] { document.cancel(); }));
    row->addWidget(text, 1);
    hide();

    // Most work is over before the first tick, and the strip would only shake the window.
    auto *ticks = new QTimer(this);
    ticks->setInterval(300);
    connect(ticks, &QTimer::timeout, this, [this, &document, text, progress] {
        text->setText(document.activity() + ": " + toQt(describePhase(document.phase())) + "…");
        progress->setValue(static_cast<int>(document.phase()));
        show();
    });
    const auto follow = [this, &document, ticks] {
        if (!document.activity().isEmpty())
            return ticks->start();
        ticks->stop();
        hide();
    };
    connect(&document, &Document::activityChanged, this, follow);
    follow();
}

} // namespace switchyard::ui
