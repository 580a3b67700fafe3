#include "ui/base/theme.h"

#include <QApplication>
#include <QPalette>
#include <QProxyStyle>

namespace switchyard::ui {
namespace {

Theme activeTheme = Theme::Light;

// Widgets choose a rule by their "kind" property; see styled().
constexpr const char *styleRules = R"(
QToolTip { background: @field; color: @text; border: 1px solid @divider; padding: 4px 6px; }
QSplitter::handle, [kind=divider] { background: @divider; }
[kind=bar] { background: @panel; border-bottom: 1px solid @divider; }
[kind=header] { background: @canvas; border-bottom: 1px solid @divider; }
[kind=strip] { background: @panel; border-top: 1px solid @divider; }
[kind=panel] { background: @panel; }
[kind=page] { background: @canvas; }
[kind=section] { background: @panel; border-bottom: 1px solid @divider; }
[kind=error] { background: @dangerFill; }
[kind=notice] { background: @selected; }
[kind=stop] { background: @currentRow; }
[kind=popup] { background: @field; border: 1px solid @border; border-radius: 8px; }
QLabel[kind=heading] { color: @muted; font-size: 11px; font-weight: 600; }
QLabel[kind=muted] { color: @muted; font-size: 12px; }
QLabel[kind=strong] { font-weight: 600; }
QLabel[kind=problem] { color: @danger; font-size: 12px; }

QMenuBar { background: transparent; }
QMenuBar::item { padding: 5px 8px; border-radius: 6px; background: transparent; }
QMenuBar::item:selected { background: @track; }
QMenu { background: @field; border: 1px solid @divider; padding: 5px; }
QMenu::item { padding: 5px 18px 5px 12px; border-radius: 5px; }
QMenu::item:selected { background: @selected; color: @text; }
QMenu::item:disabled { color: @disabled; }
QMenu::separator { height: 1px; background: @divider; margin: 5px 6px; }
QMenu::indicator { left: 6px; }
QListView[kind=completions] { background: @field; border: 1px solid @divider; padding: 4px; outline: none; }
QListView[kind=completions]::item { padding: 3px 6px; border-radius: 5px; }
QListView[kind=completions]::item:selected { background: @selected; color: @text; }

QToolButton { border: 1px solid transparent; border-radius: 6px; padding: 3px 4px; background: transparent; }
QToolButton:hover { background: @track; }
QToolButton:focus { border-color: @accent; }
QToolButton:pressed, QToolButton:checked { background: @selected; }
QToolButton:disabled { color: @disabled; }
QToolButton::menu-indicator { image: none; width: 0; }
QToolButton[kind=link] { color: @accent; font-size: 12px; padding: 2px 1px; }
QToolButton[kind=quiet] { color: @muted; font-size: 12px; padding: 2px 1px; }
QToolButton[kind=remedy] { background: @field; border-color: @divider; color: @accent; font-size: 12px; }
QToolButton[kind=remedy]:hover, QToolButton[kind=remedy]:focus { border-color: @accent; }
QToolButton[kind=title] { font-weight: 700; padding: 2px 1px; }
QToolButton[kind=primary] { background: @accent; color: @canvas; font-size: 12px; font-weight: 600; padding: 4px 8px; }
QToolButton[kind=primary]:focus { border-color: @text; }
QToolButton[kind=primary]:disabled { background: @track; color: @disabled; }
[kind=segments] { background: @track; border-radius: 7px; }
QToolButton[kind=segment] { color: @muted; font-size: 12px; padding: 2px 8px; border-radius: 5px; }
QToolButton[kind=segment]:checked { background: @field; border-color: @divider; color: @text; font-weight: 600; }
QPushButton { background: @field; border: 1px solid @divider; border-radius: 6px; padding: 5px 14px; }
QPushButton:hover { background: @hover; }
QPushButton:default, QPushButton:focus { border-color: @accent; }
QPushButton:disabled { color: @disabled; }
QDialogButtonBox { dialogbuttonbox-buttons-have-icons: 0; }

QLineEdit { background: @field; border: 1px solid @divider; border-radius: 6px; padding: 3px 6px; }
QLineEdit:focus { border-color: @accent; }
QLineEdit[kind=pinned] { background: @selected; color: @accent; }

QTabBar::tab { color: @muted; padding: 7px 2px 6px; margin: 0 10px; border-bottom: 2px solid transparent;
               font-weight: 500; }
QTabBar::tab:selected { color: @text; border-bottom-color: @accent; }
QTabBar::tab:hover { color: @text; }

QAbstractScrollArea[kind=flat] { background: transparent; border: none; outline: none; }
QAbstractScrollArea[kind=flat] > QWidget > QWidget[kind=content] { background: transparent; }
QAbstractScrollArea::corner { background: transparent; }
[kind=flat] QHeaderView, [kind=flat] QTableCornerButton::section { background: @canvas; border: none; }
[kind=flat] QHeaderView::section { background: @canvas; color: @muted; border: none; padding: 4px 10px;
                                   font-size: 11px; font-weight: 600; }

QScrollBar { background: transparent; }
QScrollBar:vertical { width: 10px; }
QScrollBar:horizontal { height: 10px; }
QScrollBar::handle { background: @border; border-radius: 3px; margin: 2px; }
QScrollBar::handle:vertical { min-height: 24px; }
QScrollBar::handle:horizontal { min-width: 24px; }
QScrollBar::handle:hover { background: @muted; }
QScrollBar::add-line, QScrollBar::sub-line { width: 0; height: 0; }
QScrollBar::add-page, QScrollBar::sub-page { background: transparent; }
QSlider::groove:horizontal { height: 4px; background: @divider; border-radius: 2px; }
QSlider::handle:horizontal { width: 12px; margin: -4px 0; background: @accent; border-radius: 6px; }
QProgressBar { background: @track; border: none; border-radius: 2px; max-height: 4px; }
QProgressBar::chunk { background: @accent; border-radius: 2px; }
)";

class QuietStyle : public QProxyStyle {
public:
    QuietStyle() : QProxyStyle("Fusion") {}

