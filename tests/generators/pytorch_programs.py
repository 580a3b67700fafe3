"""Exports small PyTorch models as conformance cases, and the sample with a torch.while_loop.

Usage: pytorch_programs.py CHECKOUT [NAME...]

The answers are those of the saved program, loaded again. Stack traces keep only this file's frames, by its bare name.
"""
import json
import re
import sys
import warnings
import zipfile
from pathlib import Path

import torch
from torch import nn
from torch._higher_order_ops import map as map_rows, scan
from torch.export import Dim
from torch.nn import functional

from sample_files import tensor_json, update_answers, write_json

CASES = {}
BATCH = {0: Dim("batch", max=32)}


def real(*shape):
    return torch.rand(shape).mul(2).sub(1).round(decimals=2)


def case(about, *shapes, open_axes=None, decomposed=False, **notes):
    """Each of `shapes` is that of the input `x` in one run. The first is the example."""
    def register(model):
        name = re.sub("(?<=.)([A-Z])", r"_\1", model.__name__).lower()
        CASES[name] = (model, about, shapes, open_axes, False, notes)
        if decomposed:
            CASES[name + "_decomposed"] = (model, about, shapes, open_axes, True, notes)
        return model
    return register


class SquareRoots(nn.Module):
    """Heron's method, which goes on until every root is good enough."""

    def forward(self, squares):
        def is_rough(steps, roots):
            error = (roots * roots - squares).abs().max()
            return (error > 1e-3) & (steps < 20)

        def improve(steps, roots):
            quotients = squares / roots
            return steps + 1, (roots + quotients) / 2

        steps, roots = torch.while_loop(is_rough, improve, (torch.tensor(0), torch.ones_like(squares)))
        return roots, steps


@case("Each kind of view is written in place, and the others are read afterwards.", (4, 3), (6, 3),
      open_axes={0: Dim("rows", min=4, max=9)})
class WrittenViews(nn.Module):
    def forward(self, x):
        y = x * 2
        before, top, turned, flat = y.clone(), y[:2], y.t(), y.view(-1)
        y[1].add_(1)
        seen = top * 1
        turned[0, ::2] = 7
        flat[-2:].neg_()
        y.diagonal().mul_(3)
        left, right = y.split([1, 2], 1)
        right.relu_()
        y.unsqueeze(0).permute(2, 0, 1)[1].sub_(0.5)
        y[y > 6] = -1
        y[torch.tensor([0, 2]), 1] += 2
        y.unbind(1)[2].detach().clamp_(max=1)
        return before, seen, top, turned, flat, left, y


@case("Ops that give their input or a copy, as its dtype and strides decide, are written in place.", (2, 3))
class MaybeCopies(nn.Module):
    def forward(self, x):
        y = x + 1
        y.contiguous().add_(1)
        y.t().contiguous().add_(10)
        y.to(torch.float32).mul_(2)
        y.to(torch.float32, copy=True).zero_()
        y.double().zero_()
        y.reshape(6)[0] = 5
        functional.dropout(y, 0.5, False).sub_(3)
        with torch.no_grad():
            row = y[0].mul_(-1) + 1
        return y, row, (x * 3).t().reshape(6).relu_()


@case("A cache is written at a position that is itself a buffer, and a branch reads it.", (2,), (2,), (2,),
      decomposed=True, stateful=True, convert_options=["--state-as-io"])
