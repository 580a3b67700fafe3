// SequenceMap, which calls its body once for each place in its sequences.

#include "core/dialects/onnx/ops/onnx_ops.h"
#include "core/ops/run_context.h"
#include "core/ops/values/tensor_list.h"

namespace switchyard::onnx_ops {
namespace {

const Region &bodyOf(const Node &node)
{
    if (node.regions.size() != 1 || std::ssize(node.regions[0]->results) < node.outputCount())
        fail("It needs one body, with a result for each output.");
    return *node.regions[0];
}

class MapRoutine final : public Routine {
public:
    explicit MapRoutine(const KernelCall &call)
        : m_body(&bodyOf(call.node())), m_inputs(inputsOf(call, 0, call.inputCount())),
          m_length(listOf(call.input(0)).items.size()), m_outputs(call.node().outputCount())
    {
        for (const Tensor &input : m_inputs) {
            if (input.handle() && listOf(input).items.size() != m_length)
                fail("The sequences must have one length, but have {} and {}.", m_length, listOf(input).items.size());
        }
        for (size_t index = 0; index < m_outputs.size(); ++index)
            m_outputs[index].elementDType = m_body->results[index].type().dtype;
    }

    std::unique_ptr<Routine> clone() const override { return std::make_unique<MapRoutine>(*this); }

    void measure(Footprint &footprint) const override
    {
        for (const Tensor &input : m_inputs)
            footprint.add(input);
        for (const TensorList &output : m_outputs)
            output.measure(footprint);
    }

    Request resume(RunContext &, Tensors returned) override
    {
        for (size_t index = 0; index < m_outputs.size() && m_calls > 0; ++index) {
            m_outputs[index].elementDType = returned[index].dtype();
            m_outputs[index].noteContent(returned[index]);
            m_outputs[index].items.append(returned[index]);
        }
        Tensors values;
        if (m_calls == m_length) {
            std::ranges::transform(m_outputs, std::back_inserter(values), listTensor);
            return {.kind = Request::Kind::Return, .values = std::move(values)};
        }
        for (const Tensor &input : m_inputs)
            values.push_back(input.handle() ? listOf(input).items[m_calls] : input);
        return {.kind = Request::Kind::Call, .values = std::move(values), .function = m_body, .index = m_calls++};
    }

private:
    const Region *m_body;
    Tensors m_inputs;
    int64_t m_length;
    std::vector<TensorList> m_outputs;
    int64_t m_calls = 0;
};

void inferParameters(InferCall &call)
{
    const std::vector<Node *> &parameters = bodyOf(call.node()).parameters;
    for (int index = 0; index < std::min<int>(call.inputCount(), parameters.size()); ++index) {
        const ValueType &given = call.type(index);
        const bool isSequence = given.dtype == DType::Variant;
        const DType dtype = isSequence ? given.elementDType : given.dtype;
        ValueType &type = parameters[index]->outputs[0];
        type = {dtype == DType::Unknown ? type.dtype : dtype, isSequence ? given.elementShape : given.shape};
    }
}

void inferSequences(InferCall &call)
{
    for (int index = 0; index < call.outputCount(); ++index) {
        const ValueType item = bodyOf(call.node()).results[index].type();
        call.output(index) = {DType::Variant, Shape::scalar(), item.dtype, item.shape};
    }
}

} // namespace

void addSequenceMap(OpRegistry &ops)
{
    ops.add({.id = onnxOp("SequenceMap", 17),
             .category = Category::Data,
             .infer = inferSequences,
             .start = [](KernelCall &call) -> std::unique_ptr<Routine> { return std::make_unique<MapRoutine>(call); },
             .inferParameters = inferParameters});
}

} // namespace switchyard::onnx_ops
