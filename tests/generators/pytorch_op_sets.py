"""Records the ops of PyTorch's Core ATen set, and what run_decompositions() makes of some ops that we lack.

Usage: pytorch_op_sets.py FOLDER
"""
import json
import sys
import warnings
from pathlib import Path

import torch
from torch import linalg, special
from torch.nn import functional

# Each takes a square matrix. A call is listed whether or not its decomposition is of use to us.
CALLS = [
    torch.arccos, torch.arcsin, torch.arctan, torch.atleast_2d, torch.atleast_3d, torch.block_diag, torch.deg2rad,
    torch.rad2deg, torch.diag, torch.diagflat, torch.fliplr, torch.flipud, torch.isneginf, torch.isposinf, torch.msort,
    torch.positive, torch.rot90, torch.sinc, torch.trace, torch.trapezoid, torch.cumulative_trapezoid, torch.fix,
    torch.erfinv, torch.lgamma, linalg.diagonal, linalg.matrix_norm, linalg.inv, special.entr, special.expit,
    special.ndtr, special.erf, torch.fft.hfft, torch.fft.ihfft,
    *(lambda x, f=f: f(x, x + 1) for f in (
        torch.dist, torch.float_power, torch.heaviside, torch.inner, torch.kron, torch.ldexp, linalg.matmul,
        linalg.vecdot, special.xlog1py, functional.soft_margin_loss, functional.hinge_embedding_loss,
        functional.poisson_nll_loss)),
    *(lambda x, f=f: f([x, x]) for f in (torch.column_stack, torch.dstack, torch.row_stack, linalg.multi_dot)),
    *(lambda x, f=f: f(x, 3) for f in (torch.hsplit, torch.vsplit, linalg.matrix_power, torch.matrix_power)),
    lambda x: x.mH, lambda x: x.adjoint(), lambda x: x.sum_to_size(1, 3), lambda x: x.renorm(2, 0, 1),
    lambda x: x.cross(x.T, 0), lambda x: x[0].addmv(x, x[1]),
    lambda x: x.addr(x[0], x[1]), lambda x: x[0].vdot(x[1]), lambda x: torch.cartesian_prod(x[0], x[1]),
    lambda x: x.clone().fill_diagonal_(1), lambda x: x.clone().addmm_(x, x), lambda x: x.clone().atan2_(x),
    lambda x: x.clone().eq_(1), lambda x: x.clone().lt_(1), lambda x: x.clone().gt_(1),
    lambda x: (x > 0).bitwise_not_(), lambda x: (x > 0).logical_xor_(x < 1), lambda x: x.clone().cumprod_(0),
    lambda x: torch.isin(x, 1), lambda x: torch.logspace(0, 1, 3), lambda x: torch.fft.fftfreq(3),
    lambda x: torch.fft.rfftfreq(3), lambda x: torch.triu_indices(3, 3), lambda x: torch.tril_indices(3, 3),
    lambda x: functional.bilinear(x, x, x[None]), lambda x: functional.margin_ranking_loss(x, x.T, x),
    lambda x: functional.triplet_margin_loss(x, x.T, x), lambda x: functional.cosine_embedding_loss(x, x.T, x[0]),
    lambda x: functional.multi_margin_loss(x, x.argmax(1)), lambda x: functional.feature_alpha_dropout(x),
    lambda x: torch.vmap(torch.sin)(x),
]


class Caller(torch.nn.Module):
    def __init__(self, call):
        super().__init__()
        self.call = call

    def forward(self, x):
        return self.call(x)


def name_of(target):
    """As Switchyard's messages spell it."""
    is_op = isinstance(target, torch._ops.OpOverload)
    return str(target).removesuffix(".default") if is_op else f"{target.__module__}.{target.__name__}"


def ops_of(program):
    return {name_of(node.target) for node in program.graph.nodes if node.op == "call_function"} - {"_operator.getitem"}


def core_ops():
    names = (name[len("aten::"):].partition(".") for name in torch._C._dispatch_get_all_op_names()
             if name.startswith("aten::"))
    ops = (getattr(getattr(torch.ops.aten, packet), overload or "default") for packet, _, overload in names)
    return sorted(name_of(op) for op in ops if torch.Tag.core in op.tags)


def main():
    warnings.simplefilter("ignore")
    decompositions = []
    for call in CALLS:
        program = torch.export.export(Caller(call), (torch.rand(3, 3),))
        decompositions.append({"from": sorted(ops_of(program)), "to": sorted(ops_of(program.run_decompositions()))})
    lines = [{"core": core_ops()}, *decompositions]
    (Path(sys.argv[1]) / "pytorch_op_sets.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))


if __name__ == "__main__":
    main()
