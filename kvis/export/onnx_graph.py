"""A network's layers as ONNX operators. This imports the optional package onnx."""

import json
from collections.abc import Mapping
from math import prod
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from kvis.core.arrays import Array
from kvis.data.scaling import Scaler
from kvis.features.hadamard import hadamard
from kvis.models.convnets.model import ConvnetModel
from kvis.models.convnets.parts import Arrays, Convolution, Dense, Pooling
from kvis.models.dqn.policy import Policy
from kvis.models.nets.model import Mlp, MlpRegressor

_OPSET, _IR_VERSION = 17, 8  # of 2022, so that older runtimes read the file too
_ACTIVATIONS = {"tanh": "Tanh", "relu": "Relu", "sigmoid": "Sigmoid", "linear": "Identity"}


class _Chain:
    """Operators, each of which works on the result of the one before."""

    def __init__(self) -> None:
        self.last = "input"
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def then(self, operator: str, *operands: Array | str, **attributes: Any) -> None:
        """An operand is a constant, or the name of an earlier result."""
        inputs = [self.last, *(o if isinstance(o, str) else self._constant(o) for o in operands)]
        self.last = f"{operator.lower()}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [self.last], **attributes))

    def reshape(self, *shape: int) -> None:
        """Reshape each sample; the batch size stays."""
        self.then("Reshape", np.array([-1, *shape], np.int64))

    def _constant(self, array: Array) -> str:
        self.constants.append(numpy_helper.from_array(array, f"constant{len(self.constants)}"))
        return self.constants[-1].name


def network_bytes(
    model: Mlp | ConvnetModel,
    scaler: Scaler,
    shape: tuple[int, ...],
    kind: type,
    names: Mapping[str, list[str]],
    threshold: float = 0.0,
) -> bytes:
    """An ONNX model from `input`, (n, *shape), to `logits`, `q_values` or `value`.

    `names` are noted as JSON. A threshold adds the output `decision`. Shifting a logit instead
    would spoil the softmax.
    """
    chain = _Chain()
    chain.then("Sub", scaler.centre.astype(kind))
    chain.then("Div", scaler.spread.astype(kind))
    chain.then("Cast", to=TensorProto.FLOAT)
    if isinstance(model, Mlp):
        _perceptron(chain, model)
    else:
        _convnet(chain, model)
    output, precision = "q_values" if isinstance(model, Policy) else "logits", TensorProto.FLOAT
    if isinstance(model, MlpRegressor):
        output, precision = "value", TensorProto.DOUBLE
        chain.then("Cast", to=precision)
        chain.then("MatMul", model.head[0].T)
        chain.then("Add", model.head[1])
    else:
        chain.then("Gemm", *model.head, transB=1)
    chain.nodes[-1].output[0] = output
    outputs = [helper.make_tensor_value_info(output, precision, ["n", len(model.head[1])])]
    notes: dict[str, Any] = {**names}
    if threshold:
        chain.last, notes["threshold"] = output, threshold
        chain.then("Cast", to=TensorProto.DOUBLE)
        chain.then("MatMul", np.array([[-1.0], [1.0]]))
        chain.then("Greater", np.array(threshold))
        chain.then("Cast", to=TensorProto.INT64)
        chain.reshape()
        chain.nodes[-1].output[0] = "decision"
        outputs.append(helper.make_tensor_value_info("decision", TensorProto.INT64, ["n"]))
    given = helper.np_dtype_to_tensor_dtype(np.dtype(kind))
    graph = helper.make_graph(
        chain.nodes,
        "network",
        [helper.make_tensor_value_info("input", given, ["n", *shape])],
        outputs,
        chain.constants,
    )
    file = helper.make_model(
        graph,
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name="kvis",
    )
    helper.set_model_props(file, {key: json.dumps(value) for key, value in notes.items()})
    return file.SerializeToString()


def _perceptron(chain: _Chain, model: Mlp) -> None:
    chain.then("Flatten")
    for weights, biases in zip(model.weights[:-1], model.biases[:-1], strict=True):
        chain.then("Gemm", weights, biases, transB=1)
        if model.activation == "silu":
            before = chain.last
            chain.then("Sigmoid")
            chain.then("Mul", before)
        else:
            chain.then(_ACTIVATIONS[model.activation])


def _convnet(chain: _Chain, model: ConvnetModel) -> None:
    for part, own in zip(model.parts[:-1], model.plain, strict=False):
        if isinstance(part, Convolution):
            pads, strides = [part.padding] * 4, [part.stride] * 2
            chain.then("Conv", own["weights"], own["biases"], pads=pads, strides=strides)
            if part.relu:
                chain.then("Relu")
        elif isinstance(part, Pooling):
            chain.then("MaxPool", kernel_shape=[2, 2], strides=[2, 2])
        else:
            chain.then("Flatten")
            if isinstance(part, Dense):
                chain.then("Gemm", own["weights"], own["biases"], transB=1)
            else:
                _fastfood(chain, prod(part.source), own)
            chain.then("Relu")


def _fastfood(chain: _Chain, inputs: int, own: Arrays) -> None:
    """S·H·G·Π·H·B·x, factor by factor, so the file stays as small as the network."""
    stacks, d = own["signs"].shape
    chain.then("Pad", np.array([0, 0, 0, d - inputs], np.int64))
    chain.reshape(1, d)
    chain.then("Mul", own["signs"])
    _hadamard(chain, stacks, d)
    chain.then("Gather", own["order"], axis=1)
    chain.then("Mul", own["gains"].ravel())
    _hadamard(chain, stacks, d)
    chain.then("Slice", *np.array([[0], [len(own["scales"])], [1]], np.int64))
    chain.then("Mul", own["scales"])


def _hadamard(chain: _Chain, stacks: int, d: int) -> None:
    """Multiply by H/√d, using H = H₁ ⊗ H₂: reshape x to a matrix and multiply on both sides."""
    rows = 1 << (d.bit_length() // 2)
    chain.reshape(rows, d // rows)
    for size in d // rows, rows:
        chain.then("MatMul", hadamard(np.eye(size, dtype=np.float32)) * size**-0.5)
        chain.then("Transpose", perm=[0, 2, 1])
    chain.reshape(stacks * d)
