#pragma once

#include <QFrame>

namespace switchyard::ui {

class Document;

/// Says how far the document's work has got, and offers to cancel it. It shows only while that is slow.
class ActivityStrip : public QFrame {
    Q_OBJECT

public:
    explicit ActivityStrip(Document &document);
};

} // namespace switchyard::ui
