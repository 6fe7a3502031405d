-- One row per recommended item that has a gain, with its position and how many hits the list has had so far.
-- An item below the relevance threshold may have a gain, but is no hit.
SELECT
    variant, user_id, item_id, position, gain, is_relevant,
    count_if(is_relevant) OVER (PARTITION BY variant, user_id ORDER BY position ROWS UNBOUNDED PRECEDING) AS hit
FROM recommendations_ranked
JOIN gains USING (user_id, item_id)
