"""Reading models."""

import io
import os
import sys
from collections.abc import Iterable
from typing import Any, Protocol

from . import _native
from ._calls import interruptibly

Path = str | os.PathLike[str]


class Message(Protocol):
    """A message of protobuf, such as an `onnx.ModelProto` or a `GraphDef`."""

    def SerializeToString(self) -> bytes: ...


class ExportedProgram(Protocol):
    """What `torch.export.export` gives."""

    @property
    def graph_signature(self) -> Any: ...


Source = Path | bytes | bytearray | memoryview | Message | ExportedProgram


class Model:
    """A model that `load` has read. It is immutable, and can be converted under any number of options."""

    def __init__(self, native: _native.Model) -> None:
        self._native = native

    @property
    def signatures(self) -> list[str]:
        """The keys of a SavedModel's signatures, or of a TFLite model's."""
        return self._native.signatures()


def _bytes_of(source: object) -> bytes:
    if isinstance(source, (bytes, bytearray, memoryview)):
        return bytes(source)
    if hasattr(source, "SerializeToString"):
        return bytes(source.SerializeToString())
    # Whoever has such a program has imported this already.
    export = sys.modules.get("torch.export")
    if export and isinstance(source, export.ExportedProgram):
        archive = io.BytesIO()
        export.save(source, archive)
        return archive.getvalue()
    raise TypeError("A model is a path, bytes, a message such as an onnx.ModelProto, or what torch.export.export "
                    f"gives, and not a {type(source).__name__}.")


def load(source: Source, *, signature: str = "", op_defs: Path | Iterable[Path] = (), max_nodes: int = 0,
         allow_faults: bool = False, mmap: bool = False) -> Model:
    """Reads whatever the command line takes as a model, or the same from memory.

    A workspace file brings its options and its feed, under any that later calls give.

    allow_faults: Read an invalid model too. It can be drawn, listed, walked and diffed, but not run or saved.
    mmap: Leave large weights in their file. Rewriting that in place while they are in use then ends the process.
    """
    options = _native.LoadOptions()
    options.signature = signature
    options.op_definitions = [op_defs] if isinstance(op_defs, (str, os.PathLike)) else list(op_defs)
    options.max_nodes = max_nodes
    options.allow_faults = allow_faults
    options.map_files = mmap
    if isinstance(source, (str, os.PathLike)):
        return Model(interruptibly(lambda stop: _native.load_model(source, options, stop)))
    content = _bytes_of(source)
    return Model(interruptibly(lambda stop: _native.load_model_from_bytes(content, options, stop)))


def set_limits(*, max_tensor_bytes: int = 0, max_nesting: int = 0) -> None:
    """Sets both limits for the whole process. 0 stands for the default."""
    _native.set_limits(max_tensor_bytes, max_nesting)
