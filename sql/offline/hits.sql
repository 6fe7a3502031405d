-- One row per recommended item that has a gain, with the hits that lie above it and those that it ties with.
-- An item below the relevance threshold may have a gain, but is no hit.
SELECT
    variant, list_id, item_id, gain, is_relevant, above, tied,
    count_if(is_relevant) OVER (PARTITION BY variant, list_id, above) AS hits_tied,
    count_if(is_relevant) OVER (PARTITION BY variant, list_id ORDER BY above) - hits_tied AS hits_above
FROM recommendations_placed
JOIN gains USING (list_id, item_id)
