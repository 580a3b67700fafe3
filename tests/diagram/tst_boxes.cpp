#include "core/diagram/captions.h"
#include "core/diagram/draw_graph.h"
#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/graph/walk.h"
#include "core/ops/node_factory.h"
#include "core/support/ranges.h"
#include "core/views/box_details.h"
#include "core/views/pictures.h"
#include "tests/support/paths.h"
#include "tests/support/qtest_support.h"

#include <QDir>
#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>

#include <set>

using namespace switchyard;
using namespace switchyard::diagram;

namespace {

std::shared_ptr<const Conversion> convertFolder(const std::filesystem::path &folder)
{
    QFile file(folder / "case.json");
    file.open(QIODevice::ReadOnly);
    const QJsonObject description = QJsonDocument::fromJson(file.readAll()).object();
    ModelOptions options;
    for (const auto &output : description["outputs"].toArray())
        options.outputs.push_back(output.toString().toStdString());
    return convert(loadModel(folder / description["model"].toString().toStdString(), options), options);
}

std::shared_ptr<const Conversion> convertExported(const QString &name)
{
    return convertFolder(test::casePath("exported/" + name.toStdString()));
}

/// The nodes with a card that a node waits for, directly or through its rows and chips.
std::set<const Node *> realSources(const Hierarchy &tree, const Node &node)
{
    std::set<const Node *> sources;
    std::set<const Node *> seen;
    for (std::vector<const Node *> pending = {&node}; !pending.empty();) {
        const Node &user = *takeLast(pending);
        std::vector<const Node *> direct(user.controlInputs.begin(), user.controlInputs.end());
        for (const Value &input : user.inputs)
            direct.push_back(input.node);
        for (const Region *region : user.regions)
            std::ranges::copy(transformed(region->results, &Value::node), std::back_inserter(direct));
        for (const Node *source : direct) {
            if (source && tree.hasOwnBox(*source))
                sources.insert(source);
            else if (source && seen.insert(source).second)
                pending.push_back(source);
        }
    }
    return sources;
}

/// The child of `outer` that is or holds a node's box, or noBox.
int childHolding(const Hierarchy &tree, int outer, NodeId node)
{
    int box = tree.boxOfNode[node];
    while (box != noBox && tree.boxes[box].parent != outer)
        box = tree.boxes[box].parent;
    return box;
}

/// The first edge into a group that stands for no edge of the graph, or "".
std::string falseEdge(const Graph &graph, const DisplayList &picture)
{
    const Hierarchy &tree = *picture.hierarchy;
    for (const Element &edge : picture.elements) {
        if (edge.kind != ElementKind::Edge || edge.source == noElement || edge.target == noElement)
            continue;
        const Element &from = picture.elements[edge.source];
        const Element &to = picture.elements[edge.target];
        if (from.kind == ElementKind::Group && !std::ranges::binary_search(nodesInBox(tree, from.box), *edge.node))
            return edge.tooltip + " does not come from " + from.tooltip;
        const auto usesIt = [&](NodeId id) {
            return realSources(tree, *graph.find(id)).contains(graph.find(*edge.node));
        };
        const bool isOfCard = tree.hasOwnBox(*graph.find(*edge.node));
        if (to.kind == ElementKind::Group && isOfCard && std::ranges::none_of(nodesInBox(tree, to.box), usesIt))
            return edge.tooltip + " does not lead into " + to.tooltip;
    }
    return {};
}

/// Whether each drawn edge into a slice leads, by real edges between its children, to each one out of it.
bool leadsEverywhere(const Graph &graph, const Hierarchy &tree, const std::vector<Node *> &nodes, int slice)
{
    std::set<int> entries;
    std::set<int> exits;
    std::map<int, std::set<int>> next;
    const auto note = [&](Value value, int to) {
        const int from = childHolding(tree, slice, value.node->id);
        if (from == noBox && to != noBox)
            entries.insert(to);
        else if (from != noBox && to == noBox)
            exits.insert(from);
    };
    for (const Node *node : nodes) {
        if (!tree.hasOwnBox(*node))
            continue;
        const int to = childHolding(tree, slice, node->id);
        for (const Value &input : node->inputs) {
            if (input && !isDrawnAsRow(tree, input, *node))
                note(input, to);
        }
        for (const Value &other : otherDrawnInputs(graph, tree, *node))
            note(other, to);
        for (const Region *region : node->regions) {
            for (const Value &result : region->results) {
                if (result && !storedBehind(*result.node))
                    note(result, to);
            }
        }
        for (const Node *source : to == noBox ? std::set<const Node *>() : realSources(tree, *node)) {
            if (const int from = childHolding(tree, slice, source->id); from != noBox)
                next[from].insert(to);
        }
    }
    for (const Value &result : graph.root().results)
        note(result, noBox);
    return std::ranges::all_of(entries, [&](int entry) {
        std::set<int> reached = {entry};
        for (std::vector<int> pending = {entry}; !pending.empty();)
            std::ranges::copy_if(next[takeLast(pending)], std::back_inserter(pending),
                                 [&](int box) { return reached.insert(box).second; });
        return std::ranges::includes(reached, exits);
    });
}

/// The ops of the cards in each block of a repeat.
std::vector<std::multiset<std::string>> opsOfBlocks(const Graph &graph, const Hierarchy &tree, int repeat)
{
    std::vector<std::multiset<std::string>> blocks;
    for (std::vector<int> pending = {repeat}; !pending.empty();) {
        const int box = takeLast(pending);
        if (tree.boxes[box].kind == BoxKind::Repeat && tree.boxes[box].title == tree.boxes[repeat].title) {
            std::ranges::copy(tree.boxes[box].children, std::back_inserter(pending));
            continue;
        }
        blocks.emplace_back();
        for (const NodeId id : nodesInBox(tree, box)) {
            if (tree.hasOwnBox(*graph.find(id)))
                blocks.back().insert(graph.find(id)->op.name());
        }
    }
    return blocks;
}

std::string falseClaim(const Graph &graph, const Hierarchy &tree)
{
    const std::vector<Node *> nodes = nodesWithin(graph.root());
    for (int index = 0; index < std::ssize(tree.boxes); ++index) {
        const Box &box = tree.boxes[index];
        if (box.kind == BoxKind::Slice && !leadsEverywhere(graph, tree, nodes, index))
            return "a false path through " + box.title;
        if (box.kind != BoxKind::Repeat)
            continue;
        if (const auto blocks = opsOfBlocks(graph, tree, index); std::ranges::count(blocks, blocks[0]) != box.copies)
            return groupName(box) + " is untrue";
    }
    return {};
}

/// What the boxes on show are called, with the modules that single cards stand for.
QStringList namesOf(const DisplayList &picture)
{
    QStringList names;
    for (const Element &element : picture.elements) {
        if (element.box != noBox && !picture.hierarchy->boxes[element.box].title.empty())
            names << QString::fromStdString(groupName(picture.hierarchy->boxes[element.box]));
    }
    return names;
}

struct Sketch {
    Graph graph{tensorFlowDialect()};

