"""The log: dead letters and replay."""

from fastapi import APIRouter

router = APIRouter(tags=["log"])
