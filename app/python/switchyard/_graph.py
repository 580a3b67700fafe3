"""Looking at the graph of a stage. Each object keeps its graph alive."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from . import _native
from ._arrays import Exchange

Shape = tuple[int | str | None, ...]


@dataclass(frozen=True)
class TensorInfo:
    """What is known of an input or an output before a run."""

    name: str
    dtype: str
    """NumPy's name, or another such as "string" or "bfloat16"."""
    shape: Shape | None
    """For each axis a size, a name or an expression such as "past + seq", or None. None if the rank is unknown."""


def info_from(info: _native.TensorInfo) -> TensorInfo:
    shape = tuple(size if size >= 0 else name or None for size, name in zip(info.shape.dims, info.dim_names))
    return TensorInfo(info.name, info.dtype, shape if info.shape.has_rank else None)


def _attribute_from(attribute: object) -> Any:
    if isinstance(attribute, list):
        return [_attribute_from(item) for item in attribute]
    if isinstance(attribute, _native.Tensor):
        return Exchange().value(attribute)
    if isinstance(attribute, _native.Dimensions):
        return tuple(size if size >= 0 else None for size in attribute.dims) if attribute.has_rank else None
    return attribute.data if isinstance(attribute, _native.OpaqueAttribute) else attribute


class Value:
    """One output of a node."""

    def __init__(self, native: _native.ValueView) -> None:
        self._native = native

    @property
    def node(self) -> Node:
        return Node(self._native.node())

    @property
    def index(self) -> int:
        """Among the node's outputs."""
        return self._native.index()

    @property
    def name(self) -> str:
        return self._native.info().name

    @property
    def dtype(self) -> str:
        """As in `TensorInfo`."""
        return self._native.info().dtype

    @property
    def shape(self) -> Shape | None:
        """As in `TensorInfo`."""
        return info_from(self._native.info()).shape

    @property
    def constant(self) -> Any:
        """A read-only array, or None unless its node is a constant. A weight is not copied."""
        tensor = self._native.constant()
        return None if tensor is None else Exchange().value(tensor)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Value) and (self.node, self.index) == (other.node, other.index)

    def __hash__(self) -> int:
        return hash((self.node, self.index))

    def __repr__(self) -> str:
        return f"<Value {self.name!r}: {self.dtype} {self.shape}>"


class Node:
    """One op applied to some values."""

    def __init__(self, native: _native.NodeView) -> None:
        self._native = native

    @property
    def id(self) -> int:
        """Unique within its graph. A node keeps it from "before" to "after" and "fitted"."""
        return self._native.id()

    @property
    def name(self) -> str:
        """Only a function or a subgraph keeps names unique, so two nodes may share one."""
        return self._native.name()

    @property
    def op(self) -> str:
        return self._native.op()

    @property
    def domain(self) -> str:
        return self._native.domain()

    @property
    def inputs(self) -> list[Value | None]:
        """From its own region, or any around it. An optional input that is left out is None."""
        return [None if value is None else Value(value) for value in self._native.inputs()]

    @property
    def control_inputs(self) -> list[Node]:
        """The nodes that must finish first."""
        return [Node(node) for node in self._native.control_inputs()]

    @property
    def outputs(self) -> list[Value]:
        return [Value(value) for value in self._native.outputs()]

    @property
    def attributes(self) -> dict[str, Any]:
        """Without the op's defaults. A dtype is its name, a shape a tuple, and what is not understood bytes."""
        return {name: _attribute_from(attribute) for name, attribute in self._native.attributes().items()}

    @property
    def regions(self) -> list[Region]:
        """Its branches, its condition and body, or its functions."""
        return [Region(region) for region in self._native.regions()]

    @property
    def parent(self) -> Region:
        return Region(self._native.parent())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Node) and self._native.is_same(other._native)

    def __hash__(self) -> int:
        return self.id

    def __repr__(self) -> str:
        return f"<Node {self.name!r}: {self.op}>"


class Region:
    """The top level of a graph, or a graph inside a node. Its nodes use the values of outer regions directly."""

    def __init__(self, native: _native.RegionView) -> None:
        self._native = native

    @property
    def label(self) -> str:
        """Such as "then", "else", "case 2", "condition" or "body". "" at the top."""
        return self._native.label()

    @property
    def path(self) -> str:
        """As `region=` takes it, such as "while:body/while/cond:else". "" at the top."""
        return self._native.path()

    @property
    def owner(self) -> Node | None:
        owner = self._native.owner()
        return None if owner is None else Node(owner)

    @property
    def parameters(self) -> list[Value]:
        """A loop's variables, or a function's arguments. Their nodes are not among `nodes`."""
        return [Value(value) for value in self._native.parameters()]

    @property
    def nodes(self) -> list[Node]:
        """Each comes after those that it uses, but for the back edges of TensorFlow 1's loops."""
        return [Node(node) for node in self._native.nodes()]

    @property
    def results(self) -> list[Value]:
        return [Value(value) for value in self._native.results()]

    def walk(self) -> list[Node]:
        """The nodes at all depths: a node, then those of its regions, then the next."""
        return [Node(node) for node in self._native.all_nodes()]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Region) and self._native.is_same(other._native)

    def __hash__(self) -> int:
        return hash((self.owner, self.label))

    def __repr__(self) -> str:
        return f"<Region {self.path!r}>"
