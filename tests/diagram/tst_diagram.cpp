#include "core/analysis/spelling.h"
#include "core/diagram/draw_graph.h"
#include "core/diagram/hierarchy.h"
#include "core/diagram/svg_writer.h"
#include "core/diagram/text_metrics.h"
#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/graph/walk.h"
#include "core/ops/node_factory.h"
#include "core/views/outline.h"
#include "core/views/pictures.h"
#include "tests/support/paths.h"
#include "tests/support/qtest_support.h"

#include <QDirIterator>
#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>
#include <QXmlStreamReader>

#include <set>

using namespace switchyard;
using namespace switchyard::diagram;

namespace {

std::shared_ptr<const Conversion> convertCase(const QString &name, const std::map<std::string, Pin> &pins = {})
{
    const std::filesystem::path folder = test::casePath(name.toStdString());
    QFile file(folder / "case.json");
    file.open(QIODevice::ReadOnly);
    const QJsonObject description = QJsonDocument::fromJson(file.readAll()).object();
    ModelOptions options{.pins = pins};
    for (const auto &output : description["outputs"].toArray())
        options.outputs.push_back(output.toString().toStdString());
    return convert(loadModel(folder / description["model"].toString().toStdString(), options), options);
}

bool isBox(const Element &element)
{
    return element.kind != ElementKind::Edge;
}

Point pointOn(const Point *curve, double t)
{
    const double s = 1 - t;
    return curve[0] * (s * s * s) + curve[1] * (3 * s * s * t) + curve[2] * (3 * s * t * t) + curve[3] * (t * t * t);
}

bool passesThrough(const Element &edge, const Rect &box)
{
    const std::vector<Point> &points = std::get<Curve>(edge.primitives[0]).points;
    for (size_t start = 0; edge.bounds.overlaps(box) && start + 3 < points.size(); start += 3) {
        for (int eighth = 0; eighth <= 8; ++eighth) {
            const Point point = pointOn(&points[start], eighth / 8.0);
            if (box.grownBy(-1).contains({point.x, point.y, 0, 0}))
                return true;
        }
    }
    return false;
}

bool holdsItsText(const Element &box)
{
    return std::ranges::all_of(box.primitives, [&](const Primitive &primitive) {
        const auto *run = std::get_if<TextRun>(&primitive);
        if (!run)
            return true;
        const double width = textWidth(run->text, run->font);
        return box.bounds.contains(
            {run->position.x - width * static_cast<int>(run->anchor) / 2, run->position.y, width, 0});
    });
}

/// The first thing that is out of place, or "".
std::string geometryFault(const DisplayList &picture)
{
    const Rect whole{0, 0, picture.size.width, picture.size.height};
    std::map<int, std::vector<const Element *>> boxesIn;
    for (const Element &element : picture.elements) {
        const Rect &around = element.parent == noElement ? whole : picture.elements[element.parent].bounds;
        if (!around.contains(element.bounds))
            return element.tooltip + " is not inside its parent";
        for (const Element *other : boxesIn[element.parent]) {
            if (isBox(element) ? element.bounds.overlaps(other->bounds) : passesThrough(element, other->bounds))
                return element.tooltip + " overlaps " + other->tooltip;
        }
        if (!isBox(element))
            continue;
        if (!holdsItsText(element))
            return element.tooltip + " is too small for its text";
        boxesIn[element.parent].push_back(&element);
    }
    return {};
}

/// The first node that is not shown in the box of its region, or "".
std::string nestingFault(const Graph &graph, const DisplayList &picture)
{
    for (const Node *node : nodesAndParametersWithin(graph.root())) {
        if (picture.find(node->id) == noElement)
            return node->name + " is missing";
        const Element &element = picture.elements[picture.find(node->id)];
        if (!picture.hierarchy->hasOwnBox(*node) && !(element.open && element.kind == ElementKind::Group))
            continue;
        if (element.kind != ElementKind::Node || element.node != node->id)
            return node->name + " is hidden";
        int around = element.parent;
        while (around != noElement && !picture.elements[around].node)
            around = picture.elements[around].parent;
        const Region &region = *node->parent;
        const Element *box = around == noElement ? nullptr : &picture.elements[around];
        const bool inRegion = box && region.owner && box->node == region.owner->id
                              && (box->kind == ElementKind::Node || box->regionIndex == region.index());
        if (region.owner ? !inRegion : box != nullptr)
            return node->name + " is outside its region";
    }
    return {};
}

std::multiset<std::string> textsOf(const DisplayList &picture, bool onlyFaded = false)
{
    std::multiset<std::string> texts;
    for (const Element &element : picture.elements) {
        for (const Primitive &primitive : element.primitives) {
            if (const auto *run = std::get_if<TextRun>(&primitive); run && (element.faded || !onlyFaded))
                texts.insert(run->text);
        }
    }
    return texts;
}

/// Builds small graphs in one region at a time.
struct Sketch {
    Graph graph{tensorFlowDialect()};
    Region *region = &graph.root();

