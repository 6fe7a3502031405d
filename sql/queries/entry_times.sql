-- One row per experiment, stretch of time and variant: the users who were enrolled in it.
SELECT experiment, /*<stretch>*/ enrolled_us // 86400000000 /*</>*/, variant, count(*)
FROM entries
WHERE coalesce(excluded, 'user never triggered') = 'user never triggered' AND /*<experiments>*/ true /*</>*/
GROUP BY 1, 2, 3
ORDER BY 1, 2, 3
