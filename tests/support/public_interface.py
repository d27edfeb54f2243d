"""Lists the names that the OpenAPI schema and `--help` show, one per line, so that releases can be compared."""

from importlib import import_module

from drf_spectacular.generators import SchemaGenerator

from gusset.cli import COMMANDS


def list_api_names():
    document = SchemaGenerator().get_schema(public=True)
    components = document["components"]["schemas"]

    def iterate_fields(schema, prefix):
        if "$ref" in schema:
            schema = components[schema["$ref"].rpartition("/")[2]]
        if "type" in schema:
            yield f"{prefix}: {schema['type']}"
        yield from (f"{prefix} = {value}" for value in schema.get("enum", ()))
        for child in (*schema.get("allOf", ()), *schema.get("oneOf", ())):
            yield from iterate_fields(child, prefix)
        if "items" in schema:
            yield from iterate_fields(schema["items"], f"{prefix}[]")
        for name, child in schema.get("properties", {}).items():
            yield from iterate_fields(child, f"{prefix}.{name}")

    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            endpoint = f"{method.upper()} {path}"
            yield f"{endpoint} {operation['operationId']}"
            for parameter in operation.get("parameters", ()):
                yield from iterate_fields(parameter["schema"], f"{endpoint} ?{parameter['name']}")
            for name, body in {"request": operation.get("requestBody", {}), **operation["responses"]}.items():
                yield f"{endpoint} {name}"
                for media_type, content in list(body.get("content", {}).items())[:1]:
                    yield f"{endpoint} {name} {media_type}"
                    yield from iterate_fields(content["schema"], f"{endpoint} {name}")


def list_command_names():
    for name in COMMANDS:
        parser = import_module(f"gusset.management.commands.{name}").Command().create_parser("gusset", name)
        yield f"gusset {name} takes {sum(not action.option_strings for action in parser._actions)} positional"
        for action in parser._actions:
            if action.help != "==SUPPRESS==":
                yield from (f"gusset {name} {option}" for option in action.option_strings)
                yield from (f"gusset {name} {action.option_strings[:1]} = {choice}" for choice in action.choices or ())
