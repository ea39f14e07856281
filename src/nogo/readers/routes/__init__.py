"""Turn logs of positions into legs, each driven towards one destination."""