    Value add(Node &node)
    {
        graph.root().append(node);
        return node.output();
    }

    Value input(const std::string &name)
    {
        const Value value = add(makeTensorFlowNode(graph, "Placeholder", name, {}, {{"dtype", DType::Float32}}));
        graph.inputs.push_back({name, value.node});
        return value;
    }

    Value op(std::string_view type, const Values &inputs, const std::string &name = "n")
    {
        return add(makeTensorFlowNode(graph, type, name, inputs));
    }

    /// Ops in an order with no period.
    Value irregular(Value x, int count, unsigned seed)
    {
        const char *const ops[] = {"Sin", "Cos", "Tanh", "Exp", "Abs", "Neg", "Relu"};
        for (int i = 0; i < count; ++i) {
            seed = seed * 1'103'515'245 + 12'345;
            x = op(ops[(seed >> 16) % std::size(ops)], {x});
        }
        return x;
    }

    DisplayList draw(const Values &results)
    {
        graph.root().results = results;
        return drawGraph(graph);
    }
};

} // namespace

class TestBoxes : public QObject {
    Q_OBJECT

private slots:
    /// SWITCHYARD_MORE_CASES may name a further folder of cases, such as one of public models.
    void boxesTellTheTruth_data()
    {
        QTest::addColumn<QString>("folder");
        QStringList groups = qEnvironmentVariable("SWITCHYARD_MORE_CASES").split(':', Qt::SkipEmptyParts);
        for (const char *group : {"exported", "rnn", "beam", "search"})
            groups << QString::fromStdString(test::casePath(group));
        for (const QDir group : groups) {
            for (const QString &name : group.entryList(QDir::Dirs | QDir::NoDotAndDotDot))
                QTest::newRow(qPrintable(group.dirName() + "/" + name)) << group.filePath(name);
        }
    }

