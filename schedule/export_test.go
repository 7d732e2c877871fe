package schedule

// Tallies returns how many counts the cluster keeps up to date, so that a test can tell that it reached them.
func (c *Cluster) Tallies() int { return stored(c).Tallies() }
