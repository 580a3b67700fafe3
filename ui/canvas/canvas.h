#pragma once

#include "ui/canvas/backdrop.h"

#include <QVariantAnimation>
#include <QWidget>

namespace switchyard::ui {

class Minimap;

/// Shows a display list, to be panned, zoomed and pointed at. It knows nothing of graphs.
class Canvas : public QWidget {
    Q_OBJECT

public:
    Canvas();

    /// Keeps the view where it is, and drops the selection and the overlay.
    void setPicture(std::shared_ptr<const diagram::DisplayList> picture);
    const Scene &scene() const { return m_scene; }
    /// Shown in place of an empty picture.
    void setPlaceholder(const QString &text);

    void setSelected(std::vector<int> elements);
    const std::vector<int> &selected() const { return m_selected; }
    void setOverlay(Overlay overlay);
    const Overlay &overlay() const { return m_overlay; }
    /// The picture with its overlay, for export.
    diagram::DisplayList flattened() const { return switchyard::flattened(m_scene.picture(), m_overlay); }

    /// All of the picture if that can be read, else its main part if that can, else its start. It follows the canvas's
    /// size until the view is moved.
    void showFirstView();
    /// It lasts as long as the picture.
    void setMainPart(const QRectF &part) { m_mainPart = part; }
    bool isAtFirstView() const { return m_atFirstView; }
    void zoomToFit();
    void zoomBy(double factor);
    double zoom() const { return m_zoom; }
    /// Glides until the elements are in sight, or the first of them if they are too far apart.
    void bringIntoView(const std::vector<int> &elements);
    void panBy(QPointF distance);
    bool isGliding() const { return m_glide.state() == QAbstractAnimation::Running; }

    QRectF onScreen(int element) const;
    int elementAt(QPointF position) const;

signals:
    /// Each gives noElement for the background.
    void picked(int element);
    void activated(int element);
    void menuRequested(int element, QPoint globalPosition);
    /// In place of picked(), for an edge that knows its ends: whether its target was the further from the pointer.
    void followed(int edge, bool towardsTarget);
    /// The view was panned or zoomed. A glide does not count.
    void viewMoved();

protected:
    bool event(QEvent *event) override;
    void paintEvent(QPaintEvent *event) override;
    void resizeEvent(QResizeEvent *event) override;
    void wheelEvent(QWheelEvent *event) override;
    void mousePressEvent(QMouseEvent *event) override;
    void mouseMoveEvent(QMouseEvent *event) override;
    void mouseReleaseEvent(QMouseEvent *event) override;
    void mouseDoubleClickEvent(QMouseEvent *event) override;
    void keyPressEvent(QKeyEvent *event) override;
    void contextMenuEvent(QContextMenuEvent *event) override;

private:
    QTransform fromPicture() const;
    QRectF visibleArea() const;
    bool isOnPlusSign(int element, QPointF position) const;
    double zoomThatFits() const;
    bool showMainPart();
    void setView(double zoom, QPointF origin);
    void moveView(double zoom, QPointF origin);
    void zoomAbout(QPointF position, double factor);
    void click(QPointF position);
    void setHovered(int element);
    int firstSelected() const { return m_selected.empty() ? diagram::noElement : m_selected.front(); }
    void paintHighlights(QPainter &painter, const QRectF &area) const;

    Scene m_scene;
    Backdrop m_backdrop;
    Minimap *m_minimap;
    QString m_placeholder;
    QRectF m_mainPart;
    std::vector<int> m_selected;
    Overlay m_overlay;
    int m_hovered = diagram::noElement;

    double m_zoom = 1;
    /// Where the picture's corner is on screen.
    QPointF m_origin;
    bool m_atFirstView = true;
    QVariantAnimation m_glide;
    std::optional<QPointF> m_grabbedAt;
    bool m_dragging = false;
    /// The last click opened a box or followed an edge, so a second would hit something else.
    bool m_clickMoved = false;
};

} // namespace switchyard::ui