    Value add(Node &node)
    {
        region->append(node);
        return node.output();
    }

    Value input(const std::string &name, DType dtype = DType::Float32)
    {
        const Value value = add(makeTensorFlowNode(graph, "Placeholder", name, {}, {{"dtype", dtype}}));
        graph.inputs.push_back({name, value.node});
        return value;
    }

    Value op(std::string_view type, const Values &inputs, const std::string &name = "n")
    {
        return add(makeTensorFlowNode(graph, type, name, inputs));
    }

    Value number(float value) { return add(makeConstant(graph, "k", Tensor::scalar(value))); }

    const Graph &finish(Value result)
    {
        graph.root().results = {result};
        graph.outputNames = {"out"};
        return graph;
    }
};

} // namespace

class TestDiagram : public QObject {
    Q_OBJECT

private slots:
    void everythingIsInPlace_data()
    {
        QTest::addColumn<QString>("name");
        const QDir cases(test::casePath(""));
        for (const QString &group : cases.entryList(QDir::Dirs | QDir::NoDotAndDotDot)) {
            for (const QString &name : QDir(cases.filePath(group)).entryList(QDir::Dirs | QDir::NoDotAndDotDot))
                QTest::newRow(qPrintable(group + "/" + name)) << group + "/" + name;
        }
    }

    void everythingIsInPlace()
    {
        QFETCH(QString, name);
        const auto conversion = convertCase(name);
        for (const Stage stage : {Stage::Before, Stage::After}) {
            const DisplayList whole = drawStage(conversion, stage, {.levels = allLevels}).picture;
            QCOMPARE(geometryFault(whole), std::string());
            QCOMPARE(nestingFault(conversion->graph(stage), whole), std::string());
            QCOMPARE(geometryFault(drawStage(conversion, stage).picture), std::string());
        }
    }

    void saysWhatMatters_data()
    {
        QTest::addColumn<QString>("name");
        QTest::addColumn<bool>("before");
        QTest::addColumn<QStringList>("wanted");
        QTest::newRow("a loop with a cond")
            << "loop/collatz" << false
            << QStringList{"While", "n > 1", "next n", "If", "n % 2 == 0", "then", "else", "y = 2"};
        QTest::newRow("frames and sides")
            << "loop/collatz" << true << QStringList{"frame", "then", "else", "T", "F", "NextIteration"};
        QTest::newRow("a case") << "functional/switch_case" << false << QStringList{"Case", "case 0", "case 1"};
        QTest::newRow("an ONNX loop") << "onnx/loop_count_only" << false << QStringList{"Loop", "continue?"};
        QTest::newRow("a dataset's function")
            << "dataset/range" << false << QStringList{"TakeWhileDataset", "predicate", "element"};
    }

