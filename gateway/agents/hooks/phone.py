"""Answering an agent's prompt from the phone. In any doubt, it stays with the terminal."""

import os
from collections.abc import Callable
from typing import NamedTuple

from fold.gateway.agents.hooks.dialects import listed, specific
from fold.gateway.agents.hooks.grants import ALL_EDITS, grant_for
from fold.gateway.agents.hooks.prompts import Prompt, heading, options, parts, questions
from fold.gateway.agents.hooks.session import Session
from fold.gateway.base.masking import fit_to_show
from fold.gateway.sdk.answers import Said, answers, said, tapped_on, verdicts
from fold.gateway.sdk.asking import Question
from fold.gateway.sdk.backend import ASK_PREFIX, PERMIT_PREFIX, shorten
from fold.gateway.sdk.bodies import listing
from fold.gateway.sdk.calls import listings, spelled_out
from fold.kernel.annotations import Annotation
from fold.kernel.checks import MAX_BODY, MAX_CHOICE, MAX_CHOICES, MAX_SUMMARY, MAX_TITLE
from fold.kernel.errors import Json
from fold.kernel.model import FACE, Item

_DENIED = "The user denied this through Fold."
_SENT_BACK = "The user sent this plan back through Fold."
_ASK_EACH_TIME = {"type": "setMode", "mode": "default", "destination": "session"}


class Outcome(NamedTuple):
    output: Json | None = None  # None leaves it to the terminal
    granted: tuple[str, ...] = ()
    untold: str = ""  # words that the output has no place for
    allows: bool = False  # the call will run


class _Reply(NamedTuple):
    said: Said
    picked: list[int]  # by their places among the choices
    files: str
    trusted: bool  # a tap, on a channel that knows who tapped

    @property
    def comments(self) -> str:
        return f"{self.said.comments}\n{self.files}".strip()