    void boxesTellTheTruth()
    {
        QFETCH(QString, folder);
        const auto conversion = convertFolder(folder.toStdString());
        for (const Stage stage : {Stage::Before, Stage::After}) {
            const Graph &graph = conversion->graph(stage);
            StageDrawer drawer(conversion, stage);
            QCOMPARE(falseClaim(graph, *drawer.draw({}).picture.hierarchy), std::string());
            for (const std::optional<int> levels : {std::optional<int>(), {0}, {1}})
                QCOMPARE(falseEdge(graph, drawer.draw({.levels = levels}).picture), std::string());
        }
    }

    void namesATransformerAtAGlance_data()
    {
        QTest::addColumn<QString>("name");
        QTest::addColumn<QStringList>("wanted");
        const QStringList llama = {"embed_tokens", "layers × 2", "self_attn", "mlp", "norm", "lm_head"};
        const QStringList gpt = {"wte", "h × 2", "attn", "mlp", "lm_head"};
        QTest::newRow("by name") << "trace_bert" << QStringList{"embeddings", "layer × 2", "attention", "intermediate"};
        QTest::newRow("with shape arithmetic") << "trace_llama_step" << llama;
        QTest::newRow("by metadata, with shared nodes") << "dynamo_llama_step" << llama;
        QTest::newRow("in a loop") << "script_gpt2_greedy" << gpt;
        QTest::newRow("in a search") << "ort_beam_search" << gpt;
        QTest::newRow("in a lone If") << "whisper_merged" << QStringList{"embed_tokens", "self_attn", "encoder_attn"};
        QTest::newRow("with fused norms")
            << "dynamo_llama_step_opset23" << QStringList{"layers × 2", "self_attn", "mlp"};
        QTest::newRow("with fused sums") << "ortopt_bert" << QStringList{"embeddings", "layer × 2", "attention"};
        QTest::newRow("with no names") << "ortopt_llama_step" << QStringList{"block × 2", "attention", "MLP"};
    }

    void namesATransformerAtAGlance()
    {
        QFETCH(QString, name);
        QFETCH(QStringList, wanted);
        const auto conversion = convertExported(name);
        for (const Stage stage : {Stage::Before, Stage::After}) {
            const QStringList names = namesOf(drawStage(conversion, stage).picture);
            for (const QString &part : wanted)
                QVERIFY2(names.contains(part), qPrintable(part + " is not among " + names.join(", ")));
        }
    }

    void describesAModuleWithItsClass()
    {
        const auto conversion = convertExported("dynamo_llama_step");
        const DisplayList picture = drawStage(conversion, Stage::After).picture;
        const std::vector<Box> &boxes = picture.hierarchy->boxes;
        const auto mlp = std::ranges::find(boxes, "mlp", &Box::title);
        const Details details =
            describeBox(conversion->after(), *picture.hierarchy, static_cast<int>(mlp - boxes.begin()));
        QCOMPARE(details.subtitle, std::string("layers.0/mlp"));
        QCOMPARE(details.sections[0].rows[0].text, std::string("LlamaMLP"));
        QCOMPARE(details.sections[1].rows.size(), mlp->children.size());
    }

    void foldsShapeArithmeticUnlessFlat()
    {
        const auto conversion = convertExported("trace_bert");
        const auto cardsOf = [&](const ViewState &view, Meaning meaning) {
            const DisplayList picture = drawStage(conversion, Stage::Before, view).picture;
            return std::ranges::count_if(picture.elements, [&](const Element &element) {
                return element.kind == ElementKind::Node
                       && meaningOf(*conversion->before().find(*element.node)) == meaning;
            });
        };
        QCOMPARE(cardsOf({.levels = allLevels}, Meaning::ShapeOf), 0);
        QCOMPARE(cardsOf({.flat = true}, Meaning::ShapeOf), 13);
        const DisplayList flat = drawStage(conversion, Stage::Before, {.flat = true}).picture;
        QCOMPARE(std::ranges::count(flat.elements, ElementKind::Group, &Element::kind), 0);
    }

