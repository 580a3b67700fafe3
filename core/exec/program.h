#pragma once

#include "core/exec/run.h"
#include "core/ops/control_flow.h"

#include <unordered_map>

namespace switchyard {

/// Where a run keeps one value. No region is entered while it is running, so each value needs only one.
using Slot = int32_t;
inline constexpr Slot noSlot = -1;

enum class Opcode : uint8_t {
    Kernel,
    Missing, ///< An op that we cannot evaluate.
    Load,    ///< An input, or a constant that may be dead.
    Copy,    ///< Output i is input i.
    Switch,
    Merge,
    LoopCond,
    NextIteration,
    Frame,
    Branch, ///< An If, a Case or a Call.
    Loop,
    Routine,
    Draw, ///< Takes the elements of an output, if it is a dataset.
    End,  ///< Of a block.
};

struct Instruction {
    Opcode opcode = Opcode::End;
    /// It lies among Switches, so it is dead if one of its guards is. Nothing else is ever dead.
    bool isGuarded = false;
    /// How many leading inputs take a TensorFlow 1 variable itself rather than its value.
    int refInputCount = 0;
    const Node *node = nullptr;
    const Op *op = nullptr;
    SmallVector<Slot, 4> inputs;
    Slot firstOutput = noSlot;
    int outputCount = 0;
    /// The block of its frame, or of the first of its regions.
    int firstBlock = 0;
    /// For Load.
    const Tensor *value = nullptr;
    std::vector<Slot> guardSlots;
    std::vector<NodeId> guardNodes;
    /// Values that nothing reads after it.
    SmallVector<Slot, 2> lastUses;
};

/// Where one loop variable lies among the loop's outputs, and among its body's results and parameters.
struct Carry {
    int output = 0;
    int result = 0;
    Slot parameter = noSlot;
};

/// A straight run of instructions: a region, or one iteration of a frame.
struct Block {
    enum class Kind { Root, Branch, Condition, Body, Function, Frame, Routine };

    Kind kind = Kind::Root;
    /// The block around it, which comes earlier in the list.
    int parent = 0;
    const Region *region = nullptr;
    std::vector<Instruction> code;
    std::vector<Slot> parameters;
    /// noSlot for one that nothing needs.
    std::vector<Slot> results;
    /// What a loop carries, if it is needed: its body's parameters, or a frame's Merges. For a search's subgraph,
    /// all its parameters.
    Values carried;
    /// For a loop's body, the loop's form.
    LoopForm form;
    /// For a loop's body, the variables that it carries.
    std::vector<Carry> carries;
    /// A result of a loop's body is another of its parameters, so they cannot be copied one by one.
    bool swapsParameters = false;

    // Of a frame.
    std::string name;
    /// Its LoopCond, else its first Enter.
    const Node *anchor = nullptr;
    /// Values that only the first iteration has.
    std::vector<Slot> firstValues;
    /// Where each NextIteration leaves its value, and where the following iteration finds it.
    std::vector<std::pair<Slot, Slot>> backEdges;
};

/// The plan of a run: made once from a graph and its feeds, and then never changed. The graph must outlive it.
///
/// It holds only the nodes that the results and the control results need. A region with Switch, Merge or frame ops
/// is laid out by TensorFlow's dataflow rules; any other is its nodes in order.
struct Program {
    static constexpr int noBlock = -1;

    const Graph *graph = nullptr;
    Feeds feeds;
    RunOptions options;
    /// The root's first.
    std::vector<Block> blocks;
    /// One for each slot.
    Tensors initialValues;
    /// By node id: the slot of output 0, and the block that it runs in.
    std::vector<Slot> firstSlotOfNode;
    std::vector<int> blockOfNode;
    std::unordered_map<const Region *, int> blockOfFunction;
    /// The nodes whose ops we cannot evaluate. They fail only if the run reaches one.
    std::vector<const Node *> missing;

    /// A loop's condition and its body share their parameters, and the condition's block comes just before.
    bool followsCondition(int block) const { return blocks[block].form.condition != nullptr; }

    /// A constant that is never dead is in its slot from the start, and has no instruction.
    bool isPreloaded(const Node &node) const { return node.outputCount() == 1 && initialValues[slotOf(node.output())]; }

    Slot slotOf(Value value) const
    {
        return !value || firstSlotOfNode[value.node->id] == noSlot ? noSlot
                                                                   : firstSlotOfNode[value.node->id] + value.index;
    }
};

/// Throws Error if an input that is needed has no value or an unfit one, or if frames do not nest.
std::shared_ptr<const Program> planRun(const Graph &graph, Feeds feeds, RunOptions options = {});

} // namespace switchyard