    void saysWhatMatters()
    {
        QFETCH(QString, name);
        QFETCH(bool, before);
        QFETCH(QStringList, wanted);
        const auto texts = textsOf(drawStage(convertCase(name), before ? Stage::Before : Stage::After).picture);
        for (const QString &text : wanted)
            QVERIFY2(texts.contains(text.toStdString()), qPrintable(text));
    }

    void fadesWhatFoldingRemoved()
    {
        const auto fadedTexts = [](const std::map<std::string, Pin> &pins) {
            const auto conversion = convertCase("fold/batch_norm_dropout", pins);
            return textsOf(drawStage(conversion, Stage::Before, {.levels = allLevels}).picture, true);
        };
        QVERIFY(!fadedTexts({}).contains("RandomUniform"));
        QVERIFY(fadedTexts({{"training", Tensor::scalar(false)}}).contains("RandomUniform"));
    }

    void fadesAFoldedPredicate()
    {
        const auto conversion = convert(loadModel(test::sourcePath("samples/constant_predicate.pb")), {});
        const auto faded = textsOf(drawStage(conversion, Stage::Before).picture, true);
        QVERIFY(faded.contains("Shape") && faded.contains("Equal") && faded.contains("Tile"));
        QVERIFY(!faded.contains("image") && !faded.contains("ReverseV2") && !faded.contains("scaled"));
    }

    void spellsExpressions()
    {
        Sketch s;
        const Value x = s.input("scope/x");
        const Value y = s.input("y");
        const Value sum = s.op("AddV2", {x, s.op("Identity", {y})}, "a/sum");
        const Value less = s.op("Less", {s.op("Mul", {sum, s.op("Abs", {y}, "a/size")}, "a/product"), x}, "a/less");
        QCOMPARE(spell(less), std::string("(x + y) * abs(y) < x"));
        QCOMPARE(spell(less, 12), std::string("product < x"));
        QCOMPARE(spell(less, 5), std::string("less"));
        QCOMPARE(spell(s.op("Sub", {x, sum})), std::string("x - (x + y)"));
        QCOMPARE(spell(s.op("LogicalNot", {s.op("Equal", {x, y})})), std::string("not (x == y)"));
    }

    void drawsAHubAsTags()
    {
        Sketch s;
        const Value scale = s.input("scale");
        Value x = s.input("x");
        for (int i = 0; i < 9; ++i)
            x = s.op("Mul", {x, scale});
        const DisplayList picture = drawGraph(s.finish(x));
        QCOMPARE(textsOf(picture).count("scale"), 10U);
        QCOMPARE(std::ranges::count(picture.elements, picture.find(scale.node->id), &Element::from), 0);
    }

    void dashesControlEdges()
    {
        Sketch s;
        const Value first = s.op("Cos", {s.input("x")});
        const Value second = s.op("Sin", {s.input("y")});
        second.node->controlInputs = {first.node};
        for (const Element &element : drawGraph(s.finish(second)).elements) {
            if (element.kind == ElementKind::Edge)
                QCOMPARE(std::get<Curve>(element.primitives[0]).dashed, element.node == first.node->id);
        }
    }

    void opensALongGraphClosed_data()
    {
        QTest::addColumn<bool>("scoped");
        QTest::newRow("by name scope") << true;
        QTest::newRow("by run") << false;
    }

    void opensALongGraphClosed()
    {
        QFETCH(bool, scoped);
        Sketch s;
        Values chain = {s.input("x")};
        for (int i = 0; i < 5000; ++i) {
            const std::string scope = "stage" + std::to_string(i / 1000) + "/block" + std::to_string(i / 10) + "/";
            chain.push_back(s.op("Cos", {chain.back()}, (scoped ? scope : "") + "n" + std::to_string(i)));
        }
        const Graph &graph = s.finish(chain.back());
        const DisplayList first = drawGraph(graph);
        QVERIFY(first.size.height <= 1200);
        QCOMPARE(textsOf(first).contains("stage0"), scoped);

        const NodeId deep = chain[3456].node->id;
        QCOMPARE(first.elements[first.find(deep)].kind, ElementKind::Group);
        ViewState view;
        QVERIFY(reveal(first, deep, view));
        const DisplayList opened = drawGraph(graph, view);
        QCOMPARE(opened.elements[opened.find(deep)].node, deep);
        QCOMPARE(geometryFault(opened), std::string());
        QVERIFY(!reveal(opened, deep, view));

        view.toggle(opened.elements[opened.elements[opened.find(deep)].parent]);
        const DisplayList closed = drawGraph(graph, view);
        QCOMPARE(closed.elements[closed.find(deep)].kind, ElementKind::Group);
    }

