#include "ui/settings.h"

#include <QFileInfo>
#include <QSettings>

namespace switchyard::ui {
namespace {

constexpr int settingsVersion = 1;

constexpr std::pair<const char *, int WindowLayout::*> lengthKeys[] = {
    {"window/side_bar_width", &WindowLayout::sideBarWidth},
    {"window/inspector_width", &WindowLayout::inspectorWidth},
    {"window/tabs_height", &WindowLayout::tabsHeight}};
constexpr std::pair<const char *, bool WindowLayout::*> switchKeys[] = {
    {"window/side_bar", &WindowLayout::showsSideBar},
    {"window/inspector", &WindowLayout::showsInspector},
    {"window/side_by_side", &WindowLayout::sideBySide}};

class Store {
public:
    QVariant read(const char *key, const QVariant &fallback = {}) const
    {
        return isOurs() ? m_settings.value(key, fallback) : fallback;
    }

    void write(const char *key, const QVariant &value)
    {
        if (!isOurs())
            return;
        m_settings.setValue("version", settingsVersion);
        m_settings.setValue(key, value);
    }

private:
    bool isOurs() const { return m_settings.value("version").toInt() <= settingsVersion; }

    QSettings m_settings;
};

} // namespace

WindowLayout rememberedLayout()
{
    const Store store;
    WindowLayout layout{store.read("window/geometry").toByteArray()};
    for (const auto &[key, member] : lengthKeys) {
        if (const int length = store.read(key).toInt(); length > 0)
            layout.*member = std::min(length, 10'000);
    }
    for (const auto &[key, member] : switchKeys)
        layout.*member = store.read(key, layout.*member).toBool();
    return layout;
}

void rememberLayout(const WindowLayout &layout)
{
    Store store;
    store.write("window/geometry", layout.geometry);
    for (const auto &[key, member] : lengthKeys)
        store.write(key, layout.*member);
    for (const auto &[key, member] : switchKeys)
        store.write(key, layout.*member);
}

std::optional<diagram::Theme> rememberedTheme()
{
    const QString name = Store().read("window/theme").toString();
    if (name != "dark" && name != "light")
        return std::nullopt;
    return name == "dark" ? diagram::Theme::Dark : diagram::Theme::Light;
}

void rememberTheme(diagram::Theme theme)
{
    Store().write("window/theme", theme == diagram::Theme::Dark ? "dark" : "light");
}

QStringList recentFiles()
{
    QStringList paths = Store().read("files/recent").toStringList();
    paths.removeIf([](const QString &path) { return !QFileInfo::exists(path); });
    return paths;
}

void rememberFile(const QString &path)
{
    constexpr int maxRemembered = 8;
    QStringList paths = recentFiles();
    paths.prepend(QFileInfo(path).absoluteFilePath());
    paths.removeDuplicates();
    Store().write("files/recent", paths.mid(0, maxRemembered));
}

} // namespace switchyard::ui
