"""The system as a whole."""

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from tidebell_console.api.common import System
from tidebell_console.reading import system as reading
from tidebell_console.reading.metrics import Metrics
from tidebell_contracts import api

router = APIRouter(tags=["system"])
metrics_router = APIRouter(tags=["system"])


@router.get("/status")
def status(system: System) -> api.Status:
    return reading.status(system)


@metrics_router.get("/metrics", response_class=PlainTextResponse)
def metrics(system: System) -> PlainTextResponse:
    """For Prometheus."""
    return PlainTextResponse(generate_latest(Metrics(system)), media_type=CONTENT_TYPE_PLAIN_0_0_4)
