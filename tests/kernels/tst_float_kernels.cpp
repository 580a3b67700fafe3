#include "core/support/context.h"
#include "core/tensor/cast.h"
#include "core/tensor/matrix.h"
#include "core/tensor/planar_convolution.h"
#include "core/tensor/pooling.h"
#include "core/tensor/rearrange.h"
#include "core/tensor/reduce.h"
#include "tests/support/qtest_support.h"

#include <cmath>
#include <random>

using namespace switchyard;
using namespace switchyard::math;

namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();

Tensor noise(const Dims &dims)
{
    std::minstd_rand random(elementCount(dims) + dims.front() + 1);
    Tensor x = Tensor::uninitialized(DType::Float32, dims);
    for (float &value : x.mutableValues<float>())
        value = static_cast<float>(random() % 20'001) / 10'000 - 1;
    return x;
}

/// As weights lie in a protobuf. Nothing follows them, so that a sanitiser sees any read past the end.
Tensor unaligned(const Tensor &x)
{
    const auto file = std::make_shared<std::vector<char>>(x.byteSize() + 1);
    std::ranges::copy(x.bytes(), file->begin() + 1);
    return Tensor::borrowing(x.dtype(), x.dims(), {file->data() + 1, x.byteSize()}, file);
}

/// Describes the first element that is wrong, or gives "".
QString mismatch(const Tensor &found, const std::vector<double> &expected, double tolerance)
{
    if (found.size() != std::ssize(expected))
        return QString("There are %1 elements, not %2.").arg(found.size()).arg(expected.size());
    const std::span<const float> values = found.values<float>();
    for (size_t i = 0; i < values.size(); ++i) {
        const bool same = values[i] == expected[i] || (std::isnan(values[i]) && std::isnan(expected[i]));
        if (!same && !(std::abs(values[i] - expected[i]) <= tolerance))
            return QString("Element %1 is %2, not %3.").arg(i).arg(values[i], 0, 'g', 9).arg(expected[i], 0, 'g', 9);
    }
    return {};
}

std::vector<double> plainProduct(const Tensor &a, const Tensor &b, bool transposedB)
{
    const float *left = a.values<float>().data();
    const float *right = b.values<float>().data();
    const int64_t depth = a.dim(1);
    const int64_t columns = b.dim(transposedB ? 0 : 1);
    std::vector<double> sums;
    for (int64_t i = 0; i < a.dim(0) * columns; ++i) {
        const int64_t row = i / columns;
        const int64_t column = i % columns;
        double sum = 0;
        for (int64_t k = 0; k < depth; ++k)
            sum += double{left[row * depth + k]} * right[transposedB ? column * depth + k : k * columns + column];
        sums.push_back(sum);
    }
    return sums;
}

Dims placeOf(int64_t index, const Dims &dims)
{
    Dims place(dims.size());
    for (size_t axis = dims.size(); axis-- > 0; index /= dims[axis])
        place[axis] = index % dims[axis];
    return place;
}

/// Padding counts as zeros, so an infinite weight that meets it gives NaN, as in ONNX Runtime.
std::vector<double> plainConvolution(const Tensor &x, const Tensor &filter, const Tensor &bias, const Window &window)
{
    const Dims dims = joinDims({x.dim(0), filter.dim(0)}, window.each(&WindowAxis::output));
    const Dims weightDims = dimsFrom(filter.dims(), 1);
    const int64_t depth = elementCount(weightDims);
    const int64_t outputsPerGroup = filter.dim(0) / (x.dim(1) / filter.dim(1));
    std::vector<double> sums(elementCount(dims));
    for (int64_t k = 0; k < depth; ++k) {
        const Dims tap = placeOf(k, weightDims);
        for (int64_t i = 0; i < std::ssize(sums); ++i) {
            const Dims at = placeOf(i, dims);
            int64_t source = at[0] * x.dim(1) + at[1] / outputsPerGroup * filter.dim(1) + tap[0];
            bool isInside = true;
            for (size_t axis = 0; axis < window.axes.size(); ++axis) {
                const WindowAxis &along = window.axes[axis];
                const int64_t place = at[axis + 2] * along.stride + tap[axis + 1] * along.dilation - along.before;
                isInside = isInside && place >= 0 && place < along.input;
                source = source * along.input + place;
            }
            sums[i] += (isInside ? x.toDouble(source) : 0) * filter.toDouble(at[1] * depth + k);
            sums[i] += k == 0 ? bias.toDouble(at[1]) : 0;
        }
    }
    return sums;
}

Window placed(Window window)
{
    for (WindowAxis &axis : window.axes)
        axis.place(Padding::Explicit);
    return window;
}

} // namespace