    void countsOnlyIdenticalBlocks_data()
    {
        QTest::addColumn<bool>("named");
        QTest::addColumn<bool>("rewired");
        QTest::addColumn<QString>("wanted");
        QTest::newRow("named") << true << false << "layer × 12";
        QTest::newRow("unnamed") << false << false << "block × 12";
        QTest::newRow("the last has the same ops, wired otherwise") << true << true << "layer × 11";
        QTest::newRow("the same, unnamed") << false << true << "block × 11";
    }

    void countsOnlyIdenticalBlocks()
    {
        QFETCH(bool, named);
        QFETCH(bool, rewired);
        QFETCH(QString, wanted);
        Sketch s;
        Value x = s.input("x");
        for (int layer = 0; layer < 12; ++layer) {
            const std::string name = named ? "layer_" + std::to_string(layer) + "/n" : "n";
            const Value first = s.op("Sin", {x}, name);
            const Value inner = s.op("Tanh", {s.op("Cos", {first}, name)}, name);
            x = s.op("Sub", {inner, rewired && layer == 11 ? first : x}, name);
        }
        const QStringList names = namesOf(s.draw({x}));
        QVERIFY2(names.contains(wanted), qPrintable(names.join(", ")));
    }

    void saysWhichConstantVaries_data()
    {
        QTest::addColumn<int>("odd");
        QTest::addColumn<QString>("ofAll");
        QTest::addColumn<QString>("ofTheRest");
        QTest::addColumn<QString>("rows");
        const QString one = "1 constant varies";
        QTest::newRow("none") << -1 << "" << "" << "";
        QTest::newRow("the first block's") << 0 << one << "" << "layer_0: 3; layer_1 to layer_11: 2; ";
        QTest::newRow("a hidden block's")
            << 7 << one << one << "layer_0 to layer_6: 2; layer_7: 3; layer_8 to layer_11: 2; ";
    }

    void saysWhichConstantVaries()
    {
        QFETCH(int, odd);
        QFETCH(QString, ofAll);
        QFETCH(QString, ofTheRest);
        QFETCH(QString, rows);
        Sketch s;
        Value x = s.input("x");
        for (int layer = 0; layer < 12; ++layer) {
            const std::string name = "layer_" + std::to_string(layer) + "/n";
            const auto scaled = [&](float factor) {
                return s.op("Mul", {x, s.add(makeConstant(s.graph, name, Tensor::scalar(factor)))}, name);
            };
            // Only the Sub tells these two apart, and their order in the program changes from layer to layer.
            const float first = layer == odd ? 3 : 2;
            const Values terms = layer % 2 == 0 ? Values{scaled(first), scaled(5)} : Values{scaled(5), scaled(first)};
            x = s.op("Tanh", {s.op("Sub", {terms[layer % 2], terms[1 - layer % 2]}, name)}, name);
        }
        const DisplayList picture = s.draw({x});
        const std::vector<Box> &boxes = picture.hierarchy->boxes;
        const auto all = std::ranges::find(boxes, 12, &Box::copies);
        QVERIFY(all != boxes.end());
        QCOMPARE(variationText(*all), ofAll.toStdString());
        QCOMPARE(variationText(boxes[all->children[1]]), ofTheRest.toStdString());
        QCOMPARE(faceOf(s.graph, *picture.hierarchy, *all, true).subtitle, ofAll.toStdString());
        std::string told;
        for (const DetailSection &section :
             describeBox(s.graph, *picture.hierarchy, static_cast<int>(all - boxes.begin())).sections) {
            for (const DetailRow &row : section.title == "y of Mul" ? section.rows : std::vector<DetailRow>())
                told += row.text + ": " + row.note + "; ";
        }
        QCOMPARE(told, rows.toStdString());
    }

    void countsInputsWithoutTheirDefaults()
    {
        Sketch s;
        Values terms = {s.irregular(s.input("x"), 45, 1)};
        for (int i = 0; i < 8; ++i) {
            const std::string name = "bias_" + std::to_string(i);
            terms.push_back(
                s.op("PlaceholderWithDefault", {s.add(makeConstant(s.graph, "w", Tensor::scalar(1.0F)))}, name));
            s.graph.inputs.push_back({name, terms.back().node});
        }
        const QStringList names = namesOf(s.draw({s.op("AddN", terms)}));
        QVERIFY2(names.contains("bias_* × 8"), qPrintable(names.join(", ")));
    }

