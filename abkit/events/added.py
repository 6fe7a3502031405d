"""The columns that `events` gains where a log tells of plays or of creators. Each is SQL over a row and its item."""

from dataclasses import dataclass, field

from abkit.schema.playback import Reporting


@dataclass(frozen=True)
class Playback:
    """`seconds` is a row's time watched, and `duration` its item's length in seconds. `looped_pct` is the share
    watched as it was logged, where that may exceed 100.

    The log `has_shares` if it states a share watched, `has_blanks` if only some of its watches have a value, and
    `has_ids` if any names its play or its impression.
    """

    seconds: str | None = None
    duration: str | None = None
    play_id: str | None = None
    looped_pct: str | None = None
    has_shares: bool = False
    has_blanks: bool = False
    has_ids: bool = True
    reads_items: bool = False
    reporting: Reporting = field(default_factory=Reporting)

    @property
    def columns(self) -> dict[str, str]:
        named = {"logged_seconds": self.seconds, "item_seconds": self.duration, "play_mark": self.play_id}
        named["looped_pct"] = self.looped_pct
        return {name: sql for name, sql in named.items() if sql}

    @property
    def gives_seconds(self) -> bool:
        return bool(self.seconds or (self.has_shares and self.duration))

    @property
    def gives_shares(self) -> bool:
        return bool(self.has_shares or (self.seconds and self.duration))


@dataclass(frozen=True)
class Creators:
    """`listed` counts the creators in the catalogue.

    `followers` is the creator's own size, and `since` the time at which they, or else the item, first appeared.
    """

    creator: str | None = None
    followers: str | None = None
    since: str | None = None
    listed: int = 0
    reads_items: bool = False

    @property
    def columns(self) -> dict[str, str]:
        named = {"shown_maker": self.creator, "maker_reach": self.followers, "maker_since_us": self.since}
        return {name: sql for name, sql in named.items() if sql}