/// The tuned loops, against plain ones in double precision.
class TestFloatKernels : public QObject {
    Q_OBJECT

private slots:
    void multipliesEveryShapeOfTile()
    {
        const auto check = [](int64_t rows, int64_t depth, int64_t columns, bool transposedB) {
            const Tensor a = noise({rows, depth});
            const Tensor b = noise(transposedB ? Dims{columns, depth} : Dims{depth, columns});
            const Tensor biases = noise({rows});
            const Tensor storedA = unaligned(a);
            const Tensor storedB = unaligned(b);
            // The product is taken twice, and a column to the right of it must stay as it is.
            const std::vector<double> once = plainProduct(a, b, transposedB);
            std::vector<double> expected(rows * (columns + 1), 7);
            for (int64_t i = 0; i < rows * columns; ++i)
                expected[i + i / columns] = 2 * once[i] + biases.toDouble(i / columns);
            for (const FloatKernels &kernels : supportedFloatKernels()) {
                Tensor c = fill({rows, columns + 1}, Tensor::scalar(7.0F));
                FloatProduct product = {.a = {factorData(storedA), depth},
                                        .b = {factorData(storedB), b.dim(1)},
                                        .c = c.mutableValues<float>().data(),
                                        .strideC = columns + 1,
                                        .rows = rows,
                                        .depth = depth,
                                        .columns = columns,
                                        .transposedB = transposedB,
                                        .biases = biases.values<float>().data()};
                kernels.multiply(product);
                product.accumulates = true;
                kernels.multiply(product);
                QCOMPARE(mismatch(c, expected, 1e-5), "");
            }
        };
        for (const int64_t rows : {1, 2, 5, 7, 10}) {
            for (int64_t size = 0; size <= 81; ++size) {
                check(rows, 9, size, false);
                check(rows, size, 9, true);
            }
        }
    }

    void multipliesInBlocks_data()
    {
        QTest::addColumn<Dims>("sizes");
        QTest::newRow("no depth") << Dims{200, 0, 5000};
        QTest::newRow("no rows") << Dims{0, 40, 3};
        QTest::newRow("no columns") << Dims{3, 40, 0};
        QTest::newRow("one row") << Dims{1, 531, 1101};
        QTest::newRow("few rows, very deep") << Dims{3, 4201, 7};
        QTest::newRow("one column") << Dims{401, 77, 1};
        QTest::newRow("few columns, very deep") << Dims{11, 4201, 3};
        QTest::newRow("a small right factor") << Dims{401, 27, 10};
        QTest::newRow("packed, deep") << Dims{13, 531, 70};
        QTest::newRow("packed, tall and wide") << Dims{197, 17, 531};
    }

    void multipliesInBlocks()
    {
        QFETCH(Dims, sizes);
        for (const bool transposedB : {false, true}) {
            Tensor a = noise({sizes[0], sizes[1]});
            Tensor b = noise(transposedB ? Dims{sizes[2], sizes[1]} : Dims{sizes[1], sizes[2]});
            if (a.size() > 0 && sizes[2] > 1) {
                a.mutableValues<float>().front() = 0;
                b.mutableValues<float>().front() = infinity;
                a.mutableValues<float>().back() = sizes[0] > 1 ? NAN : 1;
            }
            const Tensor product = matMul(unaligned(a), unaligned(b), false, transposedB);
            QCOMPARE(mismatch(product, plainProduct(a, b, transposedB), 1e-4), "");
            QVERIFY(product == matMul(a, b, false, transposedB));
        }
    }

    void givesEqualColumnsEqualSums()
    {
        const Tensor product = matMul(noise({13, 300}), broadcastTo(noise({300, 1}), {300, 257}));
        QVERIFY(product == broadcastTo(sliceAxis(product, 1, 0, 1), product.dims()));
    }

    void convolvesPlanes_data()
    {
        QTest::addColumn<Dims>("sizes"); // Images, channels, outputs and groups.
        QTest::addColumn<Window>("window");
        const WindowAxis same = {.input = 7, .size = 3, .before = 1, .after = 1};
        const WindowAxis sparse = {.input = 11, .size = 3, .stride = 2, .dilation = 3, .before = 4, .after = 1};
        const WindowAxis point = {.input = 5};
        QTest::newRow("padded") << Dims{1, 3, 7, 1} << Window{{same, same}};
        QTest::newRow("strided and dilated") << Dims{2, 2, 3, 1} << Window{{sparse, sparse}};
        QTest::newRow("groups") << Dims{2, 6, 9, 3} << Window{{sparse, same}};
        QTest::newRow("three axes") << Dims{2, 2, 2, 1} << Window{{sparse, point, sparse}};
        QTest::newRow("pointwise groups") << Dims{1, 6, 4, 2} << Window{{point, point}};
        QTest::newRow("a pointwise batch") << Dims{3, 6, 4, 1} << Window{{point, point}};
        QTest::newRow("a pixel past whole vectors") << Dims{1, 10, 13, 1} << Window{{same, same}};
        QTest::newRow("one pixel") << Dims{1, 20, 5, 1} << Window{{{.input = 3, .size = 3}}};
        QTest::newRow("chunks end within lines") << Dims{3, 1, 2, 1} << Window{{sparse, {.input = 151, .size = 2}}};
        QTest::newRow("only padding") << Dims{1, 2, 2, 1} << Window{{{.input = 0, .size = 2, .before = 3}, same}};
        QTest::newRow("no images") << Dims{0, 2, 2, 1} << Window{{same}};
        QTest::newRow("no outputs") << Dims{1, 2, 0, 1} << Window{{same}};
        QTest::newRow("no pixels") << Dims{1, 2, 2, 1} << Window{{{.input = 2, .size = 3}}};
    }