    void putsAWriteOfAVariableIntoItsLayer()
    {
        Sketch s;
        Value x = s.input("x");
        for (const char *name : {"model/encoder/n", "model/decoder/n", "encoder/n"}) {
            for (int i = 0; i < (name[0] == 'm' ? 24 : 2); ++i)
                x = s.op(name[6] == 'e' ? "Cos" : "Sin", {x}, name);
        }
        Node &write = makeTensorFlowNode(s.graph, "AssignVariableOp", "decoder/state/assign",
                                         {s.op("VarHandleOp", {}, "decoder/state"), x.node->inputs[0].node->inputs[0]});
        s.graph.root().append(write);
        s.graph.root().results = {x};
        const DisplayList picture = drawGraph(s.graph, {.levels = 0});
        QCOMPARE(picture.find(write.id), picture.find(write.inputs[1].node->id));
        // A layer that only shares its name with an inner one stays apart.
        QCOMPARE(namesOf(picture).count("encoder"), 2);
    }

    void keepsWhatNothingFeedsWithItsModule()
    {
        Sketch s;
        Value x = s.input("x");
        for (const char *scope : {"a/n", "between/n", "a/n", "b/n"}) {
            for (int i = 0; i < (scope[1] == '/' ? 15 : 1); ++i)
                x = s.op("Cos", {x}, scope);
        }
        // These could run long before the rest of their module.
        for (int i = 0; i < 20; ++i) {
            const Value state = s.op("Neg", {s.add(makeConstant(s.graph, "w", Tensor::scalar(1.0F)))}, "b/n");
            x = s.op("AddV2", {x, s.op("Exp", {state}, "b/n")}, "b/n");
        }
        s.graph.root().results = {x};
        QCOMPARE(namesOf(drawGraph(s.graph, {.levels = 0})).join(' '), "a a b");
    }

    void writesWhatTheAuthorWouldRecognise_data()
    {
        QTest::addColumn<QString>("name");
        QTest::addColumn<QString>("text");
        QTest::newRow("a mask") << "trace_bert" << ">mask<";
        QTest::newRow("a block that has only a number") << "int8_gpt2_greedy" << ">block 1<";
        QTest::newRow("stacked rows") << "dynamo_scan" << ">stack rows<";
        QTest::newRow("a shape with long expressions") << "trace_detector_nms" << ">[1,8,…,(width + 1)//2]<";
    }

    void writesWhatTheAuthorWouldRecognise()
    {
        QFETCH(QString, name);
        QFETCH(QString, text);
        VERIFY_CONTAINS(drawModelSvg(convertExported(name), {}), text.toStdString());
    }

    void tellsAResidualFromAnotherInput()
    {
        Sketch s;
        const Value other = s.input("z");
        Value x = s.input("x");
        for (int layer = 0; layer < 12; ++layer) {
            const std::string name = "layer_" + std::to_string(layer) + "/n";
            const Value inner = s.op("Tanh", {s.op("Cos", {s.op("Sin", {x}, name)}, name)}, name);
            x = s.op("Sub", {inner, layer == 11 ? other : x}, name);
            x.node->outputs[0].dtype = DType::Float32;
        }
        const QStringList names = namesOf(s.draw({x}));
        QVERIFY2(names.contains("layer × 11"), qPrintable(names.join(", ")));
    }

    void findsLikeBranches()
    {
        Sketch s;
        const Value scores = s.op("Exp", {s.input("x")});
        Values boxes;
        Values classes;
        for (int i = 0; i < 90; ++i) {
            const Value kept = s.op("Abs", {s.op("Neg", {scores})});
            boxes.push_back(s.op("Sin", {kept}));
            classes.push_back(s.op("Cos", {kept}));
        }
        const DisplayList picture = s.draw({s.op("AddN", boxes), s.op("AddN", classes)});
        QVERIFY(namesOf(picture).contains("branch × 90"));
        QCOMPARE(falseClaim(s.graph, *picture.hierarchy), std::string());
    }

