"""The sections of 90-System/config.yaml. `Config.section` reads and checks one."""

from datetime import UTC, time
from typing import Annotated, ClassVar, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    model_validator,
)

from fold.gateway.apps.vault.times import read_moment
from fold.gateway.apps.vault.yamlread import as_list

MOST_TOKENS = 1_000_000
MOST_QUESTIONS = 2
MOST_REVIEWS = 12

Visibility = Literal["private", "shared", "public"]
PublicField = Literal[
    "radar", "trends", "moments", "insights", "errors", "patterns", "mastery", "progress",
    "reviews", "forgetting", "stages", "quotes", "portrait",
]  # fmt: skip


def _clock(value: object) -> time:
    try:
        return value if isinstance(value, time) else read_moment(f"2000-01-01 {value}", UTC).time()
    except ValueError:
        raise ValueError(f"{value} is not a time of day; write it as 07:30") from None


Clock = Annotated[time, BeforeValidator(_clock), PlainSerializer(lambda at: f"{at:%H:%M}")]
_Listed = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
_Rising = AfterValidator(lambda times: tuple(sorted(set(times))))
_Strings = Annotated[list[str], BeforeValidator(as_list), Field(default_factory=list)]


class Section(BaseModel):
    """One table of the config, under `key`. Every field has a default and a description."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)
    key: ClassVar[str]


class CompileSettings(Section):
    """What is made of the inbox."""

    key = "compile"
    per_run: int = Field(
        default=20, ge=1, description="Notes given to the model in one scheduled run."
    )
    seconds_per_run: float = Field(
        default=120, gt=0, description="After this long, such a run asks the model nothing more."
    )
    link_likeness: float = Field(
        default=0.14, gt=0, le=1, description="How alike two notes must be to propose a link."
    )
    cluster_likeness: float = Field(
        default=0.15, gt=0, le=1, description="How alike a note must be to a cluster, on average."
    )
    wiki_members: int = Field(default=3, ge=1, description="Notes in a cluster before a draft.")
    wiki_novelty: float = Field(
        default=0.3, ge=0, le=1, description="The share of it that must be new to the wiki."
    )
    quote_candidate: int = Field(
        default=60, ge=0, le=100, description="The strength at which a quote is offered."
    )
    quote_admitted: int = Field(
        default=85, ge=0, le=101, description="That at which a principle is kept unasked."
    )


class ContextSettings(Section):
    """What `fold vault context` and the MCP tools hand to a model."""

    key = "context"
    budget: int = Field(default=2500, ge=1, le=MOST_TOKENS, description="Tokens in one pack.")
    review_value: float = Field(
        default=0.6, ge=0, le=1, description="The least value at which a due review is warned of."
    )
    drift_days: int = Field(
        default=3, ge=1, le=30, description="Days away from a stage's goal before a warning."
    )
    keep_days: int | None = Field(
        default=None, ge=1, le=36500, description="Days to keep audit packets. With none, all stay."
    )
    private: bool = Field(default=False, description="Whether private notes are handed over too.")


class DaySettings(Section):
    """What `fold vault run` does through Fold, and when."""

    key = "day"

    broadcast: Clock = Field(
        default=time(6, 50), description="When your voice route plays; material is ready for it."
    )
    morning: Clock = Field(
        default=time(7, 30), description="When the day's reviews and confirmations are offered."
    )
    questions: Annotated[tuple[Clock, ...], _Listed, _Rising] = Field(
        default=(time(7, 30), time(12, 30)),
        max_length=MOST_QUESTIONS,
        description="At most 2 times, with at most one question at each.",
    )
    evening: Clock = Field(default=time(21, 30), description="When the day's review is drafted.")
    confirmations: int = Field(default=3, ge=0, le=10, description="How many are offered a day.")
    ring: Annotated[
        tuple[Literal["pressing", "evening", "questions", "reviews", "confirmations"], ...], _Listed
    ] = Field(
        default=("pressing", "evening"),
        description="What rings: pressing, evening, questions, reviews, confirmations.",
    )

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if max((self.morning, *self.questions)) >= self.evening:
            raise ValueError("evening should come after morning and the questions")
        return self


class InboxSettings(Section):
    """What is captured, and how its words are read."""

    key = "inbox"
    watch: _Strings = Field(description="Folders whose new files every run captures.")
    settle_seconds: float = Field(
        default=5, ge=0, description="A watched file is left until it has been still this long."
    )
    copy_files: bool = Field(
        default=False, description="Keep a copy of each file of up to 100 MB in the vault."
    )
    ocr_languages: _Strings = Field(
        description="Tesseract's names. If empty, whichever of chi_sim and eng are installed."
    )
    whisper: str = Field(default="small", description="faster-whisper's model: a name or a folder.")
    transcribe: _Strings = Field(
        description="Or a program and its arguments, which prints the words of the file at {}."
    )
    storages: dict[str, str] = Field(
        default={}, description='Where other storage is mounted: {"oplist://nas": /mnt/nas}.'
    )
    look_in: _Strings = Field(description="More folders to search for a file that has moved.")


class LearningSettings(Section):
    key = "learning"

    reviews_a_day: int = Field(
        default=MOST_REVIEWS, ge=0, le=MOST_REVIEWS, description="At most 12; the rest wait."
    )
    desired_retention: float = Field(
        default=0.9, ge=0.7, le=0.99, description="The chance of recall at which a review is due."
    )
    symptom_match: float = Field(
        default=0.3,
        ge=0,
        le=1,
        description="The share of a point's failures that a prerequisite must explain.",
    )


class ModelSettings(Section):
    """Any OpenAI-compatible endpoint. With none, no note's text leaves this machine."""

    key = "model"
    url: str | None = Field(
        default=None, pattern=r"^https?://\S+$", description="Such as http://127.0.0.1:8080/v1."
    )
    name: str = Field(default="default", description="The model to ask for.")
    key_env: str | None = Field(
        default=None,
        pattern=r"^[A-Z_][A-Z0-9_]*$",
        description="The environment variable that holds its key.",
    )
    timeout: float = Field(default=180, gt=0, description="Seconds to wait for one answer.")
    max_input: int = Field(
        default=6000, ge=200, description="Characters sent at once; a longer note goes in parts."
    )
    max_tokens: int = Field(default=2000, gt=0, description="The longest answer.")


