"""The system as a whole."""

from fastapi import APIRouter

from tidebell_console.api.common import System
from tidebell_console.reading import system as reading
from tidebell_contracts import api

router = APIRouter(tags=["system"])


@router.get("/status")
def status(system: System) -> api.Status:
    return reading.status(system)
