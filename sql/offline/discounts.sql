-- One row per position from 0: the running total of DCG's discount.
SELECT place, sum(CASE WHEN place > 0 THEN 1 / log2(place + 1) ELSE 0 END) OVER (ORDER BY place) AS total
FROM range({{ depth }} + 1) AS places(place)
