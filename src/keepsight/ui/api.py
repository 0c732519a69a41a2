"""The requests that the page makes."""

import base64
import hashlib
import json
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Header, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse
from pydantic import FiniteFloat

from keepsight.core.errors import KeepsightError
from keepsight.core.masks import PackedMask
from keepsight.pipeline.merge import MASK
from keepsight.ui import edits
from keepsight.ui.desk import Desk
from keepsight.ui.document import Edit
from keepsight.ui.view import View
from keepsight.ui.wishes import Wish

#: The frames in a block of rows. `static/rows.js` has the same number.
BLOCK = 64

type Tab = Annotated[str, Query(min_length=1, max_length=40)]


class NotFoundError(KeepsightError):
    pass


def make_api(desk: Desk) -> APIRouter:
    """Paths that begin with a `key` are about the video that has it."""
    api = APIRouter(prefix="/api")

    def state_of(tab: str) -> dict[str, Any]:
        return desk.session.state(tab) if desk.session else {"video": None}

    def checked(key: str, frame: int) -> int:
        if not 0 <= frame < (count := desk.current(key).source.count()):
            raise NotFoundError(f"The frames are 0 to {count - 1}.")
        return frame

    @api.get("/state")
    def state(tab: Tab = "-", known: str = "") -> Response:
        """Nothing, if it is the one whose digest is `known`."""
        content = json.dumps(state_of(tab)).encode()
        if (digest := hashlib.sha256(content).hexdigest()[:16]) == known:
            return Response(status_code=204)
        return Response(content, media_type="application/json", headers={"X-Digest": digest})

    @api.put("/video")
    async def receive(request: Request, name: str, content_length: Annotated[int, Header()]) -> None:
        with desk.receiving(name, content_length) as (path, copy):
            with path.open("wb") as file:
                async for part in request.stream():
                    await run_in_threadpool(file.write, part)
            await run_in_threadpool(desk.open_copy, path, copy)

    @api.post("/{key}/edits")
    def edit(key: str, request: Annotated[edits.Request, Body()], tab: Tab = "-") -> Response:
        session = desk.current(key)
        done = session.edit(tab, request)
        did = done and {"title": done.title, "id": done.id, "frame": done.frame}
        if did and isinstance(done, Edit) and isinstance(request, edits.Click):
            # So that the tab need not wait for the tracks to be laid out again.
            [keyframe] = done.cells.values()
            did["mask"] = _packed(session.takes.mask(keyframe["mask"]))
        return Response(json.dumps({"did": did, "state": state_of(tab)}), media_type="application/json")

    @api.post("/{key}/run/{action}")
    def run(key: str, action: Literal["start", "stop"], tab: Tab = "-") -> dict[str, Any]:
        runner = desk.current(key).runner
        (runner.start if action == "start" else runner.stop)()
        return {"state": state_of(tab)}

    @api.post("/{key}/segmenter/{frame}")
    def prepare_click(key: str, frame: int) -> None:
        desk.current(key).prepare_click(checked(key, frame))

    @api.post("/{key}/sketch/{frame}")
    def sketch(key: str, frame: int, point: Annotated[tuple[FiniteFloat, FiniteFloat], Body()]) -> Any:
        return _packed(desk.current(key).sketch(checked(key, frame), point))

    @api.get("/{key}/frames/{frame}")
    def picture(
        key: str,
        frame: int,
        halvings: Annotated[int, Query(ge=0, le=6)] = 0,
        playing: bool = False,
        rough: bool = False,
    ) -> Response:
        """With `rough`, the proxy's picture will do."""
        session, frame = desk.current(key), checked(key, frame)
        if rough and (jpeg := session.rough_jpeg(frame, halvings)):
            return Response(jpeg, media_type="image/jpeg", headers={"X-Rough": "1"})
        return Response(session.jpeg(frame, halvings, playing), media_type="image/jpeg")

    @api.get("/{key}/times")
    def times(key: str) -> Response:
        return Response(desk.current(key).source.times().astype(float).tobytes())

    @api.get("/{key}/lanes")
    def lanes(key: str) -> Response:
        view = desk.current(key).ledger.view()
        return _by_object(view, view.lanes())

    @api.get("/{key}/rows/{block}")
    def rows(key: str, block: int) -> Response:
        view, start = desk.current(key).ledger.view(), checked(key, block * BLOCK)
        return _by_object(view, view.block(slice(start, start + BLOCK)))

    @api.get("/{key}/masks/{frame}")
    def masks(key: str, frame: int) -> dict[int, Any]:
        session = desk.current(key)
        view, frame = session.ledger.view(), checked(key, frame)
        numbers = {
            id: int(track[frame, MASK]) or view.work.objects[id].get(frame, {}).get("mask")
            for id, track in view.tracks.items()
        }
        found = {id: session.takes.mask(number) for id, number in numbers.items() if number}
        return {id: _packed(mask) for id, mask in found.items() if mask}

    @api.post("/{key}/export/describe")
    def describe(key: str, wish: Wish) -> dict[str, Any]:
        return desk.current(key).exports.describe(wish)

    @api.post("/{key}/export/preview/{frame}")
    def preview(key: str, frame: int, wish: Wish) -> Response:
        return Response(desk.current(key).exports.picture(wish, checked(key, frame)), media_type="image/jpeg")

    @api.post("/{key}/export/cancel")
    def cancel(key: str, tab: Tab = "-") -> dict[str, Any]:
        desk.current(key).exports.cancel()
        return {"state": state_of(tab)}

    @api.post("/{key}/export/{kind}")
    def export(key: str, kind: Literal["cover", "file"], wish: Wish, tab: Tab = "-") -> dict[str, Any]:
        desk.current(key).exports.start(wish, kind)
        return {"state": state_of(tab)}

    @api.get("/{key}/export/{number}")
    def download(key: str, number: int) -> Response:
        if not (path := desk.current(key).exports.file(number)):
            raise NotFoundError("That export is gone. Make it again.")
        return FileResponse(path, filename=path.name, media_type="application/octet-stream")

    return api


def _packed(mask: PackedMask | None) -> Any:
    return mask and [mask.bounds, base64.b64encode(mask.bits).decode()]


def _by_object(view: View, content: bytes) -> Response:
    headers = {"X-Ids": ",".join(map(str, view.tracks)), "X-Tracked": str(int(view.is_tracked))}
    return Response(content, headers=headers)
