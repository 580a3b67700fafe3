// ONNX Runtime's own ops, against what it computed for them.

#include "core/analysis/infer_types.h"
#include "core/compare/verify.h"
#include "core/dialects/onnx/contrib/contrib_ops.h"
#include "core/dialects/onnx/file/file_details.h"
#include "core/dialects/onnx/file/onnx_writer.h"
#include "core/dialects/onnx/onnx_dialect.h"
#include "core/exec/expansion.h"
#include "core/ops/node_factory.h"
#include "core/support/inability.h"
#include "core/tensor/cast.h"
#include "tests/kernels/op_checks.h"
#include "tests/support/conversions.h"
#include "tests/support/qtest_support.h"

#include <QTemporaryDir>

#include <set>

using namespace switchyard;
using namespace switchyard::test;

namespace {

const KernelRow &firstRowOf(std::string_view op)
{
    return *std::ranges::find(contribKernelRows(), op, &KernelRow::op);
}

/// The row's node with constants for its inputs, so that it could be folded.
Graph constantGraphOf(const KernelRow &row)
{
    Graph graph(onnxDialect());
    graph.opset = 16;
    graph.fileDetails = std::make_shared<OnnxDetails>();
    Node &node = graph.makeNode({row.domain, row.op, row.opset}, "op");
    for (const Tensor &input : row.inputs) {
        node.inputs.push_back(input ? makeConstant(graph, "x" + std::to_string(node.inputs.size()), input).output()
                                    : Value());
        if (input)
            graph.root().append(*node.inputs.back().node);
    }
    node.attributes = row.attributes;
    node.outputs.resize(row.outputs.size());
    graph.root().append(node);
    for (int index = 0; index < node.outputCount(); ++index) {
        graph.root().results.push_back(node.output(index));
        node.nameOutput(index, graph.outputNames.emplace_back("y" + std::to_string(index)));
    }
    inferTypes(graph);
    return graph;
}

Tensor pseudoRandomBytes(const Dims &dims)
{
    Tensor bytes = Tensor::uninitialized(DType::UInt8, dims);
    for (uint32_t state = 1; uint8_t &byte : bytes.mutableValues<uint8_t>())
        byte = (state = state * 1'664'525 + 1'013'904'223) >> 24;
    return bytes;
}

/// A MatMulNBits of 4 bits, with zero points. Its numbers are such that every sum is exact.
KernelRow blockProduct(int64_t rows, int64_t depth, int64_t columns)
{
    const int64_t blocks = math::divideRoundingUp(depth, 32);
    const auto floats = [](const Dims &dims) {
        const Tensor bytes = pseudoRandomBytes(dims);
        std::vector<float> values;
        for (const uint8_t byte : bytes.values<uint8_t>())
            values.push_back(static_cast<float>(byte % 7 - 3));
        return Tensor::of(dims, values);
    };
    return {.op = "MatMulNBits",
            .domain = std::string(microsoftDomain),
            .opset = 1,
            .attributes = {{"K", depth}, {"N", columns}, {"block_size", 32}},
            .inputs = {floats({rows, depth}), pseudoRandomBytes({columns, blocks, 16}), floats({columns, blocks}),
                       pseudoRandomBytes({columns, (blocks + 1) / 2})},
            .outputs = {Tensor()}};
}

Feeds feedsOf(const KernelRow &row)
{
    Feeds feeds;
    for (size_t i = 0; i < row.inputs.size(); ++i) {
        if (row.inputs[i])
            feeds["input" + std::to_string(i)] = row.inputs[i];
    }
    return feeds;
}

Tensor byExpansion(const KernelRow &row)
{
    const Graph graph = graphOf(row);
    const Expansion expansion(*graph.root().nodes.back(), row.inputs);
    return runGraph(expansion.graph, expansion.feeds).at(0);
}

} // namespace

class TestContribOps : public QObject {
    Q_OBJECT

private slots:
    void matchesOnnxRuntime_data()
    {
        QTest::addColumn<int>("index");
        for (int index = 0; const KernelRow &row : contribKernelRows())
            QTest::newRow(row.name.c_str()) << index++;
    }

