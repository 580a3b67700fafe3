"""Writes resources/onnx_ops.json from the schemas of ONNX 1.20: signatures only, no prose.

Usage: onnx_signatures.py FILE

There is one entry to a line, so that a reader parses only those that it needs.

  "DOMAIN":{"last":25}          The last opset of a domain.
  "DOMAIN OP":[...]             Each version of an op, oldest first.
  "#7":["1","seq(1)"]           A set of types, in which a number is a tensor of that element type.

An argument is [name, type variable] or [name, type variable, form]. "types" gives each variable's set, and "inputs"
and "outputs" begin with the least and the most that a node may have, where -1 is no limit.
"""
import json
import re
import sys
from collections import defaultdict
from pathlib import Path

import onnx
from onnx.defs import OpSchema

# Python cannot ask a schema for this.
TAKES_ANY_ATTRIBUTE = {"LayerNormalization"}
# ONNX Runtime has these from opset 1, in forms of its own.
OLDER_IN_RUNTIMES = {"LayerNormalization", "MeanVarianceNormalization", "ThresholdedRelu"}


def type_code(text):
    numbers = {name.lower(): str(number) for name, number in onnx.TensorProto.DataType.items()}
    text = re.sub(r"\btensor\((\w+)\)", r"\1", text.replace(" ", ""))
    return re.sub(r"\w+\b(?!\()", lambda word: numbers[word[0]], text)


def argument(formal):
    forms = {OpSchema.FormalParameterOption.Single: [], OpSchema.FormalParameterOption.Optional: ["optional"],
             OpSchema.FormalParameterOption.Variadic: ["list" if formal.is_homogeneous else "mixed list"]}
    return [formal.name, formal.type_str, *forms[formal.option]]


def arguments(least, most, formals):
    return [least, most if most < 2**31 - 1 else -1, *map(argument, formals)]


def default(attribute):
    value = onnx.helper.get_attribute_value(attribute.default_value)
    return json.loads(json.dumps(value, default=bytes.decode))


def signature(schema, sets):
    allowed = {constraint.type_param_str: constraint.allowed_type_strs for constraint in schema.type_constraints}
    types = {}
    for formal in (*schema.inputs, *schema.outputs):
        codes = tuple(sorted({type_code(text) for text in allowed.get(formal.type_str, [formal.type_str])},
                             key=lambda code: (len(code), code)))
        types[formal.type_str] = sets.setdefault(codes, len(sets))
    attributes = sorted(schema.attributes.items())
    fields = {"since": schema.since_version,
              "inputs": arguments(schema.min_input, schema.max_input, schema.inputs),
              "outputs": arguments(schema.min_output, schema.max_output, schema.outputs),
              "types": types,
              "attributes": {name: attribute.type.value for name, attribute in attributes},
              "defaults": {name: default(attribute) for name, attribute in attributes if attribute.default_value.type},
              "required": [name for name, attribute in attributes if attribute.required],
              "open": schema.name in TAKES_ANY_ATTRIBUTE}
    return {key: value for key, value in fields.items() if value}


def versions(schemas, sets):
    first = schemas[0]
    entries = [{"since": 1, "unchecked": True}] if first.name in OLDER_IN_RUNTIMES else []
    # An op that was deprecated only to be defined again, as GroupNormalization was, still loads in runtimes.
    return entries + [{"since": schema.since_version, "removed": True} if schema.deprecated and schema is schemas[-1]
                      else signature(schema, sets) for schema in schemas]


def main():
    by_op = defaultdict(list)
    for schema in sorted(onnx.defs.get_all_schemas_with_history(), key=lambda schema: schema.since_version):
        by_op[schema.domain, schema.name].append(schema)
    sets, table = {}, {}
    for (domain, name), schemas in sorted(by_op.items()):
        table[domain or "ai.onnx"] = {"last": onnx.defs.C.schema_version_map()[domain][1]}
        table[f"{domain or 'ai.onnx'} {name}"] = versions(schemas, sets)
    table.update({f"#{number}": codes for codes, number in sets.items()})
    lines = [f"{json.dumps(key)}:{json.dumps(value, separators=(',', ':'))}" for key, value in table.items()]
    Path(sys.argv[1]).write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
