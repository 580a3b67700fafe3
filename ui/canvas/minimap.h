#pragma once

#include "ui/canvas/pane_scene.h"

#include <QPixmap>
#include <QWidget>

namespace switchyard::ui {

/// The whole picture in small, with the part on screen marked.
class Minimap : public QWidget {
    Q_OBJECT

public:
    /// The scene must outlive it.
    Minimap(const Scene &scene, QWidget *parent);
    void sceneChanged();
    void setViewport(const QRectF &viewport);

signals:
    /// In the picture's coordinates.
    void pointed(QPointF point);

protected:
    void paintEvent(QPaintEvent *event) override;
    void mousePressEvent(QMouseEvent *event) override;
    void mouseMoveEvent(QMouseEvent *event) override;
    void mouseReleaseEvent(QMouseEvent *) override {}
    void changeEvent(QEvent *event) override;

private:
    QTransform fromPicture() const;
    QPixmap sketch() const;

    const Scene &m_scene;
    QPixmap m_sketch;
    QRectF m_viewport;
};

} // namespace switchyard::ui
