#include "core/dialects/result_kinds.h"

namespace switchyard {

ResultKind resultKindOf(Value value)
{
    using enum ResultKind;
    struct Row {
        std::string_view op;
        int output;
        ResultKind kind;
    };
    // Where two dialects share an op's name, they mean the same by it.
    constexpr Row rows[] = {{"Tanh", 0, Squashed},
                            {"TANH", 0, Squashed},
                            {"LSTMBlockCell", 1, CellState},
                            {"LSTMBlockCell", 6, HiddenState},
                            {"GRUBlockCell", 3, HiddenState},
                            {"LSTM", 1, HiddenState},
                            {"LSTM", 2, CellState},
                            {"GRU", 1, HiddenState},
                            {"RNN", 1, HiddenState},
                            {"TopK", 0, BestScores},
                            {"TopK", 1, BestPlaces},
                            {"TopKV2", 0, BestScores},
                            {"TopKV2", 1, BestPlaces},
                            {"ArgMax", 0, ChosenIds},
                            {"Multinomial", 0, ChosenIds},
                            {"StatelessMultinomial", 0, ChosenIds},
                            {"OneHot", 0, EncodedIds},
                            {"Softmax", 0, Probabilities},
                            {"LogSoftmax", 0, LogProbabilities},
                            {"Gather", 0, LookedUp},
                            {"GatherV2", 0, LookedUp},
                            {"ResourceGather", 0, LookedUp}};
    for (const Row &row : rows) {
        if (row.output == value.index && row.op == value.node->op.name())
            return row.kind;
    }
    return Other;
}

} // namespace switchyard