    int styleHint(StyleHint hint, const QStyleOption *option, const QWidget *widget,
                  QStyleHintReturn *data) const override
    {
        const bool isOff = hint == SH_UnderlineShortcut || hint == SH_ItemView_ActivateItemOnSingleClick
                           || hint == SH_EtchDisabledText;
        return isOff ? 0 : QProxyStyle::styleHint(hint, option, widget, data);
    }
};

QColor disabledText()
{
    return colorOf(Color::MutedText, 0.55);
}

QString styleSheet()
{
    // A name comes before any that is its prefix.
    const std::pair<const char *, QColor> colors[] = {{"@accent", colorOf(Color::Accent)},
                                                      {"@border", colorOf(Color::CardBorder)},
                                                      {"@canvas", colorOf(Color::Canvas)},
                                                      {"@currentRow", colorOf(Chrome::CurrentRow)},
                                                      {"@dangerFill", colorOf(Chrome::DangerFill)},
                                                      {"@danger", colorOf(Chrome::Danger)},
                                                      {"@disabled", disabledText()},
                                                      {"@divider", colorOf(Color::Divider)},
                                                      {"@field", colorOf(Chrome::Field)},
                                                      {"@hover", colorOf(Chrome::Hover)},
                                                      {"@muted", colorOf(Color::MutedText)},
                                                      {"@panel", colorOf(Chrome::Panel)},
                                                      {"@selected", colorOf(Chrome::Selected)},
                                                      {"@text", colorOf(Color::Text)},
                                                      {"@track", colorOf(Chrome::Track)}};
    QString sheet = styleRules;
    for (const auto &[name, color] : colors)
        sheet.replace(name, color.name(QColor::HexArgb));
    return sheet;
}

QPalette palette()
{
    QPalette palette(colorOf(Chrome::Panel), colorOf(Chrome::Panel));
    for (const auto role : {QPalette::WindowText, QPalette::Text, QPalette::ButtonText, QPalette::HighlightedText,
                            QPalette::ToolTipText}) {
        palette.setColor(role, colorOf(Color::Text));
        palette.setColor(QPalette::Disabled, role, disabledText());
    }
    palette.setColor(QPalette::Base, colorOf(Chrome::Field));
    palette.setColor(QPalette::AlternateBase, colorOf(Chrome::Panel));
    palette.setColor(QPalette::Highlight, colorOf(Color::Accent, 0.25));
    palette.setColor(QPalette::Link, colorOf(Color::Accent));
    palette.setColor(QPalette::PlaceholderText, colorOf(Color::MutedText));
    return palette;
}

QFont makeFont(const char *family, QFont::StyleHint hint, int pixels, QFont::Weight weight)
{
    QFont font(family);
    font.setStyleHint(hint, QFont::NoSubpixelAntialias);
    font.setPixelSize(pixels);
    font.setWeight(weight);
    font.setHintingPreference(QFont::PreferVerticalHinting);
    return font;
}

} // namespace

void applyTheme(Theme theme)
{
    activeTheme = theme;
    if (qApp->styleSheet().isEmpty()) {
        QApplication::setStyle(new QuietStyle);
        QApplication::setFont(sansFont());
    }
    QApplication::setPalette(palette());
    qApp->setStyleSheet(styleSheet());
}

Theme currentTheme()
{
    return activeTheme;
}

QColor colorOf(Color color, double opacity)
{
    if (color == Color::None)
        return Qt::transparent;
    QColor result = QColor::fromRgb(diagram::rgbOf(color, activeTheme));
    result.setAlphaF(static_cast<float>(opacity));
    return result;
}

QColor colorOf(Chrome color)
{
    // In the order of Chrome.
    constexpr QRgb light[] = {0xf6f7f9, 0xffffff, 0xe9ebef, 0xeef0f3, 0xe3ebfb, 0xfff3c9, 0xc62f3e, 0xfdecec, 0xb7791f};
    constexpr QRgb dark[] = {0x1d2027, 0x272b34, 0x30353f, 0x282c35, 0x24344f, 0x453a17, 0xff8590, 0x43232a, 0xe9b655};
    return QColor::fromRgb((activeTheme == Theme::Light ? light : dark)[static_cast<int>(color)]);
}

QFont sansFont(int pixels, QFont::Weight weight)
{
    return makeFont("Inter", QFont::SansSerif, pixels, weight);
}

QFont monoFont(int pixels, QFont::Weight weight)
{
    return makeFont("DejaVu Sans Mono", QFont::Monospace, pixels, weight);
}

} // namespace switchyard::ui
