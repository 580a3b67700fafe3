#include "core/builder/graph_builder.h"
#include "core/exec/run.h"
#include "core/tensor/tensor_text.h"
#include "core/workspace/conversion.h"

#include <iostream>

using namespace switchyard;

int main()
{
    // Fibonacci numbers, with Switch, Merge and Enter nodes as TensorFlow 1 would build them.
    GraphBuilder b(ControlForm::SwitchMerge);
    const Value n = b.input("n", DType::Int32);
    const auto variables = [](Value i, Value last, Value next) {
        return ValueNest::map({{"i", i}, {"state", ValueNest::map({{"last", last}, {"next", next}})}});
    };
    const ValueNest end = b.whileLoop([&](const ValueNest &v) { return b.op("Less", {v["i"].leaf(), n}); },
                                      [&](const ValueNest &v) {
                                          const Value last = v["state"]["last"].leaf();
                                          const Value next = v["state"]["next"].leaf();
                                          return variables(b.op("AddV2", {v["i"].leaf(), b.scalar(1)}), next,
                                                           b.op("AddV2", {last, next}));
                                      },
                                      variables(b.scalar(0), b.scalar(0), b.scalar(1)));

    // The frame becomes a While.
    const auto conversion = convert(modelOf(b.finish(end["state"]["last"])), {});
    const Tensors results = runGraph(conversion->after(), {{"n", Tensor::scalar(10)}});
    std::cout << "fibonacci(10) = " << summarize(results[0]) << '\n';
}
