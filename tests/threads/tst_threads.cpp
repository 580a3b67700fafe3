#include "core/support/context.h"
#include "core/tensor/convolution.h"
#include "core/tensor/elementwise.h"
#include "core/tensor/matrix.h"
#include "core/tensor/parallel.h"
#include "core/tensor/rearrange.h"
#include "core/views/pictures.h"
#include "tests/support/paths.h"
#include "tests/support/qtest_support.h"

#include <sys/wait.h>
#include <unistd.h>

#include <future>
#include <thread>

using namespace switchyard;
using namespace switchyard::math;

namespace {

/// Small whole numbers, so that sums are exact in any order.
Tensor pattern(const Dims &dims)
{
    std::vector<float> values(elementCount(dims));
    for (size_t i = 0; i < values.size(); ++i)
        values[i] = static_cast<float>(i % 7);
    return Tensor::of(dims, values);
}

template <class Work>
auto onFourThreads(Work work)
{
    std::vector<std::future<decltype(work())>> running(4);
    for (auto &future : running)
        future = std::async(std::launch::async, work);
    std::vector<decltype(work())> results;
    for (auto &future : running)
        results.push_back(future.get());
    return results;
}

constexpr double muchWork = 1e12;

/// Adds up the numbers below `count` on every thread there is.
int64_t sumBelow(int64_t count)
{
    std::atomic<int64_t> sum = 0;
    forEachChunk(count, 7, muchWork, [&sum](int64_t first, int64_t end) {
        for (int64_t i = first; i < end; ++i)
            sum += i;
    });
    return sum;
}

} // namespace

/// What core does on several threads, or lets them share. `./dev sanitize` also runs it under TSan.
class TestThreads : public QObject {
    Q_OBJECT

private slots:
    void sharesThePoolAmongNestedCalls()
    {
        const auto nested = [] {
            std::atomic<int64_t> sum = 0;
            forEachChunk(50, 1, muchWork, [&sum](int64_t, int64_t) { sum += sumBelow(1000); });
            return sum.load();
        };
        for (const int64_t sum : onFourThreads(nested))
            QCOMPARE(sum, 50 * 499'500);
    }

    void throwsTheEarliestChunksError()
    {
        const auto failFromTen = [](int64_t first, int64_t) {
            if (first >= 10)
                throw Error("Chunk " + std::to_string(first) + " failed.", "");
        };
        for (int round = 0; round < 100; ++round)
            VERIFY_CONTAINS(test::errorOf([&] { forEachChunk(40, 1, muchWork, failFromTen); }), "Chunk 10 ");
    }

    void worksAfterAFork()
    {
        QCOMPARE(sumBelow(1000), 499'500);
        const pid_t child = fork();
        if (child == 0)
            _exit(sumBelow(1000) == 499'500 ? 0 : 1);
        int status = -1;
        QCOMPARE(waitpid(child, &status, 0), child);
        QCOMPARE(status, 0);
    }

    void workersInheritTheContext()
    {
        const ScopedContext context({.maxNesting = 7});
        std::vector<int> seen(64);
        forEachChunk(64, 1, 1e12, [&seen](int64_t first, int64_t) {
            std::this_thread::sleep_for(std::chrono::milliseconds(1)); // So that the caller does not take them all.
            seen[first] = currentContext().maxNesting;
        });
        QCOMPARE(seen, std::vector(64, 7));
    }

    void theContextLimitsTheThreads()
    {
        const ScopedContext context({.maxThreads = 1});
        std::vector<std::thread::id> ids(64);
        forEachChunk(64, 1, 1e12, [&ids](int64_t first, int64_t) {
            std::this_thread::sleep_for(std::chrono::milliseconds(1));
            ids[first] = std::this_thread::get_id();
        });
        QVERIFY(ids == std::vector(64, std::this_thread::get_id()));
    }

    void splitsAProduct()
    {
        const Tensor a = pattern({300, 256});
        const Tensor b = pattern({256, 256});
        const Tensor product = matMul(a, b);
        for (int64_t first = 0; first < 300; first += 100)
            QVERIFY(sliceAxis(product, 0, first, 100) == matMul(sliceAxis(a, 0, first, 100), b));
    }

    void splitsAConvolution_data()
    {
        QTest::addColumn<int>("channelsPerGroup");
        QTest::newRow("dense") << 16;
        QTest::newRow("depthwise") << 1;
    }

    void splitsAConvolution()
    {
        QFETCH(int, channelsPerGroup);
        WindowAxis axis = {.input = 64, .size = 3};
        axis.place(Padding::SameUpper);
        const Window window = {{axis, axis}};
        const Tensor images = pattern({5, 64, 64, 16});
        const Tensor filter = pattern({3, 3, channelsPerGroup, 16});
        const Tensor all = convolve(images, filter, window);
        for (int64_t image = 0; image < 5; ++image)
            QVERIFY(sliceAxis(all, 0, image, 1) == convolve(sliceAxis(images, 0, image, 1), filter, window));
    }

    void splitsTheChannelsOfADepthwiseConvolution()
    {
        constexpr int64_t channels = 32 + 8 + 3;
        WindowAxis axis = {.input = 13, .size = 3, .stride = 2, .dilation = 2};
        axis.place(Padding::SameUpper);
        const Window window = {{axis, axis}};
        const Tensor images = pattern({2, 13, 13, channels});
        const Tensor filter = pattern({3, 3, 1, channels});
        const Tensor all = convolve(images, filter, window);
        for (int64_t i = 0; i < channels; ++i)
            QVERIFY(sliceAxis(all, 3, i, 1)
                    == convolve(sliceAxis(images, 3, i, 1), sliceAxis(filter, 3, i, 1), window));
    }

    void splitsElementwiseOps()
    {
        const auto work = [](const Tensor &x) {
            const Tensor shifted = apply(Unary::Relu6, x - pattern({37}) + 2);
            return apply(Binary::Less, shifted, pattern({37}));
        };
        const Tensor x = pattern({5, 2000, 37});
        const Tensor all = work(x);
        for (int64_t part = 0; part < 5; ++part)
            QVERIFY(sliceAxis(all, 0, part, 1) == work(sliceAxis(x, 0, part, 1)));
    }

    void expandsAConstantOnce()
    {
        const Tensor lazy = Tensor::repeatingLast({100'000}, pattern({3}));
        for (const float *last : onFourThreads([&lazy] { return &lazy.values<float>().back(); })) {
            QCOMPARE(last, &lazy.values<float>().back());
            QCOMPARE(*last, 2.0F);
        }
    }

    void convertsAndDrawsOneModel()
    {
        const auto model = loadModel(test::sourcePath("samples/lstm.pb"));
        const auto pictures = onFourThreads([&model] {
            const auto conversion = convert(model, {}, {.stages = {Stage::Onnx}});
            return toSvg(std::vector{drawStage(conversion, Stage::Before), drawStage(conversion, Stage::Onnx)},
                         diagram::Theme::Light);
        });
        VERIFY_CONTAINS(pictures[0], "Loop");
        QCOMPARE(std::ranges::count(pictures, pictures[0]), 4);
    }
};

QTEST_APPLESS_MAIN(TestThreads)
#include "tst_threads.moc"
