#include <switchyard/switchyard.h>

#include <iostream>

using namespace switchyard::api;

int main()
{
    // Fibonacci numbers, with Switch, Merge and Enter nodes as TensorFlow 1 would build them.
    GraphBuilder b(ControlForm::SwitchMerge);
    const Value n = b.input("n", DType::Int32);
    const auto variables = [](const Value &i, const Value &last, const Value &next) {
        return ValueNest::map({{"i", i}, {"state", ValueNest::map({{"last", last}, {"next", next}})}});
    };
    const auto goesOn = [&](const ValueNest &v) { return b.op("Less", {v["i"].leaf(), n}); };
    const auto step = [&](const ValueNest &v) {
        const Value last = v["state"]["last"].leaf();
        const Value next = v["state"]["next"].leaf();
        return variables(b.op("AddV2", {v["i"].leaf(), b.constant(1)}), next, b.op("AddV2", {last, next}));
    };
    const ValueNest end = b.whileLoop(goesOn, step, variables(b.constant(0), b.constant(0), b.constant(1)));

    // The frame becomes a While.
    const Conversion conversion = convert(b.finish(end["state"]["last"]));
    std::cout << "fibonacci(10) = " << conversion.run({{"n", 10}}).at("out").text() << '\n';
}
