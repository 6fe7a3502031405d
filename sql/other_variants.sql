-- One row per variant label that an experiment sets aside.
/*<labels>*/ SELECT CAST(NULL AS VARCHAR) AS experiment, CAST(NULL AS VARCHAR) AS variant WHERE false /*</>*/
