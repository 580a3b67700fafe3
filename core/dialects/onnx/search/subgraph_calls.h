#pragma once

#include "core/dialects/onnx/search/beams.h"

namespace switchyard::onnx_search {

/// Null if the search has no graph in that attribute.
const Region *subgraphOf(const Node &search, std::string_view attributeName);

struct SubgraphCall {
    const Region *region = nullptr;
    Tensors arguments;
    /// False for an encoder that leaves the first step to the decoder. Any other's first result is the logits.
    bool takesStep = true;
};

/// Says which subgraph a search runs next, and on what. ONNX Runtime lays their values out like this:
///
///     GPT's decoder   input_ids, position_ids, attention_mask, past...     -> logits, present...
///     encoder         ids or features, mask, decoder_input_ids             -> logits, hidden states, self..., cross...
///     or              ids, mask                                            -> cross...
///     its decoder     input_ids, [ids], mask, [hidden states], self..., cross...   -> logits, self...
///
/// Whisper has no mask. GPT has one cache for each layer, [2, rows, heads, length, head size], and may have an
/// init_decoder for its first step. The others have a key and a value, [rows, heads, length, head size], for both self
/// and cross attention. Only the former grow, and follow the beams.
class SubgraphCalls {
public:
    /// Throws Error if the subgraphs are not as above, or Inability.
    SubgraphCalls(const Node &search, std::shared_ptr<const SearchSettings> settings);

    /// Both throw Error if a subgraph declares other types than it is given.
    SubgraphCall first();
    /// `results` are those of the last call, and `beams` has taken its step.
    SubgraphCall next(const Tensors &results, const Beams &beams);

    void measure(Footprint &footprint) const;

private:
    void checkLayout() const;
    SubgraphCall startDecoder();
    SubgraphCall startEncoder();
    Tensors continueDecoder(const Tensors &results, const Beams &beams);
    Tensor followBeams(const Tensor &cache, const Beams &beams, int axis) const;
    Tensors takeEncoding(const Tensors &results);

    std::shared_ptr<const SearchSettings> m_settings;
    const Region *m_decoder = nullptr;
    /// The encoder, the init_decoder or the decoder.
    const Region *m_opener = nullptr;
    /// How many caches grow.
    int64_t m_cacheCount = 0;
    /// GPT's has a row for each beam, and the encoder's for each batch entry.
    Tensor m_mask;
    /// GPT's, [rows, 1]: of the next token.
    Tensor m_positions;
    /// What a decoder is given of the encoding, before and after the caches that grow. Empty until the encoder has run.
    Tensors m_encoding;
    Tensors m_crossCaches;
};

} // namespace switchyard::onnx_search
