#include "core/dialects/onnx/search/subgraph_calls.h"

#include "core/ops/values/footprint.h"
#include "core/support/text.h"
#include "core/tensor/fail.h"
#include "core/tensor/indexing.h"
#include "core/tensor/rearrange.h"
#include "core/tensor/tensor_text.h"

#include <array>

namespace switchyard::onnx_search {
namespace {

using math::fail;

constexpr int gptFirstCache = 3;

const Region &requiredSubgraph(const Node &search, std::string_view attributeName)
{
    const Region *region = subgraphOf(search, attributeName);
    if (!region)
        fail("It needs a graph in the attribute '{}'.", attributeName);
    return *region;
}

const ValueType &parameterType(const Region &region, int64_t index)
{
    return region.parameters[index]->outputs[0];
}

void requireLayout(const Region &region, bool fits, std::string_view wanted)
{
    if (!fits)
        fail("Its {} has {} and {}, but ONNX Runtime wants {}.", region.label(),
             counted(std::ssize(region.parameters), "input"), counted(std::ssize(region.results), "output"), wanted);
}

/// Inference and folding have relied on the declared types.
SubgraphCall checked(SubgraphCall call)
{
    const std::vector<Node *> &parameters = call.region->parameters;
    requireLayout(*call.region, parameters.size() == call.arguments.size(),
                  counted(std::ssize(call.arguments), "input"));
    for (size_t index = 0; index < parameters.size(); ++index) {
        const ValueType &type = parameters[index]->outputs[0];
        const Tensor &given = call.arguments[index];
        if (type.dtype != given.dtype() || !type.shape.admits(given.dims()))
            fail("Its {} declares '{}' as {}, but the search gives it {}.", call.region->label(),
                 parameters[index]->name, typeText(type.dtype, type.shape), typeText(given.dtype(), given.dims()));
    }
    return call;
}

Tensor lastTokens(const Beams &beams)
{
    return math::sliceAxis(beams.sequences(), 1, beams.sequences().dim(1) - 1, 1);
}

/// T5's tokenizer may end a text in the pad token, so only the padding on the left is masked.
Tensor maskOfLeftPadding(const Tensor &ids, int32_t padToken)
{
    Tensor mask = Tensor::uninitialized(DType::Int32, ids.dims());
    const std::span<int32_t> flags = mask.mutableValues<int32_t>();
    for (int64_t at = 0; at < ids.size(); ++at)
        flags[at] = ids.values<int32_t>()[at] != padToken || (at % ids.dim(1) > 0 && flags[at - 1] != 0);
    return mask;
}

} // namespace

const Region *subgraphOf(const Node &search, std::string_view attributeName)
{
    const auto found = std::ranges::find(search.regions, attributeName, &Region::attributeName);
    return found == search.regions.end() ? nullptr : *found;
}

SubgraphCalls::SubgraphCalls(const Node &search, std::shared_ptr<const SearchSettings> settings)
    : m_settings(std::move(settings)), m_decoder(&requiredSubgraph(search, "decoder")),
      m_opener(m_settings->architecture == Architecture::DecoderOnly ? subgraphOf(search, "init_decoder")
                                                                     : &requiredSubgraph(search, "encoder")),
      m_cacheCount(std::ssize(m_decoder->results) - 1)
{
    m_opener = m_opener ? m_opener : m_decoder;
    checkLayout();
}

void SubgraphCalls::checkLayout() const
{
    const int64_t inputCount = std::ssize(m_decoder->parameters);
    requireLayout(*m_decoder, m_cacheCount > 0 && inputCount > m_cacheCount, "the logits, and a cache for each layer");
    if (isInteger(m_decoder->parameters.back()->outputs[0].dtype))
        math::failUnable(
            "Switchyard cannot run a search whose decoder keeps its past and its present in one buffer, as "
            "the input '{}' shows.",
            m_decoder->parameters.back()->name);
    const int64_t openerResults = std::ssize(m_opener->results);
    if (m_settings->architecture == Architecture::DecoderOnly) {
        for (const Region *region : {m_decoder, m_opener})
            requireLayout(*region,
                          std::ssize(region->parameters) == gptFirstCache + m_cacheCount
                              && std::ssize(region->results) == 1 + m_cacheCount,
                          "the ids, the positions, the mask and each layer's past, to give the logits and its present");
        return;
    }
    requireLayout(*m_decoder, inputCount > 2 * m_cacheCount, "the ids, and four caches for each layer");
    const bool mayOnlyEncode = m_settings->architecture == Architecture::EncoderDecoder;
    requireLayout(*m_opener, openerResults == 2 + 2 * m_cacheCount || (mayOnlyEncode && openerResults == m_cacheCount),
                  "the logits, the hidden states, and four caches for each of the decoder's layers");
}

SubgraphCall SubgraphCalls::first()
{
    return checked(m_settings->architecture == Architecture::DecoderOnly ? startDecoder() : startEncoder());
}

SubgraphCall SubgraphCalls::startDecoder()
{
    // Positions skip the pad token even if a mask is given.
    const Tensor ids = m_settings->forEachBeam(m_settings->source);
    Tensor positions = Tensor::uninitialized(DType::Int32, ids.dims());
    Tensor mask = Tensor::uninitialized(DType::Int32, ids.dims());
    std::vector<int32_t> counts(ids.dim(0));
    for (int64_t at = 0; at < ids.size(); ++at) {
        const bool isToken = ids.values<int32_t>()[at] != m_settings->padToken;
        mask.mutableValues<int32_t>()[at] = isToken;
        positions.mutableValues<int32_t>()[at] = isToken ? counts[at / ids.dim(1)]++ : 0;
    }
    m_positions = Tensor::of({ids.dim(0), 1}, counts);
    m_mask = m_settings->attentionMask ? m_settings->forEachBeam(m_settings->attentionMask) : mask;

    const ValueType &past = parameterType(*m_opener, gptFirstCache);
    if (!isFloat(past.dtype) || past.shape.rank() != 5 || past.shape.dim(2) <= 0 || past.shape.dim(4) <= 0)
        fail(
            "Its {} must declare its past as floats of [2, rows, heads, length, head size], with numbers for the heads "
            "and their size, but has {}.",
            m_opener->label(), typeText(past.dtype, past.shape));
    Tensors arguments = {ids, positions, m_mask};
    arguments.resize(gptFirstCache + m_cacheCount,
                     Tensor::zeros(past.dtype, {2, ids.dim(0), past.shape.dim(2), 0, past.shape.dim(4)}));
    return {m_opener, std::move(arguments)};
}

SubgraphCall SubgraphCalls::startEncoder()
{
    SubgraphCall call = {m_opener, {m_settings->source}, std::ssize(m_opener->results) != m_cacheCount};
    if (m_settings->architecture != Architecture::Whisper) {
        m_mask = m_settings->attentionMask ? m_settings->attentionMask
                                           : maskOfLeftPadding(m_settings->source, m_settings->padToken);
        call.arguments.push_back(m_mask);
    }
    if (call.takesStep)
        call.arguments.push_back(m_settings->prefix);
    return call;
}

SubgraphCall SubgraphCalls::next(const Tensors &results, const Beams &beams)
{
    if (m_settings->architecture == Architecture::DecoderOnly)
        return checked({m_decoder, continueDecoder(results, beams)});
    // A decoder that does not declare a length of 1 is given the whole sequence, although it also has its cache.
    const Shape &declared = parameterType(*m_decoder, 0).shape;
    Tensors arguments = {declared.rank() == 2 && declared.dim(1) == 1 ? lastTokens(beams) : beams.sequences()};
    Tensors caches;
    if (m_crossCaches.empty()) {
        caches = takeEncoding(results);
    } else {
        for (const Tensor &present : std::span(results).subspan(1))
            caches.push_back(followBeams(present, beams, 0));
    }
    for (const Tensors *part : {&m_encoding, &caches, &m_crossCaches})
        arguments.insert(arguments.end(), part->begin(), part->end());
    return checked({m_decoder, std::move(arguments)});
}

Tensors SubgraphCalls::continueDecoder(const Tensors &results, const Beams &beams)
{
    const Tensor ones = math::fill(m_positions.dims(), Tensor::scalar<int32_t>(1));
    m_mask = math::concat(std::array{m_mask, ones}, 1);
    Tensors arguments = {lastTokens(beams), m_positions, m_mask};
    m_positions = math::apply(math::Binary::Add, m_positions, ones);
    for (const Tensor &present : std::span(results).subspan(1))
        arguments.push_back(followBeams(present, beams, 1));
    return arguments;
}

Tensor SubgraphCalls::followBeams(const Tensor &cache, const Beams &beams, int axis) const
{
    return m_settings->beamCount == 1 ? cache : math::gather(cache, beams.sourceRows(), axis);
}

/// Keeps what never changes, and gives the first of the caches that grow.
Tensors SubgraphCalls::takeEncoding(const Tensors &results)
{
    const bool hasTakenStep = std::ssize(results) != m_cacheCount;
    const int64_t count = std::ssize(m_decoder->parameters) - 1 - 2 * m_cacheCount;
    const bool takesStates = hasTakenStep && count > 0 && isFloat(parameterType(*m_decoder, count).dtype);
    if (m_mask && count - takesStates > 1)
        m_encoding.push_back(m_settings->forEachBeam(m_settings->source));
    if (m_mask)
        m_encoding.push_back(m_settings->forEachBeam(m_mask));
    if (takesStates)
        m_encoding.push_back(m_settings->forEachBeam(results[1]));
    for (const Tensor &cross : std::span(results).last(m_cacheCount))
        m_crossCaches.push_back(m_settings->forEachBeam(cross));
    if (!hasTakenStep)
        return Tensors(m_cacheCount, math::sliceAxis(m_crossCaches[0], 2, 0, 0));
    Tensors caches;
    for (const Tensor &present : std::span(results).subspan(2, m_cacheCount))
        caches.push_back(m_settings->forEachBeam(present));
    return caches;
}

void SubgraphCalls::measure(Footprint &footprint) const
{
    footprint.add(m_mask);
    footprint.add(m_encoding);
    footprint.add(m_crossCaches);
}

} // namespace switchyard::onnx_search
