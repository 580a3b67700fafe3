#pragma once

#include "core/exec/program.h"
#include "core/ops/run_context.h"
#include "core/ops/values/tensor_slots.h"

namespace switchyard {

/// The iteration of each enclosing loop, outermost first. A dataset's function counts its elements.
using Iterations = std::vector<int64_t>;

/// What one step did. Constants and dead nodes take no step.
struct Event {
    enum class Kind {
        Start,     ///< Nothing has run yet.
        Evaluated, ///< `node` has its outputs. For a Switch, `index` is the live one; for a Merge, the live input.
        Branch,    ///< An If or a Case chose its region `index`.
        Call,      ///< A Call's region began, or a dataset's function did, for element `index`.
        Iteration, ///< A loop's body began for the time `index`, from 0. A frame's `node` is its LoopCond.
        LoopEnd,   ///< A loop ended after `index` iterations, and has its outputs.
        Element,   ///< The dataset `node` has its element `index`.
        StreamEnd, ///< The dataset `node` ended after `index` elements.
        Finished,
    };

    Kind kind = Kind::Start;
    const Node *node = nullptr;
    int64_t index = 0;
    /// For Element: false if a predicate refused it.
    bool kept = true;
    /// For StreamEnd, and for the LoopEnd of a search.
    StreamEnding ending = StreamEnding::SourceExhausted;

    bool isOfLoop() const { return kind == Kind::Iteration || kind == Kind::LoopEnd; }
    bool isOfDataset() const { return kind == Kind::Element || kind == Kind::StreamEnd; }
};

/// A region or a frame that is running.
struct Level {
    /// The region's owner, or the frame's LoopCond.
    const Node *node = nullptr;
    /// Null for a frame, and for an op that is between calls of its dataset's functions.
    const Region *region = nullptr;
    std::optional<int64_t> iteration;
};

enum class NodeState : uint8_t {
    Unneeded, ///< No output needs it, so it never runs.
    Waiting,  ///< It has not run yet, in this iteration.
    Running,  ///< The run is inside one of its regions.
    Done,
    Dead,     ///< A Switch sent the values elsewhere.
    NotTaken, ///< It lies in a branch that was not chosen, or in a loop that was not entered.
};

/// A run that advances one step at a time. A copy is a snapshot, and shares all large data with the original.
///
/// The order is fixed, and one iteration ends before the next begins. Nothing recurses on the nesting.
class Machine final : private RunContext {
public:
    /// Unless it `keepsValues`, a large value is dropped in the step after its last use. Then value() can be trusted
    /// only for the inputs and outputs of the last step, for loop variables, and for RunOptions::watched.
    explicit Machine(std::shared_ptr<const Program> program, bool keepsValues = true);

    /// Returns false once the run has finished. If it throws Error, the node that failed is nextNode(), and all
    /// that may follow is supplyOutputs().
    bool step();
    /// Takes these for the outputs of nextNode(), in place of evaluating it. That is a step.
    void supplyOutputs(const Tensors &outputs);
    /// What the nodes that read a value are given. Unlike value(), it leaves a ref as the variable's handle.
    const Tensor &slotContent(Value value) const { return m_slots[m_program->slotOf(value)]; }
    /// Replaces that, for the nodes that have yet to read it.
    void setSlotContent(Value value, Tensor tensor) { m_slots[m_program->slotOf(value)] = std::move(tensor); }

    /// The variables and tables, which a later call of the same graph may begin with.
    const Resources &state() const { return m_resources; }
    void setState(Resources state) { m_resources = std::move(state); }

    const Program &program() const { return *m_program; }
    const Event &event() const { return m_event; }
    int64_t stepCount() const { return m_stepCount; }
    /// A guess at what the last step cost, in steps on scalars.
    int64_t workOfStep() const;
    /// Null at the end of the run.
    const Node *nextNode() const;
    bool canSupplyOutputs() const { return m_frames.back().next->op != nullptr; }
    /// Whether nextNode() is one that we cannot evaluate, whatever its inputs.
    bool lacksKernel() const { return m_frames.back().next->opcode == Opcode::Missing; }
    /// Once it has finished.
    Tensors results() const;

    /// What the value was last, or no tensor if it is dead or was never computed. A ref gives the variable's value.
    const Tensor &value(Value value) const;
    /// For a resource's handle, what it holds now; any other tensor as it is.
    Tensor contentOf(const Tensor &tensor) const;
    /// Numbers the latest pass through the node's region or frame; a later pass has a higher number. 0 if none began.
    int64_t passOf(const Node &node) const;
    /// Whether the node was live in that pass. A parameter and a constant always are.
    bool hasRun(const Node &node) const;
    /// By node id.
    std::vector<NodeState> nodeStates() const;

    /// Outermost first, without the root.
    std::vector<Level> stack() const;
    size_t depth() const { return m_frames.size() - 1; }
    /// Of every loop that is running.
    Iterations iterations() const;
    /// Of the loops around the event's node, so without the one that an Iteration or a Call begins.
    Iterations within() const;
    /// At an Iteration or a LoopEnd, the values that the loop carries. For a search, those that it gives the subgraph
    /// of this iteration, and so none at its end.
    const Values &loopVariables() const { return m_program->blocks[m_eventBlock].carried; }
    /// At an Element, its components.
    const Tensors &element() const { return m_element; }
    /// At an Iteration or a LoopEnd of a search, what it has chosen so far.
    const std::shared_ptr<const BeamSearch> &beams() const { return m_beams; }