    void keepsAFirstViewWithinItsRoom()
    {
        Sketch s;
        Value x = s.input("x");
        for (int block = 0; block < 3; ++block) {
            const std::string scope = std::string(1, static_cast<char>('a' + block)) + "/";
            Values heads;
            for (const char *op : {"Sin", "Tan", "Exp", "Log", "Abs", "Neg", "Relu", "Tanh"})
                heads.push_back(s.op("Cos", {s.op(op, {x}, scope + "in")}, scope + "out"));
            x = s.op("AddN", heads, scope + "sum");
        }
        const Graph &graph = s.finish(x);
        QVERIFY(drawGraph(graph).size.width > 450);
        QVERIFY(drawGraph(graph, {.room = 300}).size.width <= 300);
    }

    void drawsTheSameFromMemory()
    {
        const auto conversion = convertCase("rnn/beam_decoder");
        StageDrawer drawer(conversion, Stage::After);
        const std::vector<Node *> nodes = nodesWithin(conversion->after().root());
        const Node &loop = **std::ranges::find(nodes, Role::Loop, [](const Node *node) { return roleOf(*node); });
        ViewState opened;
        QVERIFY(reveal(drawer.draw({}).picture, loop.regions[1]->nodes.back()->id, opened));
        for (const ViewState &view : {opened, ViewState{.root = RegionId{loop.id, 1}}, ViewState{.room = 300}, {}})
            QVERIFY(toSvg(drawer.draw(view).picture, Theme::Light)
                    == toSvg(drawStage(conversion, Stage::After, view).picture, Theme::Light));
    }

    void drawsAWideLoopWithFewBoxes()
    {
        Sketch s;
        Node &loop = makeControlNode(s.graph, "While", "loop");
        Region &condition = s.graph.addRegion(loop, RegionKind::Condition);
        Region &body = s.graph.addRegion(loop, RegionKind::Body);
        condition.results = {s.input("go", DType::Bool)};
        for (int i = 0; i < 2000; ++i) {
            const std::string name = "x" + std::to_string(i);
            s.region = &s.graph.root();
            const Value first = loop.inputs.emplace_back(s.input(name));
            loop.outputs.push_back(first.type());
            s.graph.addParameter(condition, name, first.type());
            s.region = &body;
            body.results.push_back(s.op("Mul", {s.graph.addParameter(body, name, first.type()).output(), first}));
            s.graph.root().results.push_back(loop.output(i));
        }
        s.graph.root().append(loop);
        ViewState view;
        QVERIFY(reveal(drawGraph(s.graph), body.nodes[1000]->id, view));
        const DisplayList picture = drawGraph(s.graph, view);
        QCOMPARE(geometryFault(picture), std::string());
        QVERIFY2(std::ranges::count_if(picture.elements, isBox) < 300,
                 qPrintable(QString::number(picture.elements.size())));
    }

    void drawsDeepNesting()
    {
        Sketch s;
        const Value x = s.input("x");
        const Value flag = s.input("flag", DType::Bool);
        s.finish(x);
        for (int depth = 0; depth < 3000; ++depth) {
            Node &cond = makeControlNode(s.graph, "If", "cond");
            cond.inputs = {flag};
            cond.outputs = {x.type()};
            s.region->results = {s.add(cond)};
            s.region = &s.graph.addRegion(cond, RegionKind::Then);
            s.region->results = s.graph.addRegion(cond, RegionKind::Else).results = {x};
        }
        QVERIFY(drawGraph(s.graph).size.width <= 1500);
        const DisplayList whole = drawGraph(s.graph, {.levels = allLevels});
        QCOMPARE(textsOf(whole).count("If"), 3000U);
        QCOMPARE(geometryFault(whole), std::string());
    }

