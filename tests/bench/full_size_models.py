"""Writes an ONNX model of full size with random weights, and an input for it: full_size_models.py KIND MODEL FEED.

  prompt  GPT-2's twelve layers on 128 tokens, where arithmetic is the limit
  token   the same on one token, where reading 340 MB of weights is the limit
  resnet  ResNet-50 on one image, without its classifier

The output is called y.
"""
import math
import sys

import numpy as np
import onnx
from onnx import helper, numpy_helper

WIDTH, HEADS = 768, 12


class Network:
    def __init__(self):
        self.nodes, self.initializers = [], []
        self.random = np.random.default_rng(1)

    def noise(self, *shape, terms=100):
        """Scaled so that a sum of so many terms keeps the size of its inputs."""
        return self.random.standard_normal(shape, np.float32) * np.float32(terms ** -0.5)

    def add(self, kind, *inputs, **attributes):
        """An input is the name of a value, or else a constant."""
        names = []
        for given in inputs:
            if not isinstance(given, str):
                self.initializers.append(numpy_helper.from_array(np.asarray(given), f"w{len(self.initializers)}"))
                given = self.initializers[-1].name
            names.append(given)
        self.nodes.append(helper.make_node(kind, names, [f"v{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def linear(self, x, inputs=WIDTH, outputs=WIDTH):
        return self.add("Add", self.add("MatMul", x, self.noise(inputs, outputs, terms=inputs)), self.noise(outputs))

    def normalized(self, x):
        return self.add("LayerNormalization", x, 1 + self.noise(WIDTH), self.noise(WIDTH))

    def attention(self, x):
        def heads(*order):
            split = self.add("Reshape", self.linear(x), [1, -1, HEADS, WIDTH // HEADS])
            return self.add("Transpose", split, perm=order)

        likeness = self.add("MatMul", heads(0, 2, 1, 3), heads(0, 2, 3, 1))
        shares = self.add("Softmax", self.add("Div", likeness, np.float32(math.sqrt(WIDTH // HEADS))))
        joined = self.add("Transpose", self.add("MatMul", shares, heads(0, 2, 1, 3)), perm=(0, 2, 1, 3))
        return self.linear(self.add("Reshape", joined, [1, -1, WIDTH]))

    def gelu(self, x):
        erf = self.add("Erf", self.add("Div", x, np.float32(math.sqrt(2))))
        return self.add("Mul", self.add("Mul", x, self.add("Add", erf, np.float32(1))), np.float32(0.5))

    def gpt2(self, x):
        for _ in range(12):
            x = self.add("Add", x, self.attention(self.normalized(x)))
            wide = self.gelu(self.linear(self.normalized(x), outputs=4 * WIDTH))
            x = self.add("Add", x, self.linear(wide, inputs=4 * WIDTH))
        return x

    def convolution(self, x, inputs, outputs, side=1, stride=1):
        weights = self.noise(outputs, inputs, side, side, terms=inputs * side * side)
        return self.add("Conv", x, weights, self.noise(outputs), pads=4 * [side // 2], strides=2 * [stride])

    def bottleneck(self, x, inputs, outputs, stride):
        narrow = outputs // 4
        y = self.add("Relu", self.convolution(x, inputs, narrow))
        y = self.add("Relu", self.convolution(y, narrow, narrow, 3, stride))
        shortcut = x if inputs == outputs else self.convolution(x, inputs, outputs, stride=stride)
        return self.add("Relu", self.add("Add", shortcut, self.convolution(y, narrow, outputs)))

    def resnet50(self, x):
        channels = 64
        x = self.add("Relu", self.convolution(x, 3, channels, 7, 2))
        x = self.add("MaxPool", x, kernel_shape=(3, 3), strides=(2, 2), pads=(1, 1, 1, 1))
        for stage, blocks in enumerate((3, 4, 6, 3)):
            for stride in [2 if stage else 1] + (blocks - 1) * [1]:
                x, channels = self.bottleneck(x, channels, 256 << stage, stride), 256 << stage
        return self.add("GlobalAveragePool", x)


KINDS = {"prompt": (Network.gpt2, (1, 128, WIDTH)), "token": (Network.gpt2, (1, 1, WIDTH)),
         "resnet": (Network.resnet50, (1, 3, 224, 224))}


def main(kind, model, feed):
    build, shape = KINDS[kind]
    network = Network()
    build(network, "x")
    network.nodes[-1].output[0] = "y"
    x, y = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, dims)
            for name, dims in (("x", shape), ("y", len(shape) * [None])))
    graph = helper.make_graph(network.nodes, kind, [x], [y], network.initializers)
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]), model)
    np.savez(feed, x=network.noise(*shape, terms=1))


if __name__ == "__main__":
    main(*sys.argv[1:])
