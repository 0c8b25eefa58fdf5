"""The files under `contracts/`."""

import json
from pathlib import Path

from tidebell.schemas.definitions import definitions_schema
from tidebell.schemas.messages import MESSAGES, asyncapi, message_schema
from tidebell_catalog.files import as_yaml


def documents() -> dict[Path, str]:
    schemas = {"definitions": definitions_schema()} | {name: message_schema(name) for name in MESSAGES}
    files = {Path("schemas", f"{name}.json"): json.dumps(it, indent=1) + "\n" for name, it in schemas.items()}
    return files | {Path("asyncapi.yaml"): as_yaml(asyncapi())}