    void matchesOnnxRuntime()
    {
        QFETCH(int, index);
        QCOMPARE(faultOfRow(contribKernelRows()[index]), std::string());
    }

    void everyOpHasARow()
    {
        std::set<std::string> missing;
        for (const Op &op : OpRegistry::instance().all()) {
            if (isContribOp(op.id))
                missing.insert(op.id.name());
        }
        QVERIFY(missing.contains("SimplifiedLayerNormalization") && missing.contains("Attention"));
        for (const KernelRow &row : contribKernelRows()) {
            if (!row.fails)
                missing.erase(row.op);
        }
        QVERIFY2(missing.empty(), missing.empty() ? "" : missing.begin()->c_str());
    }

    void isWrittenBackUnfolded()
    {
        const QTemporaryDir folder;
        const std::filesystem::path path = folder.filePath("model.onnx").toStdString();
        std::set<std::string> done;
        for (const KernelRow &row : contribKernelRows()) {
            if (row.fails || !done.insert(row.op).second)
                continue;
            const auto conversion = convertChecked(modelOf(constantGraphOf(row)));
            writeOnnx(conversion->after(), path);
            const Graph written = readModelFile(path).graph;
            const Node &node = *written.root().results[0].node;
            QCOMPARE(node.op.domain() + "." + node.op.name(), row.domain + "." + row.op);
            QVERIFY2(node.attributes == row.attributes, row.name.c_str());
            for (size_t i = 0; i < row.inputs.size(); ++i)
                QVERIFY2(!row.inputs[i] || *constantOf(*node.inputs.at(i).node) == row.inputs[i], row.name.c_str());
        }
    }

    void refusesWhatItLacks_data()
    {
        QTest::addColumn<QString>("attribute");
        QTest::addColumn<int>("value");
        QTest::addColumn<QString>("cause");
        QTest::newRow("Attention") << "do_rotary" << 1 << "Attention with the attribute 'do_rotary' set";
        QTest::newRow("QAttention") << "past_present_share_buffer" << 1 << "'past_present_share_buffer' set";
        QTest::newRow("GroupQueryAttention") << "kv_cache_bit_width" << 8 << "with the attribute 'kv_cache_bit_width'";
        QTest::newRow("MatMulNBits") << "bits" << 3 << "with 2, 4 or 8 bits, but not with 3";
        QTest::newRow("MatMulBnb4") << "quant_type" << 2 << "with the 'quant_type' 2";
        QTest::newRow("GroupNorm") << "activation" << 2 << "with the activation 2";
    }

    void refusesWhatItLacks()
    {
        QFETCH(QString, attribute);
        QFETCH(int, value);
        QFETCH(QString, cause);
        KernelRow row = firstRowOf(QTest::currentDataTag());
        row.attributes.set(attribute.toStdString(), int64_t{value});
        const Graph graph = graphOf(row);
        QVERIFY_THROWS_EXCEPTION(Inability, runGraph(graph, feedsOf(row)));
        // Both sides fail alike, which must not count as agreement, nor as a trial to skip.
        const Verdict verdict = verifyGraphs(graph, graph.clone(), {.feeds = {feedsOf(row)}});
        QVERIFY(verdict.failure);
        VERIFY_CONTAINS(verdict.failure->text(spellAsFlag), cause.toStdString());
        QCOMPARE(verdict.skippedCount(), 0);
    }

    void refusesInputsAndOutputsOfALaterVersion()
    {
        for (const std::string side : {"input", "output"}) {
            KernelRow row = firstRowOf("QuickGelu");
            (side == "input" ? row.inputs : row.outputs).push_back(row.inputs[0]);
            VERIFY_CONTAINS(errorOf([&] { runGraph(graphOf(row), feedsOf(row)); }),
                            "cannot run QuickGelu with more than 1 " + side);
        }
    }

