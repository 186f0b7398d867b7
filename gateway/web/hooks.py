"""`/hooks/NAME`: a provider's call, stored before it is answered."""

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import BaseRoute, Route

from fold.channels.api import HookAnswer, HookCall, Hooks
from fold.gateway.runtime.gateway import ChannelPipeline
from fold.gateway.runtime.logs import log_delivery, logger
from fold.gateway.web.site import Rate, Site, read_body, slow_down

LARGEST_CALL = 3 << 20  # bytes; Meta's own limit


async def read_call(request: Request) -> HookCall:
    body = await read_body(request, LARGEST_CALL)
    method = "POST" if request.method == "POST" else "GET"
    return HookCall(method, dict(request.query_params), dict(request.headers), body)


def hooks_route(site: Site) -> BaseRoute:
    pipelines = site.gateway.pipelines
    rates = {name: Rate(300, 20) for name in pipelines}
    complaints = {name: Rate(1, 1 / 600) for name in pipelines}

    def store(pipeline: ChannelPipeline, answer: HookAnswer) -> None:
        """If this raises, the provider gets a 500, and calls again."""
        try:
            if answer.inbox:
                pipeline.intake.take(answer.inbox)
                site.count_replies(pipeline.configured.name, len(answer.inbox.messages))
            if answer.failure:
                log_delivery(pipeline.intake.record(answer.failure))
        finally:
            site.wake()

    async def hook(request: Request) -> Response:
        name = request.path_params["name"]
        pipeline = pipelines.get(name)
        if pipeline is None or not isinstance(channel := pipeline.configured.channel, Hooks):
            raise HTTPException(404, "No channel of this name is set up to take calls.")
        answer = await run_in_threadpool(channel.hook, await read_call(request))
        text = pipeline.configured.mask(answer.text)
        response = PlainTextResponse(text, answer.status)
        if answer.inbox or answer.failure:
            if not rates[name].allows():
                return slow_down()
            await run_in_threadpool(store, pipeline, answer)
        elif answer.status >= 400:
            # A mistyped secret must not pass in silence, nor a flood fill the log.
            if complaints[name].allows():
                logger.warning("%s: refused a call to its webhook: %s", name, text)
            return site.refuse(response)
        return response

    return Route("/hooks/{name}", hook, methods=["GET", "POST"])
