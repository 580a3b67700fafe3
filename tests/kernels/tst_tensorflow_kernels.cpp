#include "core/dialects/tensorflow/ops/state_ops.h"
#include "core/ops/values/tensor_list.h"
#include "core/tensor/gather_tree.h"
#include "tests/kernels/op_checks.h"
#include "tests/support/kernel_rows.h"
#include "tests/support/qtest_support.h"

#include <set>

using namespace switchyard;
using namespace switchyard::test;

class TestTensorFlowKernels : public QObject {
    Q_OBJECT

private slots:
    void everyKernelHasARow();
    void matchesTensorFlow_data();
    void matchesTensorFlow();
    void addsAndZeroesLists();
    void countsTheBitsOfIntegersOnly();
    void gathersTreeFromArray_data();
    void gathersTreeFromArray();
    void refusesArraysThatDoNotFitTheBeams();
};

void TestTensorFlowKernels::everyKernelHasARow()
{
    std::set<std::string> recorded;
    for (const KernelRow &row : kernelRows()) {
        if (!row.fails)
            recorded.insert(row.op);
    }
    OpRegistry pure;
    addTensorFlowPureOps(pure);
    std::string missing;
    for (const Op &op : pure.all())
        missing += recorded.erase(op.id.name()) == 1 ? "" : op.id.name() + " ";
    QCOMPARE(missing, std::string());
}

void TestTensorFlowKernels::matchesTensorFlow_data()
{
    QTest::addColumn<int>("index");
    for (int index = 0; const KernelRow &row : kernelRows())
        QTest::newRow(row.name.c_str()) << index++;
}

void TestTensorFlowKernels::matchesTensorFlow()
{
    QFETCH(int, index);
    QCOMPARE(faultOfRow(kernelRows()[index]), std::string());
}

void TestTensorFlowKernels::addsAndZeroesLists()
{
    const auto list = [](const Tensors &items) {
        TensorList made;
        made.elementDType = DType::Float32;
        made.items = TensorSlots(items);
        return listTensor(made);
    };
    const auto itemsAfter = [](const char *op, const Tensors &inputs) {
        const Graph graph = graphOf({.op = op, .inputs = inputs});
        return listOf(evaluate(*graph.root().nodes.back(), inputs)[0]).items.toVector();
    };
    const Tensor two = Tensor::scalar(2.0F);
    QVERIFY(itemsAfter("AddN", {list({two, {}}), list({two, two})}) == (Tensors{Tensor::scalar(4.0F), two}));
    QVERIFY(itemsAfter("ZerosLike", {list({two, {}})}) == (Tensors{Tensor::scalar(0.0F), {}}));
    VERIFY_CONTAINS(errorOf([&] { itemsAfter("AddN", {list({two}), list({})}); }), "cannot be added");
}

void TestTensorFlowKernels::countsTheBitsOfIntegersOnly()
{
    const Tensors inputs = {Tensor::scalar<std::string>("text")};
    const Graph graph = graphOf({.op = "PopulationCount", .inputs = inputs});
    VERIFY_CONTAINS(errorOf([&] { evaluate(*graph.root().nodes.back(), inputs); }), "does not work on string");
}

void TestTensorFlowKernels::gathersTreeFromArray_data()
{
    QTest::addColumn<Dims>("dims");
    QTest::newRow("split beams") << Dims{3, 1, 2};
    QTest::newRow("merged beams") << Dims{3, 2};
    QTest::newRow("with depth") << Dims{3, 1, 2, 1, 1};
}

void TestTensorFlowKernels::gathersTreeFromArray()
{
    QFETCH(Dims, dims);
    const Tensor array = Tensor::of<std::string>(dims, {"a", "b", "c", "d", "e", "f"});
    const Tensor parents = Tensor::of<int32_t>({3, 1, 2}, {0, 0, 0, 1, 1, 0});
    // The beams cross at the last step. The second is one step long, and keeps its own values after that.
    const Tensor result = gatherTreeFromArray(array, parents, Tensor::of<int32_t>({1, 2}, {3, 1}));
    QCOMPARE(differenceFrom(Tensor::of<std::string>(dims, {"b", "a", "d", "d", "e", "f"}), result), std::string());
}

void TestTensorFlowKernels::refusesArraysThatDoNotFitTheBeams()
{
    const Tensor parents = Tensor::zeros(DType::Int32, {3, 2, 2});
    const Tensor lengths = Tensor::zeros(DType::Int32, {2, 2});
    VERIFY_CONTAINS(errorOf([&] { gatherTreeFromArray(Tensor::zeros(DType::Float32, {3, 3}), parents, lengths); }),
                    "must be [3,2,2,...] or [3,4,...]");
    VERIFY_CONTAINS(errorOf([&] { gatherTreeFromArray(parents, parents, Tensor::zeros(DType::Int32, {2})); }),
                    "must have the shape [2,2]");
}

QTEST_APPLESS_MAIN(TestTensorFlowKernels)
#include "tst_tensorflow_kernels.moc"
