WITH panes AS MATERIALIZED (
  SELECT epoch_ms(dateTime) // 2000 AS pane, auction, count(*) AS bids FROM bid GROUP BY ALL
), windows AS (
  SELECT pane + later AS last_pane, auction, sum(bids)::BIGINT AS bids
  FROM panes, range(5) AS steps(later)
  WHERE pane + later <= (SELECT max(pane) FROM panes)
  GROUP BY ALL
)
SELECT epoch_ms((last_pane + 1) * 2000) AS window_end, auction, bids
FROM windows
QUALIFY bids = max(bids) OVER (PARTITION BY last_pane);
