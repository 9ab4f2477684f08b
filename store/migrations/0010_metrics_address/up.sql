-- The host and port at which Prometheus can scrape the node, if it serves metrics.
ALTER TABLE nodes ADD metrics_address text;
