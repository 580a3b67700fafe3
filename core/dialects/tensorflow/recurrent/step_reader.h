#pragma once

#include "core/dialects/tensorflow/recurrent/knowledge.h"
#include "core/dialects/tensorflow/recurrent/step_forms.h"

namespace switchyard::recurrent {

/// The last dimension of a float32 matrix. Throws NoMatch for any other value, or if it is not known.
int64_t widthOf(Value value);

/// Finds the forms of TensorFlow's values. Whatever it cannot put into a form, it throws NoMatch for.
///
/// It asks for a range of columns at a time. A slice thus moves up through the element-wise ops and into the weights,
/// and it is all one whether the gates were computed together or apart.
class StepReader {
public:
    explicit StepReader(const Knowledge &knowledge) : m_knowledge(knowledge) {}

    /// Makes an atom for an input or a state.
    Form declare(Value value);
    Form formOf(Value value) { return formOf(value, {0, widthOf(value)}); }

    /// Forms that lie side by side.
    using Parts = std::vector<Form>;
    /// The next cell and hidden state of an LSTMBlockCell or a BlockLSTM.
    std::pair<Form, Form> stepOfBlockLstm(const Node &node, Parts x, const Form &cell, const Form &hidden);

    Atoms &atoms() { return m_atoms; }
    /// By keyOf(), the one row of each matrix that was found to be the same for the whole batch.
    const std::map<uint64_t, Row> &repeatedRows() const { return m_repeatedRows; }

private:
    struct Columns {
        int64_t begin = 0;
        int64_t count = 0;
    };

    Form formOf(Value value, Columns columns);
    Form compute(Value value, Columns columns);
    Form operand(const Node &node, int index, Columns columns);
    std::optional<Form> activation(const Node &node, Columns columns);
    Form bounded(const Node &node, Columns columns);
    Form sliced(Value value, Columns columns);
    Form blockCellOutput(Value value);
    Parts partsOf(Value value);
    Form product(const Parts &parts, const Tensor &matrix, Columns columns);
    Form vectorAt(const Node &node, int index, Columns columns) const;
    std::optional<Row> repeatedRow(Value value, int64_t width);
    const Tensor &constantAt(const Node &node, int index) const;

    const Knowledge &m_knowledge;
    Atoms m_atoms;
    std::map<std::tuple<uint64_t, int64_t, int64_t>, Form> m_forms;
    std::map<uint64_t, Row> m_repeatedRows;
    int m_depth = 0;
};

} // namespace switchyard::recurrent