    void convolvesPlanes()
    {
        QFETCH(Dims, sizes);
        QFETCH(Window, window);
        window = placed(window);
        Tensor x = noise(joinDims({sizes[0], sizes[1]}, window.each(&WindowAxis::input)));
        Tensor filter = noise(joinDims({sizes[2], sizes[1] / sizes[3]}, window.each(&WindowAxis::size)));
        const Tensor bias = noise({sizes[2]});
        for (int round = 0; round < 2; ++round) {
            const Tensor result = convolvePlanes(unaligned(x), unaligned(filter), bias, window);
            QCOMPARE(result.dims(), joinDims({sizes[0], sizes[2]}, window.each(&WindowAxis::output)));
            QCOMPARE(mismatch(result, plainConvolution(x, filter, bias, window), 1e-5), "");
            if (x.size() == 0 || filter.size() == 0)
                break;
            x.mutableValues<float>().back() = NAN;
            filter.mutableValues<float>().front() = infinity;
        }
    }

    void givesTheSameBitsOnAnyNumberOfThreads()
    {
        const WindowAxis axis = {.input = 30, .size = 3, .before = 1, .after = 1};
        const Tensor weights = noise({700, 1100});
        const Tensor rows = noise({4, 50, 700});
        const Tensor image = noise({1, 40, 30, 30});
        const Tensor filter = noise({250, 40, 3, 3});
        const auto onThreads = [&](int threads) {
            const ScopedContext context({.maxThreads = threads});
            const Tensor product = matMul(rows, weights);
            return Tensors{
                product,
                matMul(noise({1, 700}), weights),
                matMul(product, product.reshaped({4, 1100, 50})),
                product * product,
                maxPool(product.reshaped({1, 20, 10, 1100}), placed({{{.input = 20, .size = 2}, {.input = 10}}})),
                moveAxis(product, 1, 2),
                convolvePlanes(image, filter, {}, placed({{axis, axis}}))};
        };
        const Tensors alone = onThreads(1);
        for (const int threads : {2, 3, 16})
            QVERIFY(onThreads(threads) == alone);
    }

    void transposesInBlocks()
    {
        const Tensor x = noise({2, 19, 5, 6});
        Dims order = {0, 1, 2, 3};
        while (std::ranges::next_permutation(order).found)
            QVERIFY(transpose(unaligned(x), order) == cast(transpose(cast(x, DType::Float64), order), DType::Float32));
    }

    void reducesLongRows()
    {
        constexpr int64_t length = 43;
        Tensor x = noise({length + 1, length});
        for (int64_t row = 0; row < length; ++row)
            x.mutableValues<float>()[row * length + row] = row % 2 == 0 ? NAN : 2;
        for (const Reduction reduction : {Reduction::Sum, Reduction::Min, Reduction::Max}) {
            const Tensor exact = reduce(reduction, cast(x, DType::Float64), Dims{1}, false);
            const std::span<const double> values = exact.values<double>();
            QCOMPARE(mismatch(reduce(reduction, x, Dims{1}, false), {values.begin(), values.end()}, 1e-6), "");
        }
    }

    void approximatesErf()
    {
        std::vector<float> inputs = {NAN, infinity, -infinity, 1e30F, 1e-30F, -0.0F};
        for (int step = -6000; step <= 6000; ++step)
            inputs.push_back(static_cast<float>(step) / 1000);
        for (const FloatKernels &kernels : supportedFloatKernels()) {
            std::vector<float> found(inputs.size());
            kernels.erf(inputs.data(), found.data(), std::ssize(inputs));
            QVERIFY(std::isnan(found[0]));
            for (size_t i = 1; i < inputs.size(); ++i) {
                const double exact = std::erf(double{inputs[i]});
                const double tolerance = std::abs(inputs[i]) >= 4 ? 2e-8 : 5e-7 * std::abs(exact);
                QVERIFY2(std::abs(found[i] - exact) <= tolerance && std::abs(found[i]) <= 1
                             && std::signbit(found[i]) == std::signbit(exact),
                         qPrintable(QString("erf(%1) is not %2.").arg(inputs[i]).arg(found[i], 0, 'g', 9)));
            }
        }
    }
};

QTEST_APPLESS_MAIN(TestFloatKernels)
#include "tst_float_kernels.moc"
