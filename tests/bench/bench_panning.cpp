// Prints the mean seconds that the window takes for a frame while a model is panned. Every box is open, the zoom
// is 1, and the view travels from node to node, so each frame is full and keeps meeting new text.

#include "ui/canvas/canvas.h"
#include "ui/canvas/graph_pane.h"
#include "ui/main_window.h"

#include <QApplication>
#include <QElapsedTimer>
#include <QLoggingCategory>
#include <QSettings>
#include <QTemporaryDir>
#include <QThread>

#include <iostream>
#include <numeric>

using namespace switchyard;

namespace {

constexpr size_t frameCount = 400;
constexpr double pixelsPerFrame = 12;

class PaintCounter : public QObject {
public:
    size_t count = 0;

protected:
    bool eventFilter(QObject *, QEvent *event) override
    {
        count += event->type() == QEvent::Paint;
        return false;
    }
};

void waitUntilSettled(const ui::MainWindow &window)
{
    for (int quietTurns = 0; quietTurns < 6; quietTurns = window.isSettled() ? quietTurns + 1 : 0) {
        QThread::msleep(2);
        QApplication::processEvents();
    }
}

/// In the order of painting, from the middle of the picture round to it again.
std::vector<int> cardsOf(const ui::Scene &scene)
{
    std::vector<int> cards;
    for (int index = 0; index < scene.count(); ++index) {
        if (scene.element(index).kind == diagram::ElementKind::Node && !scene.element(index).open)
            cards.push_back(index);
    }
    std::ranges::rotate(cards, cards.begin() + std::ssize(cards) / 2);
    return cards;
}

/// The seconds of each frame that was painted.
std::vector<double> panThrough(ui::Canvas &canvas, const std::vector<int> &cards)
{
    const auto wayTo = [&](int card) { return QRectF(canvas.rect()).center() - canvas.onScreen(card).center(); };
    canvas.zoomBy(1 / canvas.zoom());
    canvas.panBy(wayTo(cards.front()));
    QApplication::processEvents();

    PaintCounter paints;
    canvas.installEventFilter(&paints);
    std::vector<double> seconds;
    for (size_t next = 1, tries = 0; seconds.size() < frameCount && tries < 2 * frameCount; ++tries) {
        const QPointF way = wayTo(cards[next % cards.size()]);
        const double distance = std::hypot(way.x(), way.y());
        next += distance <= pixelsPerFrame;
        const size_t paintsBefore = paints.count;
        QElapsedTimer timer;
        timer.start();
        canvas.panBy(way * pixelsPerFrame / std::max(distance, pixelsPerFrame));
        QApplication::processEvents();
        if (paints.count > paintsBefore)
            seconds.push_back(static_cast<double>(timer.nsecsElapsed()) / 1e9);
    }
    return seconds;
}

} // namespace

int main(int argc, char **argv)
{
    if (argc != 2) {
        std::cerr << "Usage: bench_panning MODEL\n";
        return 2;
    }
    qputenv("QT_QPA_PLATFORM", "offscreen");
    QLoggingCategory::setFilterRules("default.warning=false");
    const QApplication application(argc, argv);
    const QTemporaryDir settings;
    QSettings::setPath(QSettings::NativeFormat, QSettings::UserScope, settings.path());
    ui::setUpApplication();

    ui::MainWindow window({.path = argv[1]});
    QObject::connect(&window, &ui::MainWindow::failed,
                     [](const Diagnostic &error) { std::cerr << error.text() << '\n'; });
    window.resize(1440, 900);
    window.show();
    waitUntilSettled(window);
    auto &pane = *window.findChild<ui::GraphPane *>("rightPane");
    pane.setLevels(diagram::allLevels);
    waitUntilSettled(window);

    const std::vector<int> cards = cardsOf(pane.canvas().scene());
    std::vector<double> seconds = cards.empty() ? std::vector<double>() : panThrough(pane.canvas(), cards);
    if (seconds.size() < frameCount) {
        std::cerr << "bench_panning: only " << seconds.size() << " frames were painted.\n";
        return 1;
    }
    // Most frames only copy pixels that the canvas kept, so a median would leave out all the drawing.
    std::cout << std::reduce(seconds.begin(), seconds.end()) / frameCount << '\n';
}
