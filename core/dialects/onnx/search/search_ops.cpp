#include "core/dialects/onnx/search/search_ops.h"

#include "core/dialects/onnx/search/subgraph_calls.h"
#include "core/dialects/onnx/search/token_scores.h"
#include "core/ops/infer_call.h"
#include "core/ops/registry.h"
#include "core/ops/run_context.h"
#include "core/tensor/cast.h"

namespace switchyard::onnx_search {
namespace {

/// The penalties' dtype is also that of the scores.
DType scoreDType(const Node &search)
{
    for (const Input input : {Input::LengthPenalty, Input::RepetitionPenalty}) {
        const int index = indexOf(search, input);
        if (index >= 0 && index < std::ssize(search.inputs) && search.inputs[index])
            return search.inputs[index].type().dtype == DType::Float16 ? DType::Float16 : DType::Float32;
    }
    return DType::Float32;
}

class Search final : public Routine {
public:
    explicit Search(const KernelCall &call)
        : m_node(call.node()), m_settings(std::make_shared<SearchSettings>(call)), m_beams(m_settings),
          m_calls(m_node, m_settings)
    {
        if (m_node.outputCount() > 2)
            m_beams.keepCandidateScores();
    }

    std::unique_ptr<Routine> clone() const override { return std::make_unique<Search>(*this); }

    void measure(Footprint &footprint) const override
    {
        m_beams.measure(footprint);
        m_calls.measure(footprint);
    }

    Request resume(RunContext &, Tensors returned) override
    {
        if (returned.empty())
            return requestFor(m_calls.first());
        if (m_awaitsLogits)
            m_beams.advance(scoreTokens(*m_settings, returned[0], m_beams.sequences()));
        if (!m_beams.haveEnded() && m_beams.sequences().dim(1) < m_settings->maxLength)
            return requestFor(m_calls.next(returned, m_beams));
        Tensors outputs = m_beams.outputs(m_node.outputCount());
        for (size_t index = 1; index < outputs.size(); ++index)
            outputs[index] = math::cast(outputs[index], scoreDType(m_node));
        return {.values = std::move(outputs),
                .index = m_beams.stepCount(),
                .ending = m_beams.haveEnded() ? StreamEnding::PredicateFalse : StreamEnding::CountReached,
                .beams = std::make_shared<BeamSearch>(m_beams.record())};
    }

private:
    Request requestFor(SubgraphCall call)
    {
        m_awaitsLogits = call.takesStep;
        return {.kind = call.takesStep ? Request::Kind::Iteration : Request::Kind::Call,
                .values = std::move(call.arguments),
                .function = call.region,
                .index = m_beams.stepCount(),
                .beams = std::make_shared<BeamSearch>(m_beams.record())};
    }

    const Node &m_node;
    std::shared_ptr<const SearchSettings> m_settings;
    Beams m_beams;
    SubgraphCalls m_calls;
    bool m_awaitsLogits = false;
};

int64_t vocabularySizeOf(const Node &search)
{
    const Region *decoder = subgraphOf(search, "decoder");
    const Shape logits = decoder && !decoder->results.empty() ? decoder->results[0].type().shape : Shape();
    return logits.rank() == 3 ? logits.dim(2) : unknownDim;
}

void inferSearch(InferCall &call)
{
    const Node &search = call.node();
    call.output(0).dtype = DType::Int32;
    call.output(1).dtype = call.output(2).dtype = scoreDType(search);
    const auto size = [&](Input input) {
        const int index = indexOf(search, input);
        const Tensor *value = call.hasInput(index) ? call.constant(index) : nullptr;
        return value ? value->toInt() : unknownDim;
    };
    const int64_t batch = call.shape(0).dim(0);
    if (isGreedy(search))
        return call.setShape(0, Dims{batch, size(Input::MaxLength)});
    call.setShape(0, Dims{batch, size(Input::ReturnedCount), size(Input::MaxLength)});
    call.setShape(1, Dims{batch, size(Input::ReturnedCount)});
    call.setShape(2, Dims{unknownDim, batch, size(Input::BeamCount), vocabularySizeOf(search)});
}

/// With a prompt of up to six tokens, any of these go together.
std::optional<NumberRange> usualValues(const Node &search, int index)
{
    constexpr int64_t fewTokens = 4;
    const auto lastToken = static_cast<double>(std::max(vocabularySizeOf(search), fewTokens) - 1);
    const std::pair<Input, NumberRange> ranges[] = {
        {Input::Source, {0, lastToken}},      {Input::MaxLength, {8, 12}},           {Input::MinLength, {0, 7}},
        {Input::BeamCount, {2, 4}},           {Input::ReturnedCount, {1, 2}},        {Input::LengthPenalty, {0.5, 2}},
        {Input::RepetitionPenalty, {1, 1.5}}, {Input::VocabularyMask, {0, 1}},       {Input::FirstStepMask, {0, 1}},
        {Input::AttentionMask, {1, 1}},       {Input::ForcedTokens, {0, lastToken}}, {Input::LogitsProcessor, {0, 1}},
        {Input::Temperature, {0.5, 2}}};
    const bool isAudio = index == 0 && search.inputs[0] && isFloat(search.inputs[0].type().dtype);
    for (const auto &[input, range] : ranges) {
        if (indexOf(search, input) == index && !isAudio)
            return range;
    }
    return std::nullopt;
}

} // namespace

void addSearchOps(OpRegistry &ops)
{
    for (const std::string_view name : {"BeamSearch", "WhisperBeamSearch", "GreedySearch"}) {
        Op op = {.id = {"com.microsoft", name, 1},
                 .category = Category::Control,
                 .infer = inferSearch,
                 .start = [](KernelCall &call) -> std::unique_ptr<Routine> { return std::make_unique<Search>(call); },
                 .meaning = Meaning::Generate,
                 .inputNames = inputNames(name == "GreedySearch")};
        op.usualValues = usualValues;
        ops.add(std::move(op));
    }
}

} // namespace switchyard::onnx_search
