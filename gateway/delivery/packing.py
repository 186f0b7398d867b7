"""Packing an artifact into messages: its text in parts, its files, and any buttons or menu."""

from dataclasses import replace

from fold.channels.api import Button, Channel, Message, Tone
from fold.gateway.delivery.fitting import split
from fold.gateway.delivery.memory import Action
from fold.kernel.document import Block, File, Span, line
from fold.renderers.api import Artifact
from fold.renderers.words import Words


def paragraph(text: str) -> Block:
    return Block((line(text),), apart=True)


def accepted_types(channel: Channel) -> tuple[str, ...]:
    anything = ("audio/mpeg", "image/png")
    return tuple(t for kind in channel.limits.files for t in (anything if kind == "*" else [kind]))


def pack(
    artifact: Artifact,
    action: Action,
    channel: Channel,
    words: Words,
    notice: str = "",
    buttons: tuple[Button, ...] = (),
    menu: tuple[Button, ...] = (),
) -> tuple[Message, ...]:
    """Only the first message makes a sound. A file that cannot go is named in the text."""
    carried = [(file, _carried(file, channel)) for file in artifact.files]
    notes = [words("alert.file_left_out", name=file.name) for file, fit in carried if fit is None]
    blocks = (*artifact.document.blocks, *(paragraph(note) for note in (*notes, notice) if note))
    parts = split(replace(artifact.document, blocks=blocks), channel, words)
    messages = [Message(part.text, part.title, items=part.items) for part in parts]
    messages = _with_files(messages, [fit for _, fit in carried if fit], channel)
    if buttons and len(buttons) <= channel.limits.buttons:
        last = _room_for_controls(messages, channel, words("alert.buttons_prompt"))
        messages[-1] = replace(last, buttons=buttons)
    elif menu:
        last = _room_for_controls(messages, channel, words("alert.menu_prompt"))
        messages[-1] = replace(last, menu=menu, menu_label=words("alert.menu_label"))

    posted = action.posted
    tone: Tone = "quiet" if posted else "normal"
    edits = posted.message_id if posted and channel.limits.edits else None
    return tuple(
        replace(
            message,
            send=action.send,
            tone="quiet" if n else tone,
            slot=f"{posted.slot if posted else action.key}-{n}",
            replaces=None if n else edits,
            exact=None if n else artifact.text,
            current=posted is not None,
        )
        for n, message in enumerate(messages)
    )


def _carried(file: File, channel: Channel) -> File | None:
    sizes = channel.limits.files
    most = sizes.get(file.media_type, sizes.get("*"))
    if most is None:
        return None
    if file.media_type == "image/png":
        from fold.renderers.pictures import fit_image  # loads Pillow

        return fit_image(file, most, true_colour=channel.limits.true_colour)
    return file if len(file.data) <= most else None


def _with_files(messages: list[Message], files: list[File], channel: Channel) -> list[Message]:
    """The first file goes with the text, if that fits beside it; each other goes alone."""
    limits = channel.limits
    if files and (limits.caption is None or limits.measure(messages[0].text) <= limits.caption):
        messages = [replace(messages[0], file=files[0]), *messages[1:]]
        files = files[1:]
    caption = limits.caption != 0
    return messages + [Message(channel.marks(Span(f.name)) * caption, file=f) for f in files]


def _room_for_controls(messages: list[Message], channel: Channel, prompt: str) -> Message:
    """The last message, after adding a short one if that has no room for buttons."""
    limits, last = channel.limits, messages[-1]
    room = limits.text_with_buttons
    if last.file or (room is not None and limits.measure(last.text) > room):
        messages.append(Message(channel.marks(Span(prompt))))
    return messages[-1]