class Phone:
    """Puts one prompt to the person. `showing` is told each question's id before it is placed."""

    def __init__(self, session: Session, approvers: tuple[str, ...]) -> None:
        self._backend, self._event, self._dialect = session.backend, session.event, session.dialect
        self._words, self._actor, self._project = session.words, session.actor, session.project()
        self._approvers = approvers
        self.dismissed = False  # on the phone, which is neither a yes nor a no

    def can_take(self, prompt: Prompt) -> bool:
        """Whether the phone may decide: it must be sent the whole, exactly as it is."""
        if prompt.sort == "permission":
            for name in self._approvers:
                self._backend.check_approver(name)
            body = self._request()
            fits = len(body) <= MAX_BODY and 0 < len(spelled_out(prompt.tool)) <= MAX_TITLE
            able = bool(self._approvers) and fits and body == fit_to_show(body)
        else:
            choices = (_labels(question) for question in questions(self._event.given))
            able = prompt.sort != "notice" and len(prompt.body) <= MAX_BODY - MAX_SUMMARY
            able = able and all(len({*each}) == len(each) <= MAX_CHOICES for each in choices)
        return able and self._backend.delivering()

    def put(
        self,
        prompt: Prompt,
        wait: float,
        ring_after: int,
        showing: Callable[[str], None],
        over: Callable[[], bool],
    ) -> Outcome:
        self._wait, self._ring_after, self._showing, self._over = wait, ring_after, showing, over
        if prompt.sort == "questions":
            return self._questions()
        if prompt.sort == "permission":
            return self._permission(prompt)
        return self._finished_plan(prompt) if self._event.kind == "Stop" else self._plan(prompt)

    def _questions(self) -> Outcome:
        asked, words = questions(self._event.given), self._words
        given: dict[str, str] = {}
        notes: dict[str, str] = {}
        for number, question in enumerate(asked, 1):
            where = words("hooks.question", project=self._project, number=number, of=len(asked))
            about = (where if len(asked) > 1 else self._project, question.get("header"))
            source = " · ".join(map(str, filter(None, about)))
            text, labels = question["question"], _labels(question)
            face = {
                "title": " ".join(text.split()),
                "summary": f"{source}\n{words('hooks.own_words')}",
                "body": options(question),
                "choices": labels,
                "multiple": bool(labels and question.get("multiSelect")),
            }
            if not (reply := self._ask(ASK_PREFIX, face)):
                return Outcome()
            offered = listed(question, "options")
            picked = ", ".join(str(offered[place].get("label")) for place in reply.picked)
            own = reply.comments if picked else "\n".join([*reply.said.words, reply.files]).strip()
            given[text] = picked or own
            notes |= {text: own} if picked and own else {}
        return Outcome(self._dialect.answered(self._event, given, notes))

    def _plan(self, prompt: Prompt) -> Outcome:
        more = ["approve_edits"] if self._approvers else []
        face = self._plan_face(prompt, ["approve", *more, "send_back"])
        if not (reply := self._ask(ASK_PREFIX, face, verdict=True)):
            return Outcome()
        if _sends_back(reply, len(more) + 1):
            return self._decision("deny", message=_sent_back(reply))
        # The mode before the plan may have allowed anything, so only a trusted tap restores it.
        modes = [ALL_EDITS] * (reply.picked == [1]) if reply.trusted else [_ASK_EACH_TIME]
        how = {"updatedInput": self._event.given} | ({"updatedPermissions": modes} if modes else {})
        untold = reply.comments and f"The user approved the plan through Fold: {reply.comments}"
        return self._decision("allow", **how)._replace(untold=untold)

    def _finished_plan(self, prompt: Prompt) -> Outcome:
        """A plan that ends Codex's turn. A hook can send it back, but only its server starts it."""
        from fold.gateway.agents.hooks import codex_server

        event, words = self._event, self._words
        starts = codex_server.has_session(event)
        face = self._plan_face(prompt, ["approve", "send_back"] if starts else ["to_terminal"])
        face["summary"] += "" if starts else f" {words('hooks.plan_at_terminal')}"
        if not (reply := self._ask(ASK_PREFIX, face, verdict=True)):
            return Outcome()
        if starts and not _sends_back(reply, 1):
            message = f"Implement the plan.\n\n{reply.comments}".strip()
            codex_server.start_plan(event, message, ask_each_time=not reply.trusted)
            return Outcome({"systemMessage": words("hooks.plan_approved")})
        if starts or reply.comments:
            return Outcome(self._dialect.going_on(event, _sent_back(reply)))
        self.dismissed = True
        return Outcome()

    def _plan_face(self, prompt: Prompt, choices: list[str]) -> Json:
        words = self._words
        return {
            "title": shorten(words("hooks.plan", project=self._project), MAX_TITLE),
            "summary": f"{shorten(heading(prompt.body), MAX_TITLE)}\n{words('hooks.plan_hint')}",
            "body": prompt.body,
            "choices": [words(f"hooks.{name}") for name in choices],
        }

    def _permission(self, prompt: Prompt) -> Outcome:
        words, given = self._words, self._event.given
        path = given.get("file_path") if isinstance(given, dict) else None
        overwrites = prompt.tool == "Write" and isinstance(path, str) and os.path.exists(path)
        hints = [words("hooks.overwrites")] * overwrites
        title = " ".join(f"{spelled_out(prompt.tool)} · {self._project}".split())
        face = {
            "title": fit_to_show(shorten(title, MAX_TITLE)),
            "summary": "\n".join(hints),
            "body": self._request(),
            "choices": [words(f"hooks.{name}") for name in ("allow", "allow_run", "deny")],
        }
        while reply := self._ask(PERMIT_PREFIX, face, verdict=True, exact=True):
            if reply.comments or reply.picked == [2]:
                why = f" Their reason: {reply.comments}" if reply.comments else ""
                return self._decision("deny", message=_DENIED + why)
            if reply.trusted and reply.picked == [0]:
                return self._decision("allow")
            if reply.trusted:
                grant = grant_for(self._event, self._dialect, words)
                how = {"updatedPermissions": grant.rules} if grant.rules else {}
                return self._decision("allow", **how)._replace(granted=tuple(grant.marks))
            where = words.listing(list(self._approvers))
            face["summary"] = "\n".join([words("hooks.only_a_tap", channels=where), *hints])
        return Outcome()

    def _request(self) -> str:
        event, words = self._event, self._words
        likes = listing("\n".join(grant_for(event, self._dialect, words).said))
        call, hint = listings(parts(event.tool, event.given)), words("hooks.deny_hint")
        return spelled_out(f"{call}\n\n{words('hooks.grants')}\n\n{likes}\n\n{hint}")

    def _decision(self, behavior: str, **more: object) -> Outcome:
        output = specific(self._event, decision={"behavior": behavior, **more})
        return Outcome(output, allows=behavior == "allow")

    def _ask(
        self, prefix: str, face: Json, *, verdict: bool = False, exact: bool = False
    ) -> _Reply | None:
        """With `exact`, the question is given up if anyone rewords it, or masks more of it."""
        reworded = False

        def pick(item: Item, notes: list[Annotation]) -> list[Annotation]:
            nonlocal reworded
            alike = all((v or None) == (face.get(n) or None) for n, v in item.to_json(FACE).items())
            reworded = reworded or (exact and (not alike or bool(item.children)))
            return (verdicts if verdict else answers)(item, notes)

        question = Question(self._backend, prefix, self._actor, pick)
        self._showing(question.id)
        texts = {name: fit_to_show(face[name]) for name in ("title", "summary", "body")}
        own = {"weight": "high", "ring_after": f"in:{self._ring_after}s"}
        status = question.put(face | texts | own, self._wait, lambda: reworded or self._over())
        self.dismissed = question.act is not None
        if status != "answered" or reworded:
            return None
        self._ring_after = 0  # they are on the phone now
        item, notes = question.item, question.notes
        answer = said(item, notes)
        paths = [str(path) for note in notes for path in self._backend.files_of(note)]
        files = f"They attached: {', '.join(paths)}" if paths else ""
        places = [item.choices.index(label) for label in answer.picked]
        return _Reply(answer, places, files, tapped_on(self._approvers, notes))


def _labels(question: Json) -> list[str]:
    labels = (" ".join(str(option.get("label")).split()) for option in listed(question, "options"))
    return [shorten(fit_to_show(label), MAX_CHOICE) or "?" for label in labels]


def _sends_back(reply: _Reply, choice: int) -> bool:
    return reply.picked == [choice] or bool(reply.comments and not reply.picked)


def _sent_back(reply: _Reply) -> str:
    if reply.comments:
        return f"{_SENT_BACK} Revise it for their comments: {reply.comments}"
    return f"{_SENT_BACK} They gave no comments, so ask them what to change."