    /// As a careless conversion to float16 leaves it.
    void rejectsInputsOfTwoDTypes()
    {
        KernelRow row = firstRowOf("SkipLayerNormalization");
        row.inputs[2] = math::cast(row.inputs[2], DType::Float16);
        VERIFY_CONTAINS(errorOf([&] { runGraph(graphOf(row), feedsOf(row)); }),
                        "its inputs 'input' and 'gamma' to have one dtype, but they are float32 and float16.");
    }

    /// ONNX Runtime would read past the cache.
    void rejectsALengthBeyondTheCache()
    {
        KernelRow row = firstRowOf("GroupQueryAttention");
        row.inputs[5] = Tensor::of<int32_t>({1}, {2});
        row.inputs[6] = Tensor::scalar<int32_t>(3);
        VERIFY_CONTAINS(errorOf([&] { runGraph(graphOf(row), feedsOf(row)); }),
                        "The input 'seqlens_k' holds 2, but may hold nothing above 1.");
    }

    void keepsTheSizesThatAreKnown_data()
    {
        QTest::addColumn<QString>("types");
        QTest::newRow("Attention") << "float32[?,?,4] ";
        QTest::newRow("MultiHeadAttention") << "float32[?,?,2] ";
        QTest::newRow("GroupQueryAttention") << "float32[?,?,32] float32[?,2,?,8] float32[?,2,?,8] ";
        QTest::newRow("RotaryEmbedding") << "float32[?,?,8] ";
        QTest::newRow("MatMulNBits") << "float32[?,?,2] ";
        QTest::newRow("DynamicQuantizeLSTM") << "float32[?,1,?,2] float32[1,?,2] float32[1,?,2] ";
    }

    /// The batch and the sequence are open.
    void keepsTheSizesThatAreKnown()
    {
        QFETCH(QString, types);
        const KernelRow &row = firstRowOf(QTest::currentDataTag());
        Graph graph = graphOf(row);
        for (const GraphInput &input : graph.inputs) {
            Shape &shape = input.node->outputs[0].shape;
            const bool isActivation = input.name == "input0" || row.op.ends_with("Attention");
            if (shape.rank() == 3 && isActivation)
                shape = Dims{unknownDim, unknownDim, shape.dim(2)};
        }
        inferTypes(graph);
        std::string found;
        for (const Value &result : graph.root().results)
            found += typeText(result.type().dtype, result.type().shape) + " ";
        QCOMPARE(found, types.toStdString());
    }

    void expansionOfBlockProductMatchesOnnxRuntimeToo()
    {
        for (const KernelRow &row : contribKernelRows()) {
            if (row.op == "MatMulNBits" && !row.fails)
                QCOMPARE(row.name + differenceFrom(row.outputs[0], byExpansion(row)), row.name);
        }
    }

    /// These have more columns than the kernel takes at a time, or gives to one thread.
    void blockProductCoversEveryColumn()
    {
        for (const int64_t rows : {1, 3}) {
            const KernelRow row = blockProduct(rows, 70, 651);
            QCOMPARE(differenceFrom(byExpansion(row), runGraph(graphOf(row), feedsOf(row))[0], 0), std::string());
        }
    }

    void blockProductNeverHoldsTheWeightsAsFloats()
    {
        const KernelRow row = blockProduct(2, 512, 1024);
        const Graph graph = graphOf(row);
        const AllocationLimit limit(512 * 1024);
        QCOMPARE(errorOf([&] { evaluate(*graph.root().nodes.back(), row.inputs); }), std::string());
        QVERIFY(!errorOf([&] { byExpansion(row); }).empty());
    }
};

QTEST_APPLESS_MAIN(TestContribOps)
#include "tst_contrib_ops.moc"