class NoteSettings(Section):
    """Your own notes. Obsidian's settings say where the daily ones and the templates are."""

    key = "notes"
    exclude: _Strings = Field(
        description="Never read, like Obsidian's excluded files: [Archive, 'Work/*.pdf']."
    )


class ReportSettings(Section):
    """Weekly and monthly reports."""

    key = "reports"
    visibility: Visibility = Field(
        default="private", description="Of a new report: private, shared or public."
    )
    public: list[PublicField] = Field(
        default=[], description="All that a public report may show, such as [radar, quotes]."
    )


class SearchSettings(Section):
    """The models run on this machine. `fold vault models` fetches them and names them here."""

    key = "search"
    embedding: str | None = Field(
        default=None, description="A hub name or a folder. With none, search goes by words alone."
    )
    reranker: str | None = Field(default=None, description="A hub name or a folder.")
    pictures: str | None = Field(
        default=None, description="A CLIP model, to find what a picture shows."
    )
    shows: float = Field(
        default=0.24, gt=0, le=1, description="The cosine at which a picture shows a query."
    )
    query_prefix: str = Field(default="", description="For models that want one, such as E5.")
    passage_prefix: str = Field(default="", description="Likewise.")
    embed: list[str] = Field(
        default=[
            *("spec", "stage", "error", "kp", "wiki"),
            *("principle", "quote", "pointer", "summary", "daily", "note", "media"),
        ],
        description="The types of note that are found by meaning as well as by words.",
    )
    rerank: int = Field(default=8, ge=2, le=100, description="How many hits the reranker reads.")
    alike: float = Field(
        default=0.58,
        gt=0,
        le=1,
        description="The cosine at which two texts tell of one situation. It depends on the model.",
    )


SECTIONS = tuple(Section.__subclasses__())  # in the order of a new config
