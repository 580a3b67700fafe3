#include "core/api/spellings.h"
#include "core/support/context.h"
#include "tests/support/qtest_support.h"

using namespace switchyard;

class TestSpellings : public QObject {
    Q_OBJECT

private slots:
    void spellsAHint_data()
    {
        QTest::addColumn<Remedy>("remedy");
        QTest::addColumn<std::string>("flag");
        QTest::addColumn<std::string>("field");
        const auto row = [](const char *name, const Hint &hint, const std::string &flag, const std::string &field) {
            QTest::newRow(name) << Remedy("{}", hint) << flag << field;
        };
        row("no argument", Setting::Shape, "--shape", "ConvertOptions::shapes");
        row("names", {Setting::Inputs, {"a", "b:1"}}, "--inputs a,b:1", R"(ConvertOptions::inputs = {"a", "b:1"})");
        row("a pin", {Setting::Pin, {"p"}, "false"}, "--set p=false", R"(ConvertOptions::pins["p"] = false)");
        row("a shape", {Setting::Shape, {"x"}, "?,3"}, "--shape x=?,3", R"(ConvertOptions::shapes["x"] = {-1,3})");
        row("a scalar's shape", {Setting::Shape, {"x"}}, "--shape x=", R"(ConvertOptions::shapes["x"] = {})");
        row("every loop", {Setting::MaxTrips, {}, "N"}, "--max-trips N", R"(ConvertOptions::maxTrips[""] = N)");
        row("a branch", {Setting::Take, {"c"}, "then"}, "--take c=then", R"(ConvertOptions::takes["c"] = "then")");
        row("a target", {Setting::Target, {}, "flat"}, "--target flat", R"(ConvertOptions::target = "flat")");
        row("a watch", {Setting::WatchBefore, {"t"}}, R"(trace --stage before --watch '"t"')",
            R"x(Stage::Before and TraceOptions::watches = {R"("t")"})x");
    }

    void spellsAHint()
    {
        QFETCH(Remedy, remedy);
        QTEST(remedy.text(spellAsFlag), "flag");
        QTEST(remedy.text(spellAsField), "field");
    }

    void joinedSentencesKeepTheirHints()
    {
        const Hint cut = {Setting::Inputs, {"{}"}};
        const Remedy remedy = "At '{}'" + Remedy(" use {}", cut) + Remedy(" or {}", Setting::Partial) + ".";
        QVERIFY(remedy.hints() == (std::vector<Hint>{cut, Setting::Partial}));
        const ScopedContext context({.spelling = spellAsFlag});
        QCOMPARE(remedy.text(), "At '{}' use --inputs {} or --partial.");
    }
};

QTEST_APPLESS_MAIN(TestSpellings)
#include "tst_spellings.moc"
