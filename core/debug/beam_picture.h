#pragma once

#include "core/debug/beam_lattice.h"
#include "core/diagram/display_list.h"

namespace switchyard {

struct BeamView {
    /// How many moves of the walk are made; the last of them is marked. If unset, all, and none is marked.
    std::optional<int> moves;
    /// The final beam whose path stands out while no move is marked.
    int beam = 0;
    /// The sequences go beside the lattice if that is no wider than this, and otherwise below it.
    double width = 1400;
    /// The step that the debugger stands in, which is marked.
    std::optional<int> step;
};

enum class BeamPart { Lattice, Raw, Reordered };

struct BeamPicture {
    struct Cell {
        BeamPart part = BeamPart::Lattice;
        CellPlace place;
    };

    /// Cells are elements of kind Node, with tooltips, and parent links are of kind Edge. None has a node.
    diagram::DisplayList picture;
    /// By element, the cell that it shows.
    std::vector<std::optional<Cell>> cells;
    /// The lattice's cell of the marked move, or else the mark of the debugger's step, to scroll to.
    int current = diagram::noElement;
};

/// The lattice with its parent links, the raw and the reordered sequences, and a legend. Of a very large search it
/// shows the part around the marked move, and says so.
BeamPicture drawBeams(const BeamLattice &lattice, const BeamView &view = {});

} // namespace switchyard
