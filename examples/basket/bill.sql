-- `prices` is the server's table, and `basket` holds one shopper's rows.
SELECT coalesce(sum(quantity * cents), 0) AS total_cents,
       count(*) - count(cents)            AS unpriced_lines
FROM basket LEFT JOIN prices USING (item)
