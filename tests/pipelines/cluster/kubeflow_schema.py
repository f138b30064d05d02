"""Checks requests and replies against Kubeflow's API, in two descriptions that its makers wrote.

One is read from the installed `kfp_server_api`, so every clone has it. The other is the published
Swagger file, which is also checked where it lies beside the project.
"""

import inspect
import json
import re
from functools import cache
from pathlib import Path

import kfp_server_api
from jsonschema import Draft4Validator

PUBLISHED = (
    Path(__file__).resolve().parents[4] / "shared/kubeflow-api/kfp_api_single_file.swagger.json"
)
SOURCES = ("installed", "published") if PUBLISHED.exists() else ("installed",)

_TYPES = {"str": "string", "datetime": "string", "int": "integer", "bool": "boolean"}
_TYPES |= {"float": "number"}
_INT64 = ("max_concurrency", "interval_second")  # the models call these strings


def faults(method, path, query, body, status, reply, sources=SOURCES):
    """What the API's descriptions have against one exchange."""
    exchange = method, path, query, body, status, reply
    return [f"{source}: {fault}" for source in sources for fault in _faults(source, *exchange)]


def _faults(source, method, path, query, body, status, reply):
    for template, operations in _api(source)["paths"].items():
        if re.fullmatch(re.sub(r"\{\w+\}", "[^/:]+", template), path) and method in operations:
            break
    else:
        return [f"there is no {method} {path}"]
    operation = operations[method]
    parameters = operation.get("parameters", [])
    in_query = {each["name"]: each for each in parameters if each["in"] == "query"}
    errors = [f"unknown query parameter {name}" for name in query.keys() - in_query.keys()]
    for name in query.keys() & in_query.keys():
        if in_query[name]["type"] == "integer" and not query[name].isdigit():
            errors.append(f"{name} is not an integer")
    schemas = [each["schema"] for each in parameters if each["in"] == "body"]
    errors += _errors(source, body, schemas[0] if schemas else {"type": "null"}, is_request=True)
    expected = operation["responses"]["200" if status == 200 else "default"]["schema"]
    return errors + _errors(source, reply, expected, is_request=False)


def _errors(source, value, schema, is_request):
    validator = Draft4Validator({**schema, "definitions": _definitions(source, is_request)})
    return [error.message[:200] for error in validator.iter_errors(value)]


@cache
def _api(source):
    if source == "published":
        return json.loads(PUBLISHED.read_text(encoding="utf-8"))
    classes = dict(inspect.getmembers(kfp_server_api, inspect.isclass))
    models = {name: model for name, model in classes.items() if hasattr(model, "openapi_types")}
    paths = {}
    for service in (classes[name] for name in classes if name.endswith("ServiceApi")):
        for name, function in vars(service).items():
            if name.endswith("_with_http_info"):
                path, method, operation = _operation(inspect.getsource(function))
                paths.setdefault(path, {})[method] = operation
    return {"paths": paths, "definitions": {name: _model(models[name]) for name in models}}


def _operation(code):
    """In Swagger's form, from the code that was generated for it."""
    path, method = re.search(r"call_api\(\s+'(\S+)', '(\w+)'", code).groups()
    types = dict(re.findall(r":type (\w+): (\w+)", code))
    query = re.findall(r"query_params\.append\(\('([\w.]+)', local_var_params\['(\w+)'\]", code)
    parameters = [
        {"in": "query", "name": name, "type": _TYPES.get(types[argument])}
        for name, argument in query
    ]
    for argument in re.findall(r"body_params = local_var_params\['(\w+)'\]", code):
        parameters.append({"in": "body", "schema": _schema(types[argument])})
    reply = re.search(r"response_type='?(\w+)", code)[1]
    responses = {"200": {"schema": _schema(reply)}}
    responses["default"] = {"schema": _schema("GoogleRpcStatus")}
    return path, method.lower(), {"parameters": parameters, "responses": responses}


def _model(model):
    if hasattr(model, "allowable_values"):
        return {"enum": model.allowable_values}
    properties = {}
    for name, kind in model.openapi_types.items():
        properties[model.attribute_map[name]] = field = _schema(kind)
        field["readOnly"] = bool(re.search(r"\sOutput( only)?\.", getattr(model, name).__doc__))
        if name in _INT64:
            field["format"] = "int64"
    return {"type": "object", "properties": properties}


def _schema(kind):
    if inner := re.fullmatch(r"list\[(.+)\]", kind):
        return {"type": "array", "items": _schema(inner[1])}
    if inner := re.fullmatch(r"dict\(str, (.+)\)", kind):
        return {"type": "object", "additionalProperties": _schema(inner[1])}
    if kind in _TYPES:
        return {"type": _TYPES[kind]}
    return {} if kind == "object" else {"$ref": f"#/definitions/{kind}"}


@cache
def _definitions(source, is_request):
    """Stricter than described: no unknown key, and no output-only key in a request."""
    definitions = json.loads(json.dumps(_api(source)["definitions"]))
    for definition in definitions.values():
        if properties := definition.get("properties"):
            definition.setdefault("additionalProperties", False)
            for name, field in list(properties.items()):
                if is_request and field.get("readOnly"):
                    del properties[name]
                elif is_request and field.get("format") == "int64":
                    field["type"] = ["string", "integer"]  # protobuf takes both; kfp sends numbers
    return definitions
