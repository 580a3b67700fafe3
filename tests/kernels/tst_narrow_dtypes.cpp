// The floats of 8 bits and fewer, and the integers of 4 and 2. The recorded rows hold their casts to a real runtime.

#include "core/dialects/onnx/onnx_dialect.h"
#include "core/graph/feeds.h"
#include "core/io/npy.h"
#include "core/io/tensor_json.h"
#include "core/tensor/cast.h"
#include "tests/kernels/op_checks.h"
#include "tests/support/qtest_support.h"

#include <cmath>

using namespace switchyard;
using namespace switchyard::test;

namespace {

DType dtypeOfRow()
{
    return dtypeFromName(QTest::currentDataTag()).value();
}

Tensor everyCode(DType dtype)
{
    std::string codes;
    for (int code = 0; code < 1 << bitWidth(dtype); ++code)
        codes += static_cast<char>(code);
    return Tensor::fromBytes(dtype, {std::ssize(codes)}, codes);
}

} // namespace

class TestNarrowDTypes : public QObject {
    Q_OBJECT

private slots:
    /// The figures are those of ml_dtypes' finfo and iinfo.
    void hasItsValues_data()
    {
        QTest::addColumn<double>("lowest");
        QTest::addColumn<double>("leastPositive");
        QTest::addColumn<double>("highest");
        QTest::addColumn<int>("nanCount");
        QTest::newRow("float8_e4m3fn") << -448.0 << 0x1p-9 << 448.0 << 2;
        QTest::newRow("float8_e4m3fnuz") << -240.0 << 0x1p-10 << 240.0 << 1;
        QTest::newRow("float8_e5m2") << -57344.0 << 0x1p-16 << 57344.0 << 6;
        QTest::newRow("float8_e5m2fnuz") << -57344.0 << 0x1p-17 << 57344.0 << 1;
        QTest::newRow("float8_e8m0fnu") << 0x1p-127 << 0x1p-127 << 0x1p127 << 1;
        QTest::newRow("float4_e2m1fn") << -6.0 << 0.5 << 6.0 << 0;
        QTest::newRow("int4") << -8.0 << 1.0 << 7.0 << 0;
        QTest::newRow("uint4") << 0.0 << 1.0 << 15.0 << 0;
        QTest::newRow("int2") << -2.0 << 1.0 << 1.0 << 0;
        QTest::newRow("uint2") << 0.0 << 1.0 << 3.0 << 0;
    }

    void hasItsValues()
    {
        const Tensor all = math::cast(everyCode(dtypeOfRow()), DType::Float64);
        std::vector<double> finite;
        std::ranges::copy_if(all.values<double>(), std::back_inserter(finite),
                             [](double x) { return std::isfinite(x); });
        std::ranges::sort(finite);
        QTEST(finite.front(), "lowest");
        QTEST(*std::ranges::upper_bound(finite, 0), "leastPositive");
        QTEST(finite.back(), "highest");
        QTEST(int(std::ranges::count_if(all.values<double>(), [](double x) { return std::isnan(x); })), "nanCount");
        QTEST(math::lowestOf(dtypeOfRow(), true).toDouble(), "lowest");
        QTEST(math::highestOf(dtypeOfRow(), true).toDouble(), "highest");
    }

    void survivesJsonAndNumPy_data() { hasItsValues_data(); }
    void survivesJsonAndNumPy()
    {
        const Tensor all = everyCode(dtypeOfRow());
        QCOMPARE(differenceFrom(all, parseTensorText(tensorJsonText(all), {}), 0), std::string());
        QCOMPARE(differenceFrom(all, fitTensor(parseNpy(npyBytes(all)), {all.dtype()}), 0), std::string());
    }

    void refusesAFeedOutOfRange_data()
    {
        QTest::addColumn<std::string>("text");
        QTest::newRow("int4") << std::string("8");
        QTest::newRow("int2") << std::string("-3");
        QTest::newRow("uint4") << std::string("16");
        QTest::newRow("uint2") << std::string("-1");
        QTest::newRow("float8_e4m3fn") << std::string("500");
        QTest::newRow("float8_e5m2fnuz") << std::string("\"inf\"");
        QTest::newRow("float4_e2m1fn") << std::string("\"nan\"");
        QTest::newRow("float8_e8m0fnu") << std::string("-1");
    }

    void refusesAFeedOutOfRange()
    {
        QFETCH(std::string, text);
        VERIFY_CONTAINS(errorOf([&] { parseTensorText(text, {dtypeOfRow()}); }), "but was given " + text);
    }

    void packsTheFirstElementLowest()
    {
        QCOMPARE(summarize(Tensor::unpacking(DType::Int4, {3}, "\x9F\x07")), "[-1, -7, 7]");
        QCOMPARE(summarize(Tensor::unpacking(DType::UInt2, {5}, "\xE4\x02")), "[0, 1, 2, 3, 2]");
        QCOMPARE(summarize(Tensor::unpacking(DType::Float4E2M1, {2}, "\x1F")), "[-6, 0.5]");
        QCOMPARE(packBits(parseTensorText("[-1, -7, 7]", {DType::Int4})), "\x9F\x07");
        VERIFY_CONTAINS(errorOf([] { Tensor::unpacking(DType::Int4, {3}, "abc"); }), "3 bytes do not make");
    }

    void borrowsPackedWeights()
    {
        const auto file = std::make_shared<const std::string>(1000, '\x21');
        const Tensor weights = Tensor::unpacking(DType::UInt4, {2, 1000}, *file, file);
        QVERIFY(weights.borrowedPackedBytes().data() == file->data());
        QCOMPARE(weights.toDouble(1999), 2.0);
        QCOMPARE(packBits(weights), *file);
    }

    /// No runtime here has it. By hand: (1.5 * 0.25 + 0.5 * 2) * 2 * 0.5 / 0.25 is 5.5, and 528 saturates.
    void multipliesQuantizedFloats()
    {
        const auto narrow = [](const char *text) { return parseTensorText(text, {DType::Float8E4M3FN}); };
        Node node(0, onnxOp("QLinearMatMul", 21));
        node.outputs.resize(1);
        const Tensors inputs = {
            narrow("[[1.5, 0.5]]"), Tensor::scalar(2.0F), narrow("0"),           narrow("[[0.25, 24], [2, 192]]"),
            Tensor::scalar(0.5F),   narrow("0"),          Tensor::scalar(0.25F), narrow("0")};
        QCOMPARE(summarize(evaluate(node, inputs)[0]), "[[5.5, 448]]");
    }

    /// No runtime here heeds the attribute. The values are NumPy's, for a division of float16s.
    void quantizesAtTheGivenPrecision()
    {
        constexpr int64_t float16 = 10;
        Node node(0, onnxOp("QuantizeLinear", 23));
        node.attributes = {{"precision", float16}};
        node.outputs.resize(1);
        const Tensors inputs = {Tensor::of<float>({2}, {100.06F, 2049}), Tensor::scalar(0.3F),
                                Tensor::scalar<int16_t>(0)};
        QCOMPARE(summarize(evaluate(node, inputs)[0]), "[334, 6824]");
    }
};

QTEST_APPLESS_MAIN(TestNarrowDTypes)
#include "tst_narrow_dtypes.moc"
