"""Segment's events, as JSON or as warehouse tables, by its e-commerce, video and A/B testing specifications."""

from abkit.names import plain_name
from abkit.schema.vendors import commerce
from abkit.schema.vendors.experiments import read_variants
from abkit.schema.vendors.export import Preset
from abkit.schema.vendors.fields import Fields

CONTENT = ("Video Content Started", "Video Content Playing", "Video Content Completed")


def read(fields: Fields) -> None:
    fields.use("timestamp", fields.at_top("timestamp") or fields.usual("timestamp"))
    fields.use("user_id", fields.at_top("user_id"))
    fields.use("device_id", fields.at_top("anonymous_id"))
    fields.use("event", fields.at_top("event", "type"))
    fields.use("event_id", fields.at_top("message_id", "id"))
    read_variants(
        fields, fields.named("experiment_name", "experiment_id"), fields.named("variation_name", "variation_id")
    )
    products = commerce.usual_products(fields)
    commerce.read_items(fields, products, fields.named("product_id", "item_id", "sku", "promotion_id", "asset_id"))
    _read_videos(fields)

    net, gross = fields.named("revenue"), fields.named("total")
    columns = [*net, *gross] or fields.usual("revenue")
    followed = commerce.read_revenue(fields, columns, fields.number(columns), commerce.usual_amount(fields, products))
    if followed and gross:
        # A total holds tax and shipping, and a refund often gives nothing else.
        comparable = f"{fields.is_kind('purchase')} OR {fields.number(net)} IS NULL"
        fields.readings["gross"] = f"CASE WHEN {comparable} THEN abs({commerce.double(fields.number(gross))}) END"


def _read_videos(fields: Fields) -> None:
    """On a video's events, `position` is the playhead in seconds, and no place in a list.

    Only content events tell of the video itself: those of the player count its adverts too.
    """
    playheads, lengths = fields.named("position"), fields.named("total_length")
    if not playheads or not (lengths or fields.named("asset_id")):
        return
    of_video = f"coalesce(lower({fields.event}) LIKE 'video%', false)"
    place = fields.readings.get("position", f"TRY_CAST({commerce.double(fields.text(playheads))} AS INTEGER)")
    fields.use("position", fields.roles["position"], f"CASE WHEN NOT {of_video} THEN {place} END")
    if fields.usual("watch_time") or fields.usual("watch_pct"):
        return
    # In a live stream, the position is how far the viewer is behind.
    is_live = f"coalesce(lower({fields.text(fields.named('livestream'))}) = 'true', false)"
    counts = f"{fields.is_kind('watch')} AND {of_video} AND NOT {is_live}"
    fields.use("watch_time", playheads, f"CASE WHEN {counts} THEN {fields.number(playheads)} END")
    if lengths:
        fields.use("duration", lengths, f"CASE WHEN {counts} THEN {fields.number(lengths)} END")


PRESET = Preset(
    ("anonymous_id message_id", "anonymous_id received_at"),
    ("properties.",),
    read,
    {spelled: "watch" for name in CONTENT for spelled in (name, plain_name(name))},
)
