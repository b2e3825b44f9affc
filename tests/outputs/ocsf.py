"""Checks findings against the OCSF schema.

ocsf-schema.json is the part of github.com/ocsf/ocsf-schema (Apache 2.0) that findings use. To make
it again from a clone: python3 ocsf.py CLONE refs/tags/v1.2.0 > ocsf-schema.json
"""

import json
import re
import subprocess
import sys
from pathlib import Path

CLASS = "events/findings/detection_finding"
PROFILES = ["host", "security_control"]
OBJECTS = [
    "actor",
    "analytic",
    "container",
    "device",
    "evidences",
    "file",
    "finding_info",
    "image",
    "metadata",
    "process",
    "product",
    "resource_details",
    "user",
]


def extract(clone, revision):
    def git(*args):
        return subprocess.check_output(["git", "-C", clone, *args], text=True)

    def load(path):
        return json.loads(git("show", f"{revision}:{path}"))

    paths = git("ls-tree", "-r", "--name-only", revision).split()
    dictionary = load("dictionary.json")

    def merge(into, attributes):
        for name, new in attributes.items():
            old = into.get(name) or dictionary["attributes"][name]
            into[name] = {**old, **new, "enum": {**old.get("enum", {}), **new.get("enum", {})}}

    def resolve(path):
        source, result = load(path), {"attributes": {}}
        if "extends" in source:
            folder, name = path.split("/")[0], f"/{source['extends']}.json"
            result = resolve(next(p for p in paths if p.startswith(folder) and p.endswith(name)))
        for included in source["attributes"].pop("$include", []):
            if not included.startswith("profiles/") or Path(included).stem in PROFILES:
                merge(result["attributes"], load(included)["attributes"])
        merge(result["attributes"], source["attributes"])
        if "constraints" in source:
            result["at_least_one"] = source["constraints"].get("at_least_one", [])
        return result

    def condense(path):
        full = resolve(path)
        items = sorted(full["attributes"].items())
        return {
            "types": {k: v["type"] + "[]" * v.get("is_array", False) for k, v in items},
            "required": [k for k, v in items if v.get("requirement") == "required"],
            "at_least_one": full.get("at_least_one", []),
            "enums": {k: {n: e["caption"] for n, e in v["enum"].items()} for k, v in items if v["enum"]},
        }

    finding, definition = condense(f"{CLASS}.json"), load(f"{CLASS}.json")
    category = load("categories.json")["attributes"]["findings"]
    uid, enums = category["uid"] * 1000 + definition["uid"], finding["enums"]
    enums["category_uid"] = {category["uid"]: category["caption"]}
    enums["class_uid"] = {uid: definition["caption"]}
    enums["type_uid"] = {
        uid * 100 + int(n): f"{definition['caption']}: {caption}" for n, caption in enums["activity_id"].items()
    }
    scalars = {
        name: {key: value[key] for key in ("type", "max_len") if key in value}
        for name, value in dictionary["types"]["attributes"].items()
    }
    return {
        "version": load("version.json")["version"],
        "scalars": scalars,
        "finding": finding,
        **{name: condense(f"objects/{name}.json") for name in OBJECTS},
    }


def check_value(schema, kind, value, where):
    if kind.endswith("[]"):
        assert isinstance(value, list), where
        for item in value:
            check_value(schema, kind[:-2], item, where)
    elif kind == "object":
        assert isinstance(value, dict), where
    elif kind == "string_t":
        assert isinstance(value, str) and len(value) <= schema["scalars"][kind]["max_len"], where
    elif kind in ("integer_t", "long_t"):
        assert type(value) is int and abs(value) < 2 ** (31 if kind == "integer_t" else 63), where
    elif kind in schema["scalars"]:
        check_value(schema, schema["scalars"][kind]["type"], value, where)
    else:
        check_object(schema, schema[kind], value, where)


def check_object(schema, shape, value, where):
    assert set(value) <= set(shape["types"]), f"{where}: {set(value) - set(shape['types'])}"
    assert set(shape["required"]) <= set(value), f"{where} lacks one of {shape['required']}"
    assert not shape["at_least_one"] or set(shape["at_least_one"]) & set(value), where
    for name, item in value.items():
        check_value(schema, shape["types"][name], item, f"{where}.{name}")
        if name in shape["enums"]:
            caption, stem = shape["enums"][name][str(item)], re.sub("_u?id$", "", name)
            assert value.get(stem, value.get(f"{stem}_name", caption)) == caption, f"{where}.{name}"


def check(finding):
    schema = json.loads(Path(__file__).with_name("ocsf-schema.json").read_text())
    check_object(schema, schema["finding"], finding, "finding")
    assert finding["metadata"]["version"] == schema["version"]
    assert finding["metadata"]["profiles"] == PROFILES


if __name__ == "__main__":
    parts = (f"{json.dumps(k)}: {json.dumps(v)}" for k, v in extract(*sys.argv[1:]).items())
    print("{\n" + ",\n".join(parts) + "\n}")