    void measure(Footprint &footprint) const;

private:
    struct Frame {
        const Instruction *next = nullptr;
        const Block *block = nullptr;
        const Instruction *owner = nullptr;
        /// Tells this pass through the block from every other.
        int64_t serial = 0;
        /// For a frame, the last serial before its first iteration.
        int64_t serialAtStart = 0;
        /// Negative while a search runs a subgraph that is no iteration.
        int64_t iteration = 0;
        /// For a loop, the most iterations, and the block of its body.
        int64_t limit = 0;
        int body = 0;
        /// For a frame: a NextIteration was live; any loop variable was.
        bool goesOn = false;
        bool isLive = false;
        /// What a loop has gathered for each output that it stacks.
        std::vector<TensorSlots> rows;
        std::shared_ptr<Routine> routine;

        /// Whether it stands in an iteration.
        bool counts() const;
    };

    Resources &resources() override { return m_resources; }
    uint64_t randomKey(const Node &node) const override;
    void print(const std::string &line) const override;

    // Each of these that returns a bool says whether it made an event. They lie in machine.cpp,
    bool advance();
    bool emit(Event::Kind kind, const Node *node, int64_t index = 0);
    bool emitForLoop(Event::Kind kind, const Node *node, int64_t index, int block);
    bool complete(Event::Kind kind = Event::Kind::Evaluated, int64_t index = 0);
    const Tensor &read(Slot slot) const;
    const Tensor &readRef(const Tensor &handle) const;
    const Tensor &input(const Instruction &instruction, int index) const;
    const Tensor &result(const Block &block, int index) const;
    [[noreturn]] static void failDeadResult(const Block &block, int index);
    std::span<const Tensor *const> gatherInputs(const Instruction &instruction);
    void noteLastUses(const Instruction &instruction);
    void releaseSpentValues();
    void push(const Instruction &owner, int block);
    void enter(int block);
    bool endBlock();
    bool startBranch(const Instruction &instruction);
    bool endBranch();
    bool startRoutine(const Instruction &instruction);
    bool resumeRoutine(Tensors returned);
    bool callFunction(Request request);
    bool endFunction();
    // in dataflow.cpp,
    bool isDead(const Instruction &instruction) const;
    bool skipDead(const Instruction &instruction);
    bool runSwitch(const Instruction &instruction);
    bool runMerge(const Instruction &instruction);
    bool runLoopCond(const Instruction &instruction);
    bool startFrame(const Instruction &instruction);
    bool endFrameIteration();
    bool beginFrameIteration();
    // in loops.cpp,
    bool startLoop(const Instruction &instruction);
    int64_t tripLimitOf(const LoopForm &form) const;
    bool testLoop(const Tensor &keepsGoing);
    bool endCondition();
    bool beginIteration(const Tensor &keepsGoing);
    bool endBody();
    void carryResults();
    bool endLoop();
    bool followSearch(Request request);
    // and in inspection.cpp.
    Error explained(const Error &error) const;
    Error missingKernels(const Node &reached) const;

    std::shared_ptr<const Program> m_program;
    bool m_keepsValues;
    /// The last step's instruction, if it was the last to use some values.
    const Instruction *m_spent = nullptr;
    Tensors m_slots;
    /// By node id, the serial of the pass in which it last ran; negative if it was dead.
    std::vector<int64_t> m_ranIn;
    /// By block, the serial of its last pass.
    std::vector<int64_t> m_lastPass;
    std::vector<Frame> m_frames;
    Resources m_resources;
    int64_t m_serial = 0;
    int64_t m_stepCount = 0;
    int64_t m_stepLimit;
    Event m_event;
    int m_eventBlock = 0;
    Tensors m_element;
    std::shared_ptr<const BeamSearch> m_beams;
    /// Scratch space, so that a step allocates nothing.
    std::vector<const Tensor *> m_inputs;
    Tensors m_swapped;
};

inline bool Machine::emit(Event::Kind kind, const Node *node, int64_t index)
{
    m_event.kind = kind;
    m_event.node = node;
    m_event.index = index;
    ++m_stepCount;
    return true;
}

inline bool Machine::emitForLoop(Event::Kind kind, const Node *node, int64_t index, int block)
{
    m_eventBlock = block;
    return emit(kind, node, index);
}

/// Passes the current instruction, whose outputs are set.
inline bool Machine::complete(Event::Kind kind, int64_t index)
{
    Frame &frame = m_frames.back();
    const Node *node = (frame.next++)->node;
    m_ranIn[node->id] = frame.serial;
    return emit(kind, node, index);
}

inline const Tensor &Machine::read(Slot slot) const
{
    const Tensor &tensor = m_slots[slot];
    return tensor.dtype() == DType::Resource ? readRef(tensor) : tensor;
}

inline const Tensor &Machine::input(const Instruction &instruction, int index) const
{
    const Slot slot = instruction.inputs[index];
    return index < instruction.refInputCount ? m_slots[slot] : read(slot);
}

inline const Tensor &Machine::result(const Block &block, int index) const
{
    const Tensor &tensor = read(block.results[index]);
    if (!tensor)
        failDeadResult(block, index);
    return tensor;
}

inline int64_t Machine::workOfStep() const
{
    constexpr int64_t elementsPerStep = 16;
    if (m_event.kind != Event::Kind::Evaluated)
        return 1;
    const Instruction &done = m_frames.back().next[-1];
    const bool hasComputed = done.opcode == Opcode::Kernel && done.outputCount > 0;
    return 1 + (hasComputed ? m_slots[done.firstOutput].size() / elementsPerStep : 0);
}

/// Starts a pass through a block, in the innermost frame.
inline void Machine::enter(int block)
{
    Frame &frame = m_frames.back();
    frame.block = &m_program->blocks[block];
    frame.next = frame.block->code.data();
    m_lastPass[block] = frame.serial = ++m_serial;
}

} // namespace switchyard
