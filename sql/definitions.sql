-- One row: for how many microseconds an impression can earn a click or watch, and a purchase.
SELECT /*<click_window>*/ 86400000000 /*</>*/ AS click_window_us, /*<purchase_window>*/ 604800000000 /*</>*/ AS purchase_window_us