    void outlineTellsLikeNamesApart()
    {
        Sketch s;
        const Value flag = s.input("flag", DType::Bool);
        for (const char *name : {"model/head/cond", "model/lstm/StatefulPartitionedCall/rnn/cond",
                                 "model/lstm_1/PartitionedCall_3/rnn/cond", "If_2", "/cond", "a/", ""}) {
            Node &cond = makeControlNode(s.graph, "If", name);
            cond.inputs = {flag};
            s.graph.addRegion(cond, RegionKind::Then);
            s.graph.addRegion(cond, RegionKind::Else);
            s.region->append(cond);
        }
        const Outline outline(s.graph, "");
        QStringList labels;
        for (const int entry : outline.entries()[0].children)
            labels << QString::fromStdString(outline.entries()[entry].label);
        QCOMPARE(labels.join('|'), "If head|If lstm/rnn|If lstm_1/rnn|If_2|If cond|If a/|If ");
    }

    void drawsOneRegion()
    {
        const auto conversion = convertCase("loop/collatz");
        const Graph &graph = conversion->after();
        const auto texts = textsOf(drawGraph(graph, {.root = findRegion(graph, "while/cond:else")}));
        QVERIFY(texts.contains("Mul") && texts.contains("n") && !texts.contains("FloorDiv"));
        QVERIFY(findRegion(graph, "while") == findRegion(graph, "while:body"));
        QVERIFY(findRegion(graph, "while:body/while/cond:else") == findRegion(graph, "while/cond:else"));
        VERIFY_CONTAINS(test::errorOf([&] { findRegion(graph, "while:boyd"); }), "Did you mean 'while:body'?");
    }

    void findsChanges()
    {
        const auto conversion = convertCase("loop/collatz");
        const auto changeOf = [](const Graph &graph, const std::vector<Change> &changes, const std::string &name) {
            const std::vector<Node *> nodes = nodesWithin(graph.root());
            return changes[(*std::ranges::find(nodes, name, &Node::name))->id];
        };
        const Changes stages = findChanges(conversion->before(), conversion->after());
        QCOMPARE(changeOf(conversion->before(), stages.first, "n"), Change::None);
        QCOMPARE(changeOf(conversion->before(), stages.first, "while/LoopCond"), Change::Removed);
        QCOMPARE(changeOf(conversion->after(), stages.second, "while/cond"), Change::Added);
        QCOMPARE(changeOf(conversion->after(), stages.second, "while/cond/mul"), Change::Moved);
        QCOMPARE(textsOf(drawGraph(conversion->after(), {.changes = stages.second})).count("+"), 2U);
    }

    void writesAnyNameAsText()
    {
        Sketch s;
        const Graph &graph = s.finish(s.op("Cos", {s.input("<b>&\"]};\x01\xff")}));
        const std::string svg = toSvg(drawGraph(graph), Theme::Light);
        QXmlStreamReader reader(QByteArray::fromStdString(svg));
        QStringList texts;
        while (!reader.atEnd()) {
            if (reader.readNext() == QXmlStreamReader::StartElement && reader.name() == u"text")
                texts << reader.readElementText();
        }
        QVERIFY2(!reader.hasError(), qPrintable(reader.errorString()));
        QVERIFY(texts.contains("<b>&\"]};\\x01\\xff"));
        QCOMPARE(toSvg(drawGraph(graph), Theme::Light), svg);
        QVERIFY(toSvg(drawGraph(graph), Theme::Dark) != svg);
    }
};

QTEST_GUILESS_MAIN(TestDiagram)
#include "tst_diagram.moc"