class Cache(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("rows", torch.zeros(4, 2))
        self.register_buffer("position", torch.zeros(1, dtype=torch.int64), persistent=False)

    def forward(self, x):
        self.rows.index_copy_(0, self.position, x[None])
        with torch.no_grad():
            self.position += 1
        return torch.cond(self.position > 1, lambda rows: rows.sum(0), lambda rows: -rows[0], (self.rows,))


@case("A counter steps by two and is compared with a float, so it is no trip count.", (3,), (3,))
class UnevenCounter(nn.Module):
    def forward(self, x):
        by_two = torch.while_loop(lambda i, y: i < 5, lambda i, y: (i.add(1, alpha=2), y * 2), (torch.tensor(0), x))
        return by_two + torch.while_loop(lambda i, y: i < 2.5, lambda i, y: (i + 1, y + 1), (torch.tensor(0), x))


@case("A loop reads and writes at its counter, up to a size.", (3, 2), (5, 2), open_axes=BATCH)
class RowByRow(nn.Module):
    def forward(self, x):
        def step(i, total, totals):
            total = total * 0.5 + x.index_select(0, i[None])[0]
            return i + 1, total, totals.index_copy(0, i[None], total[None])

        return torch.while_loop(lambda i, *_: i < x.shape[0], step, (torch.tensor(0), torch.zeros(2), x.clone()))[1:]


@case("A scan of two inputs, and a map with two results.", (3, 2), (3, 2))
class ScanAndMap(nn.Module):
    def forward(self, x):
        last, rows = scan(lambda total, pair: (total + pair[0] * pair[1], total.sum()), torch.zeros(2), (x, x.cos()))
        return last, rows, *map_rows(lambda row: (row.softmax(0), row.argmax()), x)


@case("The layers of an image model, with activations in place.", (2, 2, 8, 8), (1, 2, 8, 8), open_axes=BATCH,
      decomposed=True, tolerance=1e-4)
class ImageLayers(nn.Module):
    def __init__(self):
        super().__init__()
        self.down = nn.Sequential(nn.Conv2d(2, 4, 3, padding=1, padding_mode="reflect"), nn.BatchNorm2d(4),
                                  nn.ReLU6(True), nn.MaxPool2d(3, 2, 1), nn.GroupNorm(2, 4), nn.SiLU(True),
                                  nn.Dropout2d())
        self.up = nn.Sequential(nn.ConvTranspose2d(4, 8, 2, 2), nn.InstanceNorm2d(8), nn.PixelShuffle(2), nn.PReLU(2),
                                nn.Upsample(scale_factor=0.5, mode="bilinear"), nn.Hardswish(True))

    def forward(self, x):
        y = self.up(self.down(x))
        y += x
        y = functional.adaptive_avg_pool2d(functional.interpolate(y, scale_factor=2), 3)
        return functional.normalize(y.flatten(1))


@case("Zeros are padded on before pools, and are then their maxima.", (1, 1, 4, 5), (1, 1, 4, 5))
class PaddedPools(nn.Module):
    def forward(self, x):
        def padded(amount):
            return functional.pad(x - 2, (amount, 0, 0, amount))

        return (functional.max_pool2d(padded(1), 3, 2), functional.max_pool2d(padded(2), 3, 2, 1),
                functional.max_pool2d(padded(3), 2, 2, dilation=2, ceil_mode=True), functional.avg_pool2d(padded(4), 2))


@case("PyTorch's own decoder layer, on a length that varies.", (2, 3, 4), (2, 5, 4),
      open_axes={1: Dim("length", max=16)}, decomposed=True, tolerance=1e-4)
class DecoderLayer(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.TransformerDecoderLayer(4, 2, 6, activation="gelu", batch_first=True)
        self.attention = nn.MultiheadAttention(4, 2, batch_first=True)
        self.cell = nn.LSTMCell(4, 2)

    def forward(self, x):
        mask = nn.Transformer.generate_square_subsequent_mask(x.shape[1])
        y, weights = self.attention(self.layer(x, x.flip(1), tgt_mask=mask, tgt_is_causal=True), x, x)
        return self.cell(y[:, -1])[0], weights


@case("A spectrum is filtered, and written in place through its views.", (2, 12), (2, 15),
      open_axes={1: Dim.AUTO}, decomposed=True, tolerance=1e-4)
class Spectrum(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("turns", torch.polar(torch.ones(4, 2), real(4, 2))[1:].T)

    def forward(self, x):
        z = torch.fft.rfft(x)
        z[..., :3] *= self.turns
        z[-1].imag.zero_()
        z.t()[4] = 1j
        frames = torch.stft(x, 4, 2, window=torch.hann_window(4), return_complex=True)
        return torch.fft.irfft(z, x.shape[1]), frames.abs()


@case("Slices start where the data says, so export asserts on their offsets. Others are written by `out`.", (4, 3),
      (4, 3), (4, 3))
class SlicesByData(nn.Module):
    def forward(self, x):
        start = x[0].argmax().item()
        y = x * 2
        torch.atan2(x[0], x[1], out=y[-1])
        y.t_()
        return y[1:][:, start:].sum(1), y[start:].sum(0)


def save(program, path, compression):
    """Without the example, which is pickled, and without what would tie the file to where it was made."""
    for module in program.graph_module.modules():
        for node in module.graph.nodes:
            trace = node.meta.pop("stack_trace", None) or ""
            frames = re.findall(rf'File "[^"]*({Path(__file__).name}", line .*\n.*)', trace)
            node.meta.pop("from_node", None)
            if frames:
                node.meta["stack_trace"] = "".join(f'  File "{frame}\n' for frame in frames)
    program.example_inputs = None
    torch.export.save(program, path)
    loaded = torch.export.load(path).module()
    with zipfile.ZipFile(path) as archive:
        entries = {name: archive.read(name) for name in archive.namelist() if not name.endswith("serialization_id")}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in entries.items():
            content = re.sub(rb";\d+,_export_root", b";root,_export_root", content)  # The number is an address.
            archive.writestr(zipfile.ZipInfo(name), content, compression)
    return loaded


def answers(loaded, x):
    results = loaded(x.clone())
    results = results if isinstance(results, (tuple, list)) else [results]
    return {f"output_{index}": tensor_json(result.detach().numpy()) for index, result in enumerate(results)}


def write_case(folder, model, about, shapes, open_axes, is_decomposed, notes):
    folder.mkdir(parents=True, exist_ok=True)
    program = torch.export.export(model().eval(), (real(*shapes[0]),), dynamic_shapes=(open_axes,))
    program = program.run_decompositions() if is_decomposed else program
    loaded = save(program, folder / "model.pt2", zipfile.ZIP_DEFLATED)
    feeds = [real(*dims) for dims in shapes]
    runs = [{"feed": {"x": tensor_json(x.numpy())}, "expect": answers(loaded, x)} for x in feeds]
    runs = json.loads(json.dumps(runs), parse_float=lambda text: float(f"{float(text):.7g}"))
    write_json(folder / "case.json", {"about": about, "made_with": "torch " + torch.__version__, "model": "model.pt2",
                                      "outputs": list(runs[0]["expect"]), **notes, "runs": runs})


def write_sample(checkout):
    squares = torch.tensor([2.0, 9.0, 100.0])
    # Only a strict export records the lines of functions other than forward().
    program = torch.export.export(SquareRoots(), (squares,), dynamic_shapes=(BATCH,), strict=True)
    loaded = save(program, checkout / "samples/square_roots.pt2", zipfile.ZIP_STORED)
    write_json(checkout / "samples/square_roots.switchyard.json", {
        "version": 1, "model": "square_roots.pt2",
        "about": "A torch.while_loop that finds square roots. Step into it, and the inspector shows its Python lines.",
        "feed": {"squares": squares.tolist()}})
    update_answers(checkout / "tests/samples/answers.json", {"square_roots": answers(loaded, squares)})


def main():
    warnings.simplefilter("ignore")
    checkout = Path(sys.argv[1])
    for name in sys.argv[2:] or ["square_roots", *CASES]:
        torch.manual_seed(1)
        if name == "square_roots":
            write_sample(checkout)
        else:
            write_case(checkout / "tests/cases/pytorch_programs" / name, *CASES[name])


if __name__ == "__main__":
    main()
