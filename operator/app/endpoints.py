"""/healthz, /readyz and /metrics."""

import asyncio

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from ray_operator.app.health import PATIENCE_SECONDS, Health


def _verdict(health: Health, patience: float) -> web.Response:
    able = health.is_able(patience)
    role = "failing" if not able else "leading" if health.leading else "standing by"
    lines = [role, *health.obstacles(), *health.unserved.values()]
    return web.Response(status=200 if able else 503, text="\n".join(lines) + "\n")


async def serve(port: int | None, health: Health) -> None:
    async def alive(_: web.Request) -> web.Response:
        return _verdict(health, PATIENCE_SECONDS)

    async def ready(_: web.Request) -> web.Response:
        return _verdict(health, 0)

    async def metrics(_: web.Request) -> web.Response:
        return web.Response(body=generate_latest(), headers={"Content-Type": CONTENT_TYPE_LATEST})

    application = web.Application()
    application.add_routes([web.get("/healthz", alive), web.get("/readyz", ready), web.get("/metrics", metrics)])
    runner = web.AppRunner(application, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        if port:
            await web.TCPSite(runner, port=port).start()
        await asyncio.Future()
    finally:
        await runner.cleanup()