    void slicesFollowBranches()
    {
        Sketch s;
        Value left = s.input("left");
        Value right = s.input("right");
        // The two towers alternate in the order of the program.
        for (unsigned i = 0; i < 150; ++i) {
            left = s.irregular(left, 2, i * i);
            right = s.irregular(right, 2, i * i * i + 7);
        }
        const DisplayList picture = s.draw({left, right});
        QVERIFY(picture.find(left.node->id) != picture.find(right.node->id));
        QVERIFY(std::ranges::count(picture.hierarchy->boxes, BoxKind::Slice, &Box::kind) >= 4);
        QCOMPARE(falseClaim(s.graph, *picture.hierarchy), std::string());
    }

    void drawsTripsInTheirOrder()
    {
        // As unrolling leaves them: each trip chooses between its own result and that of all the later ones.
        Sketch s;
        Values results = {s.input("x")};
        const auto nameIn = [](int trip) { return "loop/trip_" + std::to_string(trip) + "/n"; };
        for (int trip = 0; trip < 4; ++trip) {
            Value x = results.back();
            for (int i = 0; i < 12 + trip; ++i)
                x = s.op("Cos", {x}, nameIn(trip));
            results.push_back(x);
        }
        Value last = results.back();
        for (int trip = 4; trip-- > 0;)
            last = s.op("Maximum", {last, results[trip]}, nameIn(trip));
        s.graph.root().results = {last};
        const DisplayList picture = drawGraph(s.graph, {.levels = 0});
        QCOMPARE(namesOf(picture).join(' '), "trip_0 trip_1 trip_2 trip_3");
        const auto topOf = [&](Value value) { return picture.elements[picture.find(value.node->id)].bounds.y; };
        QVERIFY(std::ranges::is_sorted(results, {}, topOf));
    }

    void writesAQuantisedWeightOnItsUser()
    {
        const auto conversion = convertExported("qdq_cnn");
        const std::string svg = drawModelSvg(conversion, {});
        VERIFY_CONTAINS(svg, "W = int8[16,3,1,1] → float32");
        QVERIFY(svg.find("x = int8[16,3,1,1]") == std::string::npos);
        VERIFY_CONTAINS(drawModelSvg(conversion, {.flat = true}), "x = int8[16,3,1,1]");
    }

    void banksLikeOpsThatNothingFeeds()
    {
        Sketch s;
        Values terms = {s.irregular(s.input("x"), 30, 1)};
        for (int i = 0; i < 12; ++i)
            terms.push_back(s.op("Neg", {s.add(makeConstant(s.graph, "w", Tensor::scalar(1.0F)))}));
        const Values results = {s.op("AddN", terms), s.op("Pack", terms)};
        const DisplayList picture = s.draw(results);
        QVERIFY2(namesOf(picture).contains("Neg × 12"), qPrintable(namesOf(picture).join(',')));
        QCOMPARE(falseEdge(s.graph, picture), std::string());
    }

    void makesNoModuleOfAnOpAndItsEnter()
    {
        const auto conversion = convert(loadModel(test::sourcePath("samples/beam_decoder.pb"), {}), {});
        const Graph &graph = conversion->before();
        const DisplayList picture = drawGraph(graph, {});
        int enters = 0;
        for (const Node *node : nodesWithin(graph.root())) {
            for (const Value &input : node->inputs) {
                if (roleOf(*node) != Role::Plain || input.node->name != node->name + "/Enter")
                    continue;
                ++enters;
                const Hierarchy &tree = *picture.hierarchy;
                const Box &around = tree.boxes[tree.boxes[tree.boxOfNode[node->id]].parent];
                QVERIFY2(around.kind != BoxKind::Group || !node->name.ends_with(around.title), node->name.c_str());
            }
        }
        QVERIFY(enters > 0);
    }

    void givesEachCallOfAModuleItsBox()
    {
        Sketch s;
        Value x = s.input("x");
        for (const char *scope : {"shared", "other", "shared"}) {
            for (int i = 0; i < 20; ++i)
                x = s.op("Cos", {x}, scope + std::string("/n"));
        }
        QCOMPARE(namesOf(s.draw({x})).join(' '), "shared other shared");
    }
};

QTEST_GUILESS_MAIN(TestBoxes)
#include "tst_boxes.moc"
